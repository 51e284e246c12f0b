package diagnose

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

func (f *failure) describe(t history.Trace) string {
	return fmt.Sprintf("%s from %s to %s", t.Packet, f.endpoint(t.From), f.endpoint(t.To))
}

func (f *failure) endpointAt(index int) history.Endpoint {
	if index < 0 || index >= len(f.Endpoints) {
		return history.Endpoint{}
	}
	return f.Endpoints[index]
}

func (f *failure) endpoint(index int) string {
	e := f.endpointAt(index)
	if e.Host {
		return e.Node + " itself"
	}
	return e.Name + " on " + e.Node
}

// deaths says where each traced packet dies.
func deaths(f *failure) (list []cause) {
	if f.wentOn() {
		return nil
	}
	for _, t := range f.examination.Traces {
		if t.Forbidden || len(t.Hops) == 0 {
			continue
		}
		if t.Ending == history.Unfollowed {
			list = append(list, firstWrongTurn(f, t)...)
		}
		if t.Ending == history.Arrived || t.Ending == history.Unfollowed || misleading(t) {
			list = slices.Concat(list, otherSource(f, t), newSuspects(f, t))
			continue
		}
		last := t.Hops[len(t.Hops)-1]
		list = append(list, unopenedTunnel(f, last.Host, f.peerOf(t, last.Host))...)
		if len(last.Lookups) > 0 {
			list = append(list, inFlows(f, t, last))
		} else {
			list = append(list, inKernels(f, t, last)...)
		}
		list = append(list, newOnTheWay(f, t, nearby, "on the way, changed")...)
	}
	return list
}

// inKernels finds what keeps a packet from its receiver, outside the flow tables.
func inKernels(f *failure, t history.Trace, last history.Hop) []cause {
	if found := firstWrongTurn(f, t); found != nil {
		return found
	}
	if turns := f.turns(t); last.Decision != nil {
		return turns[len(turns)-1].stop()
	}
	return []cause{newCause(direct, last.Text, last.Host, last.Device, "dropped on %s: %s%s", last.Host, last.Text, formerly(f, t, last))}
}

// formerly tells what the baseline had at the place where a packet dies outside the flow tables.
func formerly(f *failure, t history.Trace, last history.Hop) string {
	c := f.compare(last.Host)
	switch t.Ending {
	case history.Unplugged:
		for _, bridge := range c.before.Bridges {
			if portNamed(&bridge, last.Device) != nil && strings.HasSuffix(last.Text, "on no bridge") {
				return fmt.Sprintf(" (it was on %s before the fault)", bridge.Name)
			}
		}
	case history.Unrouted:
		to, _ := netip.ParseAddr(f.endpointAt(t.To).Address)
		for _, route := range c.before.Routes {
			if prefix, _ := netip.ParsePrefix(route.To); last.Decision == nil && prefix.Contains(to) && !slices.Contains(c.after.Routes, route) {
				return fmt.Sprintf(" (it had the route %s before the fault)", kernel.RouteText(route))
			}
		}
	case history.NoTunnel:
		if last.Decision == nil {
			return unaware(f, last.Host, f.endpointAt(t.From).Node)
		}
	}
	return ""
}

// inFlows finds the table that keeps a packet from its receiver. That is the first at which the
// baseline would have done otherwise, and may come before the one that drops it.
func inFlows(f *failure, t history.Trace, last history.Hop) cause {
	visits := f.visits(t, last.Host)
	v := &visits[len(visits)-1]
	at := func(v *visit, kind, format string, args ...any) cause {
		verb := "dropped"
		if t.Ending == history.Misdirected && v.lostFlow() == nil && v.met.Actions != "drop" && !v.Missed {
			verb = "led astray"
		}
		return newCause(direct, fmt.Sprintf("%s table %d %s", v.bridge.Name, v.Table, kind), last.Host, v.bridge.Name,
			"%s on %s, %s table %d: %s", verb, last.Host, v.bridge.Name, v.Table, fmt.Sprintf(format, args...))
	}
	peer := f.peerOf(t, last.Host)
	unaware := unaware(f, last.Host, peer)

	if flows := v.flows(); len(flows.has) == 0 {
		return at(v, "has no flows", "the bridge has no flows at all%s%s", hadBefore(len(flows.had)), f.deletion(last.Host, v.bridge.Name))
	}
	for i := range visits {
		v := &visits[i]
		old := v.lostFlow()
		if _, altered := v.flows().former[v.met.Key()]; old == nil && altered {
			old = &v.met
		}
		if old == nil {
			continue
		}
		if was, is := v.staleNumber(*old); was != nil {
			return at(v, "has a stale port number", "the flow for %s still uses the old port number %d; the port is number %d now", is.Name, was.Number, is.Number)
		}
		if old == &v.met {
			continue
		}
		if flows := v.flows(); 2*len(flows.lost) > len(flows.had) && len(flows.added) == 0 && unaware == "" || 4*len(flows.has) < len(flows.had) {
			return at(v, "lost most flows", "the bridge has lost %d of its %d flows, among them the one for %s%s",
				len(flows.lost), len(flows.had), everything(old.Match), f.deletion(last.Host, v.bridge.Name))
		}
		return at(v, "lost the flow for "+old.Match.Names(), "no flow for %s%s (there was one before the fault)%s", everything(old.Match), f.tunnelPeer(v, old.Match), unaware)
	}

	for i := range visits {
		v := &visits[i]
		if id, lost := v.host.lostBuckets(v.bridge, v.met); lost != nil {
			return at(v, "has a group that lost buckets", "the group %s has no bucket with actions=%s (there was one before the fault)", id, clip(lost[0]))
		}
	}
	if remark := trouble(v.Remarks); remark != "" {
		return at(v, remark, "%s, in the flow %s", remark, clip(v.rule()))
	}
	if slices.ContainsFunc(v.flows().added, v.met.Replaces) && (len(v.met.Match) > 0 || v.Priority > 0) && t.Ending == history.Dropped {
		return at(v, "has a new flow that drops", "by the flow %s (which was not there before the fault)", clip(v.rule()))
	}
	// A packet for another host may pass the table that should have tunnelled it, and die in a later one.
	if f.endpointAt(t.To).Node != last.Host {
		for i := range slices.Backward(visits) {
			if v := &visits[i]; !v.tunnels(v.met) && v.nearMiss(v.tunnels) != nil {
				wanting := v.nearMiss(v.tunnels)
				return at(v, "has no flow to "+wanting.Names(), "no flow sends %s to %s%s", wanting, peer, unaware)
			} else if v.tunnels(v.met) {
				break
			}
		}
	}
	if t.Ending == history.Misdirected && v.met.Actions != "drop" && !v.Missed {
		if unaware != "" {
			return at(v, "leaves the receiver out", "%s%s", last.Text, unaware)
		}
		return unless(v.formerActions(), at(v, "leaves the receiver out", "the %s: %s, by the flow %s%s", f.describe(t), last.Text, clip(v.rule()), v.formerActions()))
	}
	if wanting := v.nearMiss(func(other flow.Flow) bool { return other.Actions != "drop" }); wanting != nil {
		return at(v, "has no flow for "+wanting.Names(), "no flow for %s%s%s", wanting, f.tunnelPeer(v, wanting), unaware)
	}
	if v.Missed || len(v.met.Match) == 0 && v.Priority == 0 && v.met.Actions == "drop" {
		return at(v, "has no flow", "no flow for the %s%s", f.describe(t), unaware)
	}
	return unless(v.formerActions()+unaware, at(v, "drops", "by the flow %s%s%s", clip(v.rule()), v.formerActions(), unaware))
}

// unless ranks a cause as plain unless there is something odd to say of it.
func unless(oddity string, c cause) cause {
	if oddity == "" {
		c.rank = plain
	}
	return c
}

func hadBefore(flows int) string {
	if flows == 0 {
		return ""
	}
	return fmt.Sprintf(" (it had %d before the fault)", flows)
}

func everything(m flow.Match) string {
	if len(m) == 0 {
		return "packets that match no other"
	}
	return clip(m.String())
}

func (v *visit) formerActions() string {
	if actions, existed := v.flows().former[v.met.Key()]; existed && !flow.SameActions(actions, v.met.Actions) {
		return fmt.Sprintf(" (before the fault: actions=%s)", clip(actions))
	}
	return ""
}

var troubling = regexp.MustCompile(`(?i)nonexistent|cache miss|routing failed|is down|disallowed|dropping|too many|over max`)

// trouble picks the remark in which OVS says that it could not do as the flow says.
func trouble(remarks []string) string {
	if at := slices.IndexFunc(remarks, troubling.MatchString); at >= 0 {
		return remarks[at]
	}
	return ""
}

// newOnTheWay names the flows that a packet meets and that the baseline did not have like that.
func newOnTheWay(f *failure, t history.Trace, r rank, lead string) (list []cause) {
	var hosts []string
	for _, hop := range t.Hops {
		if len(hop.Lookups) == 0 || slices.Contains(hosts, hop.Host) {
			continue
		}
		hosts = append(hosts, hop.Host)
		for _, v := range f.visits(t, hop.Host) {
			since := v.formerActions()
			if slices.ContainsFunc(v.flows().added, v.met.Replaces) {
				since = " (which was not there before the fault)"
			}
			if !v.Missed && since != "" {
				list = append(list, newCause(r, fmt.Sprintf("%s table %d has a new flow", v.bridge.Name, v.Table), hop.Host, v.bridge.Name,
					"%s on %s, %s table %d: the flow %s%s", lead, hop.Host, v.bridge.Name, v.Table, clip(v.rule()), since))
			}
		}
	}
	return list
}
