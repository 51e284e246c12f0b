package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// recent is how long before the end of a check a probe that went astray explains the paths that are down beside it.
const recent = 2 * time.Second

// offers explains the broken paths of offers. A trace cannot follow those through connection tracking.
func offers(f *failure) (list []cause) {
	var external []history.Path
	broken := map[history.Offer]bool{}
	for _, index := range f.finding.Broken {
		p := f.Paths[index]
		if broken[p.Offer()] = true; p.Offer().External() {
			external = append(external, p)
		}
	}
	if flaw := lastOfferFlaw(f); flaw != nil && !broken[""] {
		return misdirected(f, *flaw)
	}
	switch {
	case broken[""] || len(broken) == 0: // what carries the offers is broken itself
	case len(external) > 0:
		return outside(f, external)
	case broken[history.Service]:
		return []cause{newCause(plain, "service", "", "",
			"its clients reach the workloads but not the service: look for a backend that is gone, in its rules or in tracked connections")}
	}
	return nil
}

// outside tells from which of the paths to and from the outside are broken where to look.
func outside(f *failure, broken []history.Path) []cause {
	only := func(kinds ...history.Kind) bool {
		return !slices.ContainsFunc(broken, func(p history.Path) bool { return !slices.Contains(kinds, p.Kind) })
	}
	first := broken[0]
	host := busiest(f, f.endpointAt(first.To).Node)
	switch _, _, over := f.lastGap(); {
	case only(history.Bulk):
		return []cause{newCause(direct, "path MTU", "", "",
			"small packets reach the outside and a transfer does not: nothing tells its sender of a smaller MTU, or clamps its segments")}
	case over:
		for _, g := range f.examination.Gateways {
			if f.hit(g.Host) {
				return []cause{newCause(plain, "the gateway's gap", g.Host, "",
					"only the paths through the gateways had the gap: look at when %s gave up, or took, their traffic", g.Host)}
			}
		}
		return nil
	case first.Offer() != history.WayOut && only(history.UDP, history.ICMP, history.FullMTU):
		return []cause{newCause(direct, "stale connections", host, "",
			"new connections cross %s, and flows that were under way do not: their tracked connections were not flushed", host)}
	case !slices.ContainsFunc(broken, func(p history.Path) bool { return p.Offer() == history.WayOut }):
		return []cause{newCause(direct, "no DNAT", host, "", "%s does not lead %s to %s: look at its NAT rule", host, first.Route.Destination, f.endpointAt(first.To).Name)}
	}
	return gateways(f)
}

// lastOfferFlaw is the latest wrong arrival on a path of an offer that bears on the failure, or nil.
func lastOfferFlaw(f *failure) *history.Flaw {
	if f.check.Invariant == "" {
		return nil // a step has failed, and no probe
	}
	aboutFlaws := f.finding.Invariant == history.Intact || f.finding.Invariant == history.Isolate
	var last *history.Flaw
	for i, flaw := range f.Flaws {
		concerns := aboutFlaws && slices.Contains(f.finding.Broken, flaw.Path) || f.finding.Invariant == history.Converge && flaw.At > f.check.End-recent
		// Where a probe went tells more than the source that it had.
		if f.Paths[flaw.Path].Route != nil && concerns && (last == nil || last.Damage != history.Misdelivered || flaw.Damage == history.Misdelivered) {
			last = &f.Flaws[i]
		}
	}
	return last
}

func misdirected(f *failure, flaw history.Flaw) []cause {
	p := f.Paths[flaw.Path]
	sender, receiver := f.endpointAt(p.From), f.endpointAt(flaw.Receiver)
	switch {
	case flaw.Damage == history.Exposed && len(f.examination.Gateways) > 1 && flaw.At < f.check.End-history.GatewayWatch:
		// The one that carries the traffic now may have taken over since.
		return []cause{newCause(direct, "no SNAT", "", "", "a gateway forwarded to the outside without SNAT, last %s: the capture shows which", f.when(flaw.At))}
	case flaw.Damage == history.Exposed:
		host := busiest(f, sender.Node)
		return []cause{newCause(direct, "no SNAT", host, "", "%s forwarded to the outside without SNAT, last %s", host, f.when(flaw.At))}
	case flaw.Damage == history.Repeated && p.Offer().External():
		return []cause{newCause(direct, "two gateways answer", "", "", "more than one gateway takes the packets for %s", p.Route.Destination)}
	case flaw.Damage != history.Misdelivered && flaw.Damage != history.Rewritten:
		return nil
	case p.Offer() == history.Policy || p.Offer() == history.Spoofing:
		open := newCause(plain, "unfiltered", receiver.Node, "", "nothing on %s filtered it, last %s",
			enumerate(slices.Compact([]string{sender.Node, receiver.Node})), f.when(flaw.At))
		return slices.Concat(standalone(f, flaw.At), passingFlow(f, receiver.Node, flaw.At, "let through"), []cause{open})
	}
	host, what := sender.Node, fmt.Sprintf("sends %s to %s", p.Route.Destination, receiver.Name)
	if p.Offer().External() {
		host = busiest(f, f.endpointAt(p.To).Node)
	}
	if flaw.Damage == history.Rewritten {
		host, what = busiest(f, sender.Node), "gives the packets of "+sender.Name+" the source "+flaw.Source
	}
	// Each new connection is looked up afresh, and a steady flow only once.
	if slices.ContainsFunc(f.Flaws, func(other history.Flaw) bool {
		kind := f.Paths[other.Path].Kind
		return (kind == history.NewTCP || kind == history.DeniedTCP) && other.Damage == flaw.Damage && other.At > flaw.At-recent
	}) {
		return []cause{newCause(direct, "stale rule", host, "", "%s still %s, for new connections too: it has the old rule", host, what)}
	}
	return []cause{newCause(direct, "stale connections", host, "", "%s still %s, but only for flows that were under way: their tracked connections were not flushed", host, what)}
}

// busiest is the gateway that sends the most to the outside, or else a given host.
func busiest(f *failure, otherwise string) string {
	best := history.Gateway{Host: otherwise}
	for _, g := range f.examination.Gateways {
		if g.Sent > best.Sent {
			best = g
		}
	}
	return best.Host
}

// hit reports whether a step has acted on a host since the lab was last right.
func (f *failure) hit(host string) bool {
	var since time.Duration
	for _, segment := range f.Segments {
		if segment.From <= f.check.Since {
			since = segment.From
		}
	}
	return slices.ContainsFunc(f.Steps, func(s history.Step) bool { return s.Acted > since && slices.Contains(s.Hosts, host) })
}

// gateways names the one on which the paths to the outside still depend.
func gateways(f *failure) (list []cause) {
	var faulted, others []string
	for _, g := range f.examination.Gateways {
		if f.hit(g.Host) || g.Off {
			faulted = append(faulted, g.Host)
		} else if g.Sent < history.Carrying {
			others = append(others, g.Host)
		}
	}
	for _, g := range f.examination.Gateways {
		var state string
		switch {
		case !slices.Contains(faulted, g.Host):
			continue
		case g.Off:
			state = "is switched off"
		case g.Sent >= history.Carrying:
			state = "still sends the workloads' packets to the external network"
		default:
			state = "sends nothing to the outside since " + fmt.Sprintf("%q", f.check.Cause)
		}
		text, kind := "the gateway "+g.Host+" "+state, "the gateway "+strings.Fields(state)[0]
		if len(others) > 0 {
			text += ", and " + enumerate(others) + " has not taken over"
		}
		if len(g.TrustedBy) > 0 && len(others) > 0 {
			text += "; BFD on " + enumerate(g.TrustedBy) + " still takes it for alive"
		}
		list = append(list, newCause(root, kind, g.Host, "", "%s", text))
	}
	if len(list) == 0 {
		list = append(list, newCause(plain, "the way out", "", "", "the workloads reach each other, and not the outside: look at NAT, and at the routes and bridges of the external network"))
	}
	return list
}
