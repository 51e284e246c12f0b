// Package flow reads OpenFlow flows as Open vSwitch prints them, and compares them with packets.
package flow

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultPriority is the priority of a flow that is printed without one.
const DefaultPriority = 32768

// Flow is an entry of a flow table, without its cookie and counters.
type Flow struct {
	Table, Priority int
	Match           Match
	Actions         string
	// Expires is set if it has a timeout, as learned flows do.
	Expires bool
	// Age is zero unless the dump had counters.
	Age time.Duration
}

// Parse reads a line of ovs-ofctl dump-flows.
func Parse(line string) (f Flow, ok bool) {
	head, actions, ok := strings.Cut(line, "actions=")
	if !ok {
		return Flow{}, false
	}
	f.Priority, f.Actions = DefaultPriority, learnCookie.ReplaceAllString(strings.TrimSpace(actions), "")
	for _, field := range ParseMatch(head) {
		var err error
		switch field.Name {
		case "table":
			f.Table, err = strconv.Atoi(field.Value)
		case "priority":
			f.Priority, err = strconv.Atoi(field.Value)
		case "duration":
			f.Age, err = time.ParseDuration(field.Value)
		case "idle_timeout", "hard_timeout":
			f.Expires = true
		case "cookie", "n_packets", "n_bytes", "idle_age", "hard_age", "importance",
			"send_flow_rem", "check_overlap", "reset_counts", "no_packet_counts", "no_byte_counts":
		default:
			f.Match = append(f.Match, field)
		}
		if err != nil {
			return Flow{}, false
		}
	}
	return f, true
}

var (
	learning      = regexp.MustCompile(`learn\([^)]*`)
	learnCookie   = regexp.MustCompile(`,cookie=0x[0-9a-f]+`)
	learnTable    = regexp.MustCompile(`\btable=(\d+)`)
	learnPriority = regexp.MustCompile(`\bpriority=(\d+)`)
)

// Programmed reads a bridge's flows, and leaves out those that come and go with traffic.
func Programmed(lines []string) (flows []Flow) {
	learned := map[[2]int]bool{}
	for _, line := range lines {
		if f, ok := Parse(line); ok {
			flows = append(flows, f)
			for _, learn := range learning.FindAllString(f.Actions, -1) {
				learned[[2]int{captured(learnTable, learn, 1), captured(learnPriority, learn, DefaultPriority)}] = true
			}
		}
	}
	return slices.DeleteFunc(flows, func(f Flow) bool { return f.Expires || learned[[2]int{f.Table, f.Priority}] })
}

func captured(pattern *regexp.Regexp, text string, missing int) int {
	if parts := pattern.FindStringSubmatch(text); parts != nil {
		missing, _ = strconv.Atoi(parts[1])
	}
	return missing
}

// Key is the same for two flows of which one would replace the other.
func (f Flow) Key() string { return fmt.Sprintf("table=%d,%s", f.Table, f.head()) }

// Replaces reports whether two flows have the same key.
func (f Flow) Replaces(other Flow) bool {
	return f.Table == other.Table && f.Priority == other.Priority && slices.Equal(f.Match, other.Match)
}

// Outputs lists the ports that the flow's actions name.
func (f Flow) Outputs() (ports []string) {
	for action := range strings.SplitSeq(f.Actions, ",") {
		if port, ok := strings.CutPrefix(action, "output:"); ok {
			ports = append(ports, port)
		}
	}
	return ports
}

func (f Flow) head() string {
	return strings.TrimSuffix(fmt.Sprintf("priority=%d,%s", f.Priority, f.Match), ",")
}

// Rule is the flow without its table.
func (f Flow) Rule() string { return f.head() + " actions=" + f.Actions }

func (f Flow) String() string { return f.Key() + " actions=" + f.Actions }

var (
	outputAction = regexp.MustCompile(`\b(output:|output\(port=|enqueue:|resubmit[:(])(\d+)`)
	vlanAction   = regexp.MustCompile(`\b(mod_vlan_vid:|set_vlan_vid:)(\d+)|\b(set_field:)(\d+)->vlan_vid`)
)

// WithPorts calls ports by the names that the map has for their numbers.
func (f Flow) WithPorts(names map[string]string) Flow {
	f.Match = f.Match.WithPorts(names)
	f.Actions = outputAction.ReplaceAllStringFunc(f.Actions, func(action string) string {
		parts := outputAction.FindStringSubmatch(action)
		if name, ok := names[parts[2]]; ok {
			return parts[1] + name
		}
		return action
	})
	return f
}

// vlanBits are the bits of a tag that hold the VLAN's number.
const vlanBits = 0xfff

// WithVLANs gives VLANs the numbers that the map has for them.
func (f Flow) WithVLANs(numbers map[int]int) Flow {
	renumber := func(text, format string) string {
		tag, err := strconv.ParseInt(text, 0, 32)
		if to, ok := numbers[int(tag&vlanBits)]; ok && err == nil {
			return fmt.Sprintf(format, int(tag&^vlanBits)|to)
		}
		return text
	}
	f.Match = slices.Clone(f.Match)
	for i, field := range f.Match {
		switch value, _, _ := strings.Cut(field.Value, "/"); field.Name {
		case "dl_vlan":
			f.Match[i].Value = renumber(value, "%d")
		case "vlan_tci":
			f.Match[i].Value = renumber(value, "0x%04x") + field.Value[len(value):]
		}
	}
	f.Actions = vlanAction.ReplaceAllStringFunc(f.Actions, func(action string) string {
		parts := vlanAction.FindStringSubmatch(action)
		number := parts[2] + parts[4]
		return strings.Replace(action, number, renumber(number, "%d"), 1)
	})
	return f
}

var outputRun = regexp.MustCompile(`output:[^,()]+(?:,output:[^,()]+)+`)

// SameActions reports whether two lists of actions differ at most in the order of a flood's outputs.
func SameActions(a, b string) bool {
	sorted := func(run string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(run, ",")), ",")
	}
	return a == b || outputRun.ReplaceAllStringFunc(a, sorted) == outputRun.ReplaceAllStringFunc(b, sorted)
}
