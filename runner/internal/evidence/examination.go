package evidence

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose"
	"github.com/reconverge/reconverge/runner/internal/diagnose/trace"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// Bounds on an examination, whatever the size of the lab.
const (
	maxTraced        = 4
	maxExamined      = 6
	maxDated         = 5000
	examinationLimit = 20 * time.Second
)

// examine asks the lab what a snapshot does not tell.
func (c *Collector) examine(h *history.History, finding judge.Finding, state *history.Snapshot, disturbed []string) (_ *history.Examination, cachedFlows []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), examinationLimit)
	defer cancel()
	lab := liveLab{ctx, c.driver, c.record.Now}
	tracer := trace.Tracer{Lab: lab, Endpoints: h.Endpoints, State: state}
	examination := history.Examination{Gateways: lab.gateways(h, state)}
	var hosts []string
	for _, failing := range failingProbes(h, finding) {
		traces := tracer.Follow(failing.Probe)
		if before := diagnose.Baseline(h); failing.opened < before.At && len(before.Hosts) > 0 {
			traces[len(traces)-1].Formerly = tracer.Formerly(before, failing.Probe)
		}
		for _, t := range traces {
			examination.Traces = append(examination.Traces, t)
			hosts = append(hosts, t.Hops[len(t.Hops)-1].Host, h.Endpoints[t.To].Node, h.Endpoints[t.From].Node)
		}
	}
	hosts = slices.Concat(distinct(disturbed, maxExamined/2), hosts, h.Steps[len(h.Steps)-1].Hosts)
	for _, host := range c.driver.Lab.Hosts() {
		hosts = append(hosts, host.ID)
	}
	hosts = distinct(hosts, maxExamined)
	for _, host := range state.Hosts {
		if !slices.Contains(hosts, host.ID) {
			continue
		}
		switches := lab.switches(host)
		cached, flushed := c.flushed[host.ID]
		if len(switches) > 0 && !flushed {
			cached = lab.cachedFlows(host.ID)
		}
		examination.Switches, cachedFlows = append(examination.Switches, switches...), append(cachedFlows, cached...)
	}
	var troubled []string
	for _, event := range slices.Backward(h.Services) {
		if event.What == history.Exited {
			troubled = append(troubled, event.Host)
		}
	}
	examination.Connections = lab.connections(h, finding, state, hosts)
	examination.Said = c.logs.of(append(hosts, distinct(troubled, maxExamined)...))
	return &examination, cachedFlows
}

// distinct returns the first few different names.
func distinct(names []string, most int) (first []string) {
	for _, name := range names {
		if name != "" && len(first) < most && !slices.Contains(first, name) {
			first = append(first, name)
		}
	}
	return first
}

// failingProbe is one of a path that has been probed since a time.
type failingProbe struct {
	trace.Probe
	opened time.Duration
}

// failingProbes picks a few that are as unlike as can be, and the simplest of their sort.
func failingProbes(h *history.History, finding judge.Finding) (probes []failingProbe) {
	if sightings := map[history.Invariant][]history.Sighting{history.Isolate: h.Leaks, history.NoLoop: h.Duplicates}[finding.Invariant]; len(sightings) > 0 {
		path, kind := h.Paths[sightings[0].Path], history.Denied
		if !traceable(h, sightings[0].Path) {
			return nil
		}
		if path.Kind == history.Broadcast && finding.Invariant == history.NoLoop {
			kind = history.Broadcast
		} else if path.Kind.Forbidden() {
			kind = path.Kind
		}
		return []failingProbe{{trace.Probe{From: path.From, To: sightings[0].Receiver, Kind: kind, Port: probe.Port}, path.Opened}}
	}
	rewritten := func(flaw history.Flaw) bool { return flaw.Damage == history.Rewritten }
	if finding.Invariant == history.Intact && !slices.ContainsFunc(h.Flaws, rewritten) || finding.Invariant == history.Isolate {
		return nil // a trace finds where a packet dies or gets another source, and these arrive
	}
	simplest := []history.Kind{history.UDP, history.ICMP, history.FullMTU, history.NewTCP, history.Flow, history.HeldTCP, history.Bulk}
	var paths []history.Path
	for _, index := range finding.Broken {
		if path := h.Paths[index]; path.Closed == 0 && path.Route == nil && traceable(h, index) && slices.Contains(simplest, path.Kind) {
			paths = append(paths, path)
		}
	}
	slices.SortStableFunc(paths, func(a, b history.Path) int {
		return cmp.Or(bit(recovered(a))-bit(recovered(b)), slices.Index(simplest, a.Kind)-slices.Index(simplest, b.Kind), sortOf(h, a)-sortOf(h, b))
	})
	seen := map[int]bool{}
	for _, path := range paths {
		s := sortOf(h, path)
		if seen[s] || len(probes) == maxTraced {
			continue
		}
		failing := trace.Probe{From: path.From, To: path.To, Kind: path.Kind, Port: probe.Port}
		if path.Kind == history.Flow {
			failing.Port = probe.FlowPort
		}
		seen[s], probes = true, append(probes, failingProbe{failing, path.Opened})
	}
	return probes
}

// traceable reports whether a tracer can follow a path: it knows only IPv4, in a tunnel too.
func traceable(h *history.History, path int) bool {
	p := h.Paths[path]
	tunnelled := h.Endpoints[p.From].Node != h.Endpoints[p.To].Node && strings.Contains(h.Hosts[0].Underlay, ":")
	return h.FamilyOf(path) == history.IPv4 && !tunnelled
}

func recovered(p history.Path) bool {
	return len(p.Spans) > 0 && p.Spans[len(p.Spans)-1].Fate != history.Lost
}

// sortOf numbers the sorts of path by how they lie to the target. Tracing them in that order gives a
// failure the same first cause, whichever node the seed has made the target.
func sortOf(h *history.History, p history.Path) (sort int) {
	from, to, target := h.Endpoints[p.From], h.Endpoints[p.To], h.Lab.Conditions.Target
	for _, later := range []bool{from.Host, to.Host, from.Node != target, to.Node != target, from.Node != to.Node} {
		sort = sort<<1 | bit(later)
	}
	return sort
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
