package judge

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

// stale lists what the hosts keep that names only workloads or nodes that have gone. A host that a
// fault keeps from hearing of that is left alone.
func stale(h *history.History, c history.Check, s *history.Snapshot) (violations []violation) {
	if len(c.Gone) == 0 {
		return nil
	}
	owners := ownersOf(c.Gone, s)
	for i := range s.Hosts {
		if host := &s.Hosts[i]; !slices.Contains(c.Excused, host.ID) {
			past := pastOf(h, host.ID, s)
			violations = slices.Concat(violations, deadPorts(host, past, c.Gone), owners.leftIn(host), flowsOfLostPorts(host, past))
		}
	}
	return violations
}

// pastOf lists the readings of a host before a snapshot, the baseline's first.
func pastOf(h *history.History, id string, s *history.Snapshot) (past []*history.HostState) {
	for _, earlier := range h.Snapshots {
		if at := slices.IndexFunc(earlier.Hosts, func(host history.HostState) bool { return host.ID == id }); at >= 0 && earlier.At < s.At {
			past = append(past, &earlier.Hosts[at])
		}
	}
	return past
}

// owner is whose an address is, or was.
type owner struct {
	name           string
	workload, gone bool
}

type owners map[string]owner

func ownersOf(gone []history.Departed, s *history.Snapshot) owners {
	all := owners{}
	for _, d := range gone {
		name := cmp.Or(d.Workload, d.Node)
		if d.Moved {
			name = "the old address of " + name
		}
		for _, address := range d.Addresses {
			all[address] = owner{name: name, workload: d.Workload != "", gone: true}
		}
	}
	hold := func(stack history.Stack, o owner) {
		for _, link := range stack.Links {
			if link.Name != "lo" {
				all[link.MAC] = o
			}
		}
		for _, address := range stack.Addresses() {
			all[address.String()] = o
		}
	}
	for _, host := range s.Hosts {
		hold(host.Stack, owner{name: host.ID})
	}
	for _, w := range s.Workloads {
		hold(w.Stack, owner{name: w.Name, workload: true})
	}
	return all
}

// only finds the one that has gone whom a host's entry is for. An entry for a workload may name the
// node that it was on, and any entry the host that has it.
func (all owners) only(host string, addresses []string) (gone owner) {
	otherNode := false
	for _, address := range addresses {
		switch o, known := all[address]; {
		case !known:
		case o.gone && !gone.workload:
			gone = o
		case !o.gone && o.workload:
			return owner{}
		case !o.gone && o.name != host:
			otherNode = true
		}
	}
	if otherNode && !gone.workload {
		return owner{}
	}
	return gone
}

// leastPool is how many entries of one form, each for addresses that nobody has had, show that a host
// is set up for a whole range in advance. Those of that form are then nobody's in particular.
const leastPool = 8

func (all owners) leftIn(host *history.HostState) (violations []violation) {
	entries, unclaimed := inventory(host), map[string]int{}
	form := func(e history.Entry) string { return e.Kind + addressPattern.ReplaceAllString(e.Text, "*") }
	whose, held := make([]owner, len(entries)), map[[2]string]bool{}
	for i, e := range entries {
		held[[2]string{e.Kind, e.Text}] = true
		addresses := named(e.Text)
		whose[i] = all.only(host.ID, addresses)
		if len(addresses) > 0 && !slices.ContainsFunc(addresses, func(address string) bool { return all[address].name != "" }) {
			unclaimed[form(e)]++
		}
	}
	for i, e := range entries {
		if whose[i].gone && unclaimed[form(e)] < leastPool && !all.partOfRange(e, held) {
			violations = append(violations, kept(host.ID, e.Kind, "%s has gone, and %s still has %s", whose[i].name, host.ID, describeEntry(e)))
		}
	}
	return violations
}

// partOfRange reports whether an entry names what has gone only because a range was cut into prefixes around its
// neighbour, as is done to allow all senders but one. There is then the same entry for the two addresses beside those.
func (all owners) partOfRange(e history.Entry, held map[[2]string]bool) bool {
	for _, at := range addressPattern.FindAllStringIndex(e.Text, -1) {
		word, _, _ := strings.Cut(e.Text[at[0]:at[1]], "/")
		address, err := netip.ParseAddr(word)
		if err != nil || !all[word].gone {
			continue
		}
		raw := address.AsSlice()
		raw[len(raw)-1] = raw[len(raw)-1]&^1 ^ 2
		beside, _ := netip.AddrFromSlice(raw)
		text := e.Text[:at[0]] + netip.PrefixFrom(beside, beside.BitLen()-1).String() + e.Text[at[1]:]
		if held[[2]string{e.Kind, text}] {
			return true
		}
	}
	return false
}

// deviceless lists a host's ports that stand for a link that it does not have.
func deviceless(host *history.HostState) (ports []string) {
	for _, bridge := range host.Bridges {
		for _, port := range bridge.Ports {
			if (port.Type == "" || port.Type == "system") && !slices.ContainsFunc(host.Links, func(link history.Link) bool { return link.Name == port.Name }) {
				ports = append(ports, port.Name+" on "+bridge.Name)
			}
		}
	}
	return ports
}

// deadPorts finds those whose links went with workloads. One that had none at the baseline is no workload's.
func deadPorts(host *history.HostState, past []*history.HostState, gone []history.Departed) (violations []violation) {
	if !slices.ContainsFunc(gone, func(d history.Departed) bool { return d.Node == host.ID && !d.Awaiting && !d.Moved }) {
		return nil
	}
	for _, port := range deviceless(host) {
		if len(past) == 0 || !slices.Contains(deviceless(past[0]), port) {
			violations = append(violations, kept(host.ID, "port", "%s still has the port %s, whose device has gone", host.ID, port))
		}
	}
	return violations
}

// flowsOfLostPorts finds those that take packets from, or send them only to, a port that has been removed.
func flowsOfLostPorts(host *history.HostState, past []*history.HostState) (violations []violation) {
	for _, bridge := range host.Bridges {
		lost := lostPorts(bridge, past)
		if len(lost) == 0 {
			continue
		}
		for _, f := range flow.Programmed(bridge.Flows) {
			number, _ := f.Match.Get("in_port")
			if outputs := f.Outputs(); lost[number] == "" && len(outputs) == 1 && strings.HasSuffix(f.Actions, "output:"+outputs[0]) {
				number = outputs[0]
			}
			if lost[number] != "" {
				violations = append(violations, kept(host.ID, "flow", "the port %s has gone, and %s still has %s",
					lost[number], host.ID, describeEntry(history.Entry{Kind: "flow", Text: f.String() + " on " + bridge.Name})))
			}
		}
	}
	return violations
}

// lostPorts names, by number, the ports that a bridge had, and of which it has neither name nor number now.
func lostPorts(bridge history.Bridge, past []*history.HostState) map[string]string {
	lost := map[string]string{}
	for _, host := range past {
		for _, old := range host.Bridges {
			for _, port := range old.Ports {
				same := func(now history.Port) bool { return now.Name == port.Name || now.Number == port.Number }
				if old.Name == bridge.Name && !slices.ContainsFunc(bridge.Ports, same) {
					lost[strconv.Itoa(port.Number)] = port.Name
				}
			}
		}
	}
	return lost
}
