package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// forbidden explains a leak or a duplicate: by the way that is still open, or else by what happened then.
func forbidden(f *failure) (list []cause) {
	sightings, lead := f.Leaks, "let through"
	if f.finding.Invariant == history.NoLoop {
		sightings, lead = f.Duplicates, "flooded"
	}
	if len(sightings) == 0 || f.finding.Invariant != history.NoLoop && f.finding.Invariant != history.Isolate {
		return nil
	}
	first := sightings[0]
	list = standalone(f, first.At)
	var hosts []string
	for _, t := range f.examination.Traces {
		for _, hop := range t.Hops {
			hosts = append(hosts, hop.Host)
		}
		if t.Forbidden && (t.Ending == history.Multiplied || t.Ending == history.Arrived && f.finding.Invariant == history.Isolate) {
			list = append(list, newOnTheWay(f, t, direct, lead)...)
			list = slices.Concat(list, firstWrongTurn(f, t), unbarred(f, t), []cause{stillOpen(f, t)})
		}
	}
	if len(list) == 0 && f.finding.Invariant == history.Isolate {
		list = slices.Concat(inheritedNumber(f, first.Receiver), inheritedNumber(f, f.Paths[first.Path].From))
	}
	hosts = append([]string{f.endpointAt(first.Receiver).Node}, hosts...)
	for _, host := range slices.Compact(append(hosts, f.suspects()...)) {
		list = append(list, passingFlow(f, host, first.At, lead)...)
	}
	return list
}

// unbarred names the firewall rule that kept a forbidden packet out at the baseline, if that has gone.
func unbarred(f *failure, t history.Trace) []cause {
	hop := t.Formerly
	if hop == nil || hop.Decision == nil || hop.Decision.By != history.ByFirewall || hasRule(f.siteOf(*hop).after, hop.Decision.Key, hop.Decision.Found) {
		return nil
	}
	return []cause{newCause(direct, "lost a rule of "+hop.Decision.Key, hop.Host, hop.Device, "let through on %s: before the fault, %s, and that is gone", hop.Host, hop.Text)}
}

func stillOpen(f *failure, t history.Trace) cause {
	var stops []string
	var last history.Hop
	overOVS := slices.ContainsFunc(t.Hops, func(hop history.Hop) bool { return len(hop.Lookups) > 0 })
	for _, hop := range t.Hops {
		if len(hop.Lookups) > 0 || hop.Decision != nil && (hop.Decision.By == history.ByBridge || hop.Decision.By == history.ByRoute) && !overOVS {
			stops, last = append(stops, hop.Host+" "+hop.Device), hop
		}
	}
	text := fmt.Sprintf("the %s still goes by %s", f.describe(t), strings.Join(slices.Compact(stops), ", "))
	if visits := f.visits(t, last.Host); len(visits) > 0 {
		v := visits[len(visits)-1]
		text += fmt.Sprintf(", at last by table %d: %s", v.Table, clip(v.rule()))
	}
	return newCause(direct, "open through "+last.Device, last.Host, last.Device, "%s", text)
}

// standalone names the bridges that fell back to switching by themselves before a moment.
func standalone(f *failure, at time.Duration) (list []cause) {
	byHost := map[string][]string{}
	for _, s := range f.examination.Switches {
		// The flow for that comes with a new ovs-vswitchd, and goes when the implementation writes its own.
		restarted := slices.ContainsFunc(f.Services, func(e history.ServiceEvent) bool {
			return e.Host == s.Host && restartsSwitch(e) && f.before.At < e.At && e.At <= at
		})
		fallenBack := slices.ContainsFunc(s.Flows, func(d history.DatedFlow) bool {
			return f.before.At < d.Installed && d.Installed <= at && strings.HasSuffix(d.Flow, "priority=0 actions=NORMAL")
		})
		if !s.Secure && (restarted || fallenBack) {
			byHost[s.Host] = append(byHost[s.Host], s.Bridge)
		}
	}
	for _, host := range f.after.Hosts {
		if bridges := byHost[host.ID]; bridges != nil {
			list = append(list, newCause(root, "standalone", host.ID, bridges[len(bridges)-1],
				"on %s, the fail mode of %s is standalone, not secure: when its flows were lost, OVS switched every packet like a plain bridge",
				host.ID, enumerate(bridges)))
		}
	}
	return list
}

// passingFlow tells of flows that were added to a bridge before a forbidden packet came, and deleted after it.
func passingFlow(f *failure, host string, at time.Duration, lead string) (list []cause) {
	edits := f.edits(host, f.before.At)
	for i, added := range slices.Backward(edits) {
		if !added.exact || added.at > at+slack/5 || strings.Contains(added.what, "deletes") || !strings.Contains(added.what, "adds") {
			continue
		}
		deleted := find(edits[i+1:], func(e *edit) bool { return e.bridge == added.bridge && strings.Contains(e.what, "deletes") })
		if deleted != nil && deleted.at >= at-slack/5 {
			return []cause{newCause(direct, "a passing flow on "+added.bridge, host, added.bridge,
				"%s on %s, %s while it had a flow that is gone now: OVS logged %q %s, and %q %s later", lead, host, added.bridge,
				added.what, f.when(added.at), deleted.what, cmp.Or((deleted.at-added.at).Round(time.Millisecond), time.Millisecond))}
		}
	}
	return nil
}
