package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// Evidence returns the texts that go beside a history, by file name. Those that would be empty are left out.
func Evidence(h *history.History) map[string]string {
	f := open(h, len(h.Steps)-1)
	files := map[string]string{
		"state-before.txt": stateText(f.before), "state-after.txt": stateText(f.after),
		"changes.txt": changesText(f), "traces.txt": tracesText(f),
	}
	maps.DeleteFunc(files, func(_, text string) bool { return text == "" })
	return files
}

// text is a file of evidence, being written.
type text struct{ strings.Builder }

func (t *text) line(depth int, format string, args ...any) {
	fmt.Fprintf(t, "%s%s\n", strings.Repeat("  ", depth), strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

// optional is a word with its value, or nothing if that is zero.
func optional[T comparable](word string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprintf(" %s %v", word, value)
}

// stateText writes a snapshot so that two can be compared with diff.
func stateText(s *history.Snapshot) string {
	if len(s.Hosts) == 0 {
		return ""
	}
	var t text
	t.line(0, "state at %s", s.At)
	if len(s.Off) > 0 {
		t.line(0, "switched off: %s", strings.Join(s.Off, ", "))
	}
	t.line(0, "\ncontrol plane%s", optional("could not be read:", s.Unlisted))
	for _, row := range s.Rows {
		t.line(1, "%s %s of %s %s", row.Kind, row.Key, row.Owner, row.Value)
	}
	for _, host := range s.Hosts {
		t.line(0, "\nhost %s, named %s%s", host.ID, host.Name, optional("- not all could be read:", host.Unread))
		t.stack(host.Stack)
		for _, bridge := range host.Bridges {
			t.line(1, "bridge %s", bridge.Name)
			for _, port := range bridge.Ports {
				t.line(2, "port %s number %d%s%s %s", port.Name, port.Number, optional("type", port.Type), optional("tag", port.Tag), options(port))
			}
			for _, f := range withNames(parseAll(bridge.Flows), &bridge) {
				t.line(2, "%s", f)
			}
		}
	}
	for _, w := range s.Workloads {
		t.line(0, "\nworkload %s on %s, tenant %d", w.Name, w.Node, w.Tenant)
		t.stack(w.Stack)
	}
	return t.String()
}

func options(port history.Port) string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(port.Options)) {
		words = append(words, key+"="+port.Options[key])
	}
	return strings.Join(words, ",")
}

func (t *text) stack(s history.Stack) {
	for _, link := range s.Links {
		state := "down"
		if link.Up {
			state = "up"
		}
		t.line(1, "link %s %s %s mtu %d%s%s %s", link.Name, link.Type, state, link.MTU,
			optional("mac", link.MAC), optional("master", link.Master), strings.Join(slices.Concat(link.Addresses, link.Addresses6), " "))
	}
	for _, route := range slices.Concat(s.Routes, s.Routes6) {
		t.line(1, "route %s", describeRoute(route))
	}
	for _, n := range slices.SortedFunc(slices.Values(s.Neighbours), func(a, b history.Neighbour) int { return cmp.Compare(a.Address, b.Address) }) {
		t.line(1, "neighbour %s on %s %s", n.Address, n.Link, cmp.Or(n.MAC, "unresolved"))
	}
}

// changesText lists every difference from the baseline, and then the flows in full.
func changesText(f *failure) string {
	if len(f.before.Hosts) == 0 || len(f.after.Hosts) == 0 {
		return ""
	}
	var t text
	for _, c := range changeCauses(f) {
		t.line(0, "%s", c.Text)
	}
	for _, host := range f.after.Hosts {
		for _, bridge := range host.Bridges {
			c := f.compare(host.ID).bridges[bridge.Name]
			if c.count() > 0 {
				t.line(0, "\n%s, %s", host.ID, bridge.Name)
			}
			for _, lost := range c.lost {
				t.line(0, "- %s", lost)
			}
			for _, altered := range c.altered {
				t.line(0, "- %s actions=%s\n+ %s", altered.Key(), c.former[altered.Key()], altered)
			}
			for _, added := range c.added {
				t.line(0, "+ %s", added)
			}
		}
	}
	return cmp.Or(t.String(), "nothing differs from the baseline\n")
}

func tracesText(f *failure) string {
	var t text
	for _, trace := range f.examination.Traces {
		t.line(0, "%s: %s", f.describe(trace), trace.Ending)
		for _, hop := range trace.Hops {
			if len(hop.Lookups) == 0 {
				t.line(1, "%s: %s", cmp.Or(hop.Host, "underlay"), hop.Text)
				continue
			}
			visits := f.visits(trace, hop.Host)
			t.line(1, "%s, %s%s", hop.Host, hop.Device, optional("gets", hop.Fields))
			for i := range hop.Lookups {
				l := &hop.Lookups[i]
				t.line(2, "table %d: %s", l.Table, find(visits, func(v *visit) bool { return v.Lookup == l }).rule())
				for _, remark := range l.Remarks {
					t.line(3, "%s", remark)
				}
			}
			if hop.Text != "" {
				t.line(2, "%s", hop.Text)
			}
		}
		t.line(0, "")
	}
	return t.String()
}
