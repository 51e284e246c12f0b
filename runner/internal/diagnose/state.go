package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// property is something that a link has, and that the control plane may have a row about.
type property struct {
	row, name string
	// noun leads its value in a sentence.
	noun string
	// source is what its rows come from.
	source string
	of     func(*history.Link) string
}

var properties = []property{
	{"gateway", "address", "", "the lease", addressesOf},
	{"mtu", "MTU", "the MTU ", "the control plane", func(link *history.Link) string { return strconv.Itoa(link.MTU) }},
	{"mac", "MAC", "the MAC ", "the control plane", func(link *history.Link) string { return link.MAC }},
}

// wanted is what the control plane says that a link should have, if it says anything.
func (f *failure) wanted(host *history.HostState, link string, p property) string {
	row := find(f.after.Rows, func(r *history.Row) bool { return r.Kind == p.row && r.Owner == host.Name && r.Key == link })
	return strings.ToLower(cmp.Or(row, &history.Row{}).Value)
}

// disagreements finds the links that differ from the control plane, or from a link that they had
// their address in common with. It tells which of the two has moved since the baseline.
func disagreements(f *failure) (list []cause) {
	for _, host := range f.after.Hosts {
		old := hostIn(f.before, host.ID).Stack
		for _, p := range properties {
			for _, link := range host.Links {
				was := linkNamed(old, link.Name)
				if c, ok := disagreement(f, &host, &link, was, twinOf(was, old, host.Stack, p), p); ok {
					list = append(list, c)
				}
			}
		}
	}
	return list
}

// twinOf finds what has become of a link that had the same address and the same property at the baseline.
func twinOf(was *history.Link, before, after history.Stack, p property) *history.Link {
	for _, other := range before.Links {
		if was != nil && len(was.Addresses) > 0 && other.Name != was.Name && addressesOf(&other) == addressesOf(was) && p.of(&other) == p.of(was) {
			return linkNamed(after, other.Name)
		}
	}
	return nil
}

func disagreement(f *failure, host *history.HostState, link, was, twin *history.Link, p property) (cause, bool) {
	has, wanted := p.of(link), f.wanted(host, link.Name, p)
	kept := was != nil && p.of(was) == has
	subject, others := link.Name, ""
	switch {
	case wanted == has:
		return cause{}, false
	case wanted != "" && twin != nil && p.of(twin) == wanted:
		others = fmt.Sprintf("%s and %s have %s", twin.Name, p.source, wanted)
	case wanted != "" && twin != nil && p.of(twin) == has && twin.Name < link.Name:
		return cause{}, false // it has been said of both
	case wanted != "" && twin != nil && p.of(twin) == has:
		subject, others = link.Name+" and "+twin.Name, p.source+" has "+wanted
	case wanted != "":
		others = "the control plane says " + wanted
	case kept && twin != nil && p.of(twin) != has && f.wanted(host, twin.Name, p) == "":
		others = fmt.Sprintf("%s has %s", twin.Name, p.of(twin))
	default:
		return cause{}, false
	}
	if kept {
		return newCause(root, subject+" kept its "+p.name, host.ID, link.Name,
			"%s on %s kept %s%s from before the fault, while %s", subject, host.ID, p.noun, has, others), true
	}
	since := ""
	if was != nil && p.of(was) == wanted {
		since = ", as it had before the fault: the change was never undone"
	}
	return newCause(root, subject+" has another "+p.name, host.ID, link.Name,
		"%s on %s has %s%s, while %s%s", subject, host.ID, p.noun, has, others, since), true
}

// violations lists what else is wrong with the state, whichever check failed.
func violations(f *failure) []cause {
	if len(f.after.Hosts) == 0 || f.after.Unlisted != "" {
		return nil
	}
	list := slices.Concat(doubleOwners(f), staleAddresses(f))
	explained := slices.ContainsFunc(slices.Concat(list, disagreements(f)), func(c cause) bool { return c.rank <= direct })
	// The reason of a failed check of the state lists its violations already.
	for _, invariant := range []history.Invariant{history.Unique, history.Match} {
		violations, _ := judge.Violations(invariant, f.after)
		if invariant != f.finding.Invariant {
			for _, text := range violations[:min(len(violations), maxCauses)] {
				list = append(list, newCause(elsewhere, text, "", "", "%s", text))
			}
		} else if len(violations) > 0 && !explained {
			list = append(list, violation(f, violations[0]))
		}
	}
	return list
}

// violation adds to one of the judge's what the host that it is about has lost.
func violation(f *failure, text string) cause {
	id, _, _ := strings.Cut(text, " ")
	host, since := hostIn(f.after, id), ""
	for _, bridge := range host.Bridges {
		changes := f.compare(id).bridges[bridge.Name]
		for word := range strings.FieldsSeq(text) {
			if _, err := netip.ParseAddr(word); err != nil || since != "" {
				continue
			}
			for _, lost := range changes.lost {
				if since == "" && strings.Contains(lost.Actions, ":"+word+"->") {
					since = fmt.Sprintf(": %s table %d has lost its flows to %s, and has none in their place", bridge.Name, lost.Table, word)
				}
			}
		}
	}
	return newCause(direct, text, host.ID, "", "%s%s", text, cmp.Or(since, f.idle(host.ID)))
}

// idle tells if a host's flows are all older than the fault.
func (f *failure) idle(host string) string {
	if newest, dated := f.newestFlow(host); dated && newest < f.check.Since {
		return "; its flows did not change after the fault"
	}
	return ""
}

// doubleOwners tells, of what has two owners, which of them had it first.
func doubleOwners(f *failure) (list []cause) {
	first := map[[2]string]history.Row{}
	for _, row := range f.after.Rows {
		key := [2]string{row.Kind, row.Key}
		other, taken := first[key]
		if !taken {
			first[key] = row
		}
		if !taken || other.Owner == row.Owner || row.Kind != "subnet" && row.Kind != "host-ip" {
			continue
		}
		if slices.Contains(f.before.Rows, row) {
			row, other = other, row
		}
		text := fmt.Sprintf("the control plane gave the %s %s to both %s and %s", row.Kind, row.Key, other.Owner, row.Owner)
		if slices.Contains(f.before.Rows, other) {
			text = fmt.Sprintf("the control plane gave the %s %s to %s, though %s has had it since before the fault", row.Kind, row.Key, row.Owner, other.Owner)
		}
		list = append(list, newCause(root, row.Kind+" given twice", "", "", "%s", text))
	}
	return list
}

// staleAddresses finds the records of addresses that outlive their workloads.
func staleAddresses(f *failure) []cause {
	var stale []string
	var host string
	for _, row := range f.after.Rows {
		w := find(f.after.Workloads, func(w *history.WorkloadState) bool { return w.Name == row.Owner })
		if row.Kind != "address" || w != nil && slices.ContainsFunc(w.Links, func(link history.Link) bool {
			return slices.ContainsFunc(slices.Concat(link.Addresses, link.Addresses6), func(text string) bool { return strings.HasPrefix(text, row.Key+"/") })
		}) {
			continue
		}
		at := slices.IndexFunc(f.Endpoints, func(e history.Endpoint) bool { return e.Name == row.Owner && e.Address == row.Key })
		// A workload that was not made anew has not gone. It may still wait for DHCP.
		if at >= 0 && (w == nil || slices.ContainsFunc(f.Endpoints[at+1:], func(e history.Endpoint) bool {
			return e.Name == row.Owner && e.Address != row.Key && e.Family() == f.Endpoints[at].Family()
		})) {
			stale, host = append(stale, row.Key+" of "+row.Owner), f.Endpoints[at].Node
		}
	}
	if len(stale) == 0 {
		return nil
	}
	r := elsewhere
	if f.finding.Invariant == history.Match {
		r = direct
	}
	return []cause{newCause(r, "addresses never released", host, "", "addresses were never released when their workloads went: %s", enumerate(stale))}
}
