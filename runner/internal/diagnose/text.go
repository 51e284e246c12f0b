package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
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
			for _, group := range bridge.Groups {
				t.line(2, "%s", group)
			}
		}
		for _, inner := range host.Namespaces {
			t.line(0, "\nnamespace %s on %s", inner.Name, host.ID)
			t.stack(inner.Stack)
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
		t.line(1, "link %s %s %s mtu %d%s%s%s %s", link.Name, link.Type, state, link.MTU,
			optional("mac", link.MAC), optional("master", link.Master), optional("with", linkOptions(&link)), strings.Join(slices.Concat(link.Addresses, link.Addresses6), " "))
	}
	for _, route := range slices.Concat(kernel.Routes(s), s.Routes6) {
		t.line(1, "route %s", kernel.RouteText(route))
	}
	for _, n := range slices.SortedFunc(slices.Values(s.Neighbours), func(a, b history.Neighbour) int { return cmp.Compare(a.Address, b.Address) }) {
		t.line(1, "neighbour %s on %s %s%s", n.Address, n.Link, cmp.Or(n.MAC, "unresolved"), flag("static", kernel.Written(n)))
	}
	t.tables(kernel.Tables(s))
}

func (t *text) tables(tables history.Tables) {
	if tables.Unread != "" {
		t.line(1, "not all tables could be read: %s", tables.Unread)
	}
	for _, rule := range tables.Rules {
		t.line(1, "routing rule %s", kernel.RuleText(rule))
	}
	var entries []string
	for _, entry := range tables.Forwarding {
		entries = append(entries, kernel.ForwardingText(entry)+flag("learned", entry.Learned))
	}
	for _, entry := range slices.Sorted(slices.Values(entries)) {
		t.line(1, "forwarding entry %s", entry)
	}
	for _, name := range slices.Sorted(maps.Keys(tables.Settings)) {
		t.line(1, "sysctl net/%s %d", name, tables.Settings[name])
	}
	for _, chain := range tables.Chains {
		t.line(1, "chain %s%s%s", kernel.ChainText(&chain), optional("hook", chain.Hook), flag("policy drop", chain.Drops))
		for _, rule := range chain.Rules {
			t.line(2, "%s", kernel.FirewallText(rule))
		}
	}
}

// flag is a word, or nothing unless it is set.
func flag(word string, set bool) string {
	if !set {
		return ""
	}
	return " " + word
}

func portFlags(link *history.Link) string {
	return flag("isolated", link.Isolated) + flag("neigh_suppress", link.Suppresses) + flag("programs", link.Programs)
}

// linkOptions describes a VXLAN device's and a bridge port's, much as ip link does.
func linkOptions(link *history.Link) string {
	words := portFlags(link)
	if v := link.VXLAN; v != nil {
		words = optional("id", v.VNI) + optional("dstport", v.Port) + optional("local", v.Local) + optional("remote", link.Remote) +
			flag("learning", v.Learning) + flag("proxy", v.Proxy) + flag("external", v.External) + words
	}
	return strings.TrimSpace(words)
}

// changesText lists every difference from the baseline, and then the flows and the kernels' entries in full.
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
		for _, s := range f.sitesOn(host.ID) {
			t.differences(s)
		}
	}
	return cmp.Or(t.String(), "nothing differs from the baseline\n")
}

func (t *text) differences(s site) {
	lost, gained := s.differences()
	if len(lost)+len(gained) > 0 {
		t.line(0, "\n%s", s)
	}
	for _, e := range lost {
		t.line(0, "- %s %s", e.Kind, e.Text)
	}
	for _, e := range gained {
		t.line(0, "+ %s %s", e.Kind, e.Text)
	}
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
		if hop := trace.Formerly; hop != nil {
			t.line(1, "at the baseline, it ends on %s: %s", hop.Host, hop.Text)
		}
		t.line(0, "")
	}
	return t.String()
}
