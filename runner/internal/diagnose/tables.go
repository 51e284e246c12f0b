package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// tableEntries lists what programs have written to a kernel's tables. What traffic leaves there is left out.
func tableEntries(stack history.Stack) (entries []history.Entry) {
	add := func(kind string, texts ...string) {
		for _, text := range texts {
			entries = append(entries, history.Entry{Kind: kind, Text: text})
		}
	}
	tables := kernel.Tables(stack)
	for _, route := range kernel.Routes(stack) {
		add("route", kernel.RouteText(route))
	}
	for _, rule := range tables.Rules {
		add("routing rule", kernel.RuleText(rule))
	}
	for _, n := range stack.Neighbours {
		if kernel.Written(n) {
			add("neighbour entry", fmt.Sprintf("%s at %s on %s", n.Address, n.MAC, n.Link))
		}
	}
	for _, entry := range tables.Forwarding {
		if !entry.Learned {
			add("forwarding entry", kernel.ForwardingText(entry))
		}
	}
	for _, chain := range tables.Chains {
		if chain.Drops {
			add("firewall rule", "the policy drop of "+kernel.ChainText(&chain))
		}
	}
	add("firewall rule", firewallTexts(stack, func(*history.Chain, history.FirewallRule) bool { return true })...)
	return entries
}

// without lists the entries that another list lacks.
func without[T comparable](entries, others []T) []T {
	has := map[T]bool{}
	for _, e := range others {
		has[e] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e T) bool { return has[e] })
}

// differences lists the entries that a namespace has lost and gained.
func (s site) differences() (lost, gained []history.Entry) {
	if !s.comparable() {
		return nil, nil
	}
	before, after := tableEntries(s.before), tableEntries(s.after)
	return without(before, after), without(after, before)
}

// tableChanges sums up how a namespace's tables differ from the baseline's.
func (f *failure) tableChanges(s site, add recorder) {
	lost, gained := s.differences()
	// Workloads and nodes that come and go take their entries along, and a lost route has been said.
	staying := func(e history.Entry) bool { return !f.ofDeparted(e.Text) }
	for _, kind := range []string{"routing rule", "route", "neighbour entry", "forwarding entry", "firewall rule"} {
		some := func(verb string, entries []history.Entry, suits func(history.Entry) bool) {
			if entries = slices.DeleteFunc(slices.Clone(entries), func(e history.Entry) bool { return e.Kind != kind || !suits(e) }); len(entries) > 0 {
				add("", verb+" "+kind, "it %s %s, such as %s", verb, count(len(entries), kind), clip(entries[0].Text))
			}
		}
		if kind != "route" {
			some("lost", lost, staying)
		}
		if !strings.HasSuffix(kind, "entry") {
			some("gained", gained, func(history.Entry) bool { return true })
		}
	}
	before, after := kernel.Tables(s.before).Settings, kernel.Tables(s.after).Settings
	for _, name := range slices.Sorted(maps.Keys(after)) {
		followsAll := strings.HasSuffix(name, "/"+kernel.Forwards) && before[kernel.IPForward] != after[kernel.IPForward]
		if was, read := before[name]; read && was != after[name] && !followsAll {
			add("", "sysctl "+name, "the sysctl net/%s is %d, and was %d", name, after[name], was)
		}
	}
}

// ofDeparted reports whether a text names the MAC of a workload that the baseline had, and that has gone.
func (f *failure) ofDeparted(text string) bool {
	if f.departed == nil {
		f.departed = map[string]bool{}
		for _, s := range []*history.Snapshot{f.before, f.after} {
			for _, w := range s.Workloads {
				for _, link := range w.Links {
					f.departed[link.MAC] = s == f.before
				}
			}
		}
	}
	return slices.ContainsFunc(strings.Fields(text), func(word string) bool { return f.departed[word] && word != kernel.FloodMAC })
}

// rewritten tells of a host's forwarding entries that the baseline had too, and that were written as a gap ended.
func rewritten(f *failure, host string, to time.Duration) (list []cause) {
	for _, s := range f.sitesOn(host) {
		var fresh int
		var last time.Duration
		var peers []string
		for _, entry := range kernel.Tables(s.after).Forwarding {
			written := f.after.At - entry.Age
			// An agent that writes its entries over and over leaves them all young.
			if entry.Learned || entry.Age <= slack*3/2 || written <= f.check.Since || (written-to).Abs() >= slack {
				continue
			}
			if slices.ContainsFunc(kernel.Remotes(s.before, entry.Link, entry.MAC), func(was history.Forwarding) bool {
				return was.MAC == entry.MAC && was.Remote == entry.Remote
			}) {
				fresh, last = fresh+1, max(last, written)
				if peer := find(f.after.Hosts, func(h *history.HostState) bool { return holderIn(h.Stack, entry.Remote) != nil }); peer != nil {
					peers = append(peers, peer.ID)
				}
			}
		}
		if len(peers) > 0 {
			list = append(list, newCause(direct, "forwarding entries installed again", host, "", "as the gap ended, %s had %s for %s written again, %s",
				s, count(fresh, "forwarding entry"), enumerate(slices.Compact(slices.Sorted(slices.Values(peers)))), f.when(last)))
		}
	}
	return list
}

// translations explains broken paths by what the kernels translate, or no longer do.
func translations(f *failure) (list []cause) {
	for _, c := range f.examination.Connections {
		p := f.Paths[c.Path]
		receives := func(index int) bool { return strings.HasPrefix(c.NewTo, f.endpointAt(index).Address+":") }
		if p.Route == nil || !slices.ContainsFunc(p.Route.Receivers, receives) {
			list = append(list, newCause(plain, "a tracked connection leads elsewhere", c.Host, "", "a tracked connection of %s sends the packets from %s for %s to %s",
				site{host: c.Host, namespace: c.Namespace}, f.endpointAt(p.From).Name, c.To, c.NewTo))
		}
	}
	if len(f.finding.Broken) == 0 || slices.ContainsFunc(f.finding.Broken, func(index int) bool { return f.Paths[index].Route == nil }) {
		return list
	}
	translates := func(_ *history.Chain, r history.FirewallRule) bool {
		return r.Action == history.DNAT || r.Action == history.SNAT || r.Action == history.Masquerade
	}
	for _, s := range f.sites("") {
		// Its last workload may take the last rule along.
		idle := workloadsOn(f.after, s.host) < workloadsOn(f.before, s.host)
		if lost := lostRules(s, translates); s.comparable() && f.hit(s.host) && !idle && len(lost) > 0 && len(firewallTexts(s.after, translates)) == 0 {
			list = append(list, newCause(root, "lost its NAT rules", s.host, "", "%s has no NAT rule left (it had %d before the fault, such as %s)", s, len(lost), clip(lost[0])))
		}
	}
	return list
}

func workloadsOn(s *history.Snapshot, host string) (n int) {
	for _, w := range s.Workloads {
		if w.Node == host {
			n++
		}
	}
	return n
}
