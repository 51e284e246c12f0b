package failures

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

// The words for an end of a path, beside a scenario's target, peer and others.
const (
	// Faulted is on a node that a step has aimed at since the paths were last checked.
	Faulted = "faulted"
	// New has been made since then.
	New = "new"
)

// window is the steps from the last check of the paths up to a failure.
type window struct {
	since   time.Duration
	faulted []string
}

// windowOf is that of a failure that began at one step, and was found at another.
func windowOf(h *history.History, began, found int) (w window) {
	checked := -1
	for _, c := range h.Checks {
		if c.Invariant == history.Converge && c.Step < max(began, 1) {
			checked, w.since = c.Step, c.End
		}
	}
	for _, step := range h.Steps[min(checked, found)+1 : found+1] {
		if step.Acted > 0 {
			w.faulted = append(w.faulted, step.Hosts...)
		}
	}
	return w
}

// classify sums up the paths that a finding is about by how they lie.
func (w window) classify(h *history.History, f judge.Finding) (list []reports.BrokenPaths) {
	var paths []history.Path
	broken := f.Broken
	if f.Invariant == history.Hitless {
		broken = outageOf(h, f, stepOf(h, f)).paths
	}
	for _, s := range sightings(h, f) {
		paths, broken = append(paths, history.Path{From: h.Paths[s.Path].From, To: s.Receiver, Kind: h.Paths[s.Path].Kind}), nil
	}
	for _, index := range broken {
		// A check that began past its bound counts those that it never came to try.
		if p := h.Paths[index]; !p.Kind.OnDemand() || len(p.Spans) > 0 {
			paths = append(paths, p)
		}
	}
	words, alike := w.words(h), map[string]reports.BrokenPaths{}
	for _, p := range paths {
		group := reports.BrokenPaths{From: words[p.From], To: words[p.To], Class: class(h.Endpoints[p.From], h.Endpoints[p.To])}
		if p.Route != nil { // a service is where its backends are
			for _, receiver := range p.Route.Receivers {
				group.To = slices.Concat(group.To, slices.DeleteFunc(slices.Clone(words[receiver]), func(word string) bool { return slices.Contains(group.To, word) }))
			}
			group.Class = string(p.Offer())
		}
		key := fmt.Sprint(group)
		if group.Kinds = alike[key].Kinds; !slices.Contains(group.Kinds, p.Kind) {
			group.Kinds = append(group.Kinds, p.Kind)
			slices.Sort(group.Kinds)
		}
		alike[key] = group
	}
	for _, key := range slices.Sorted(maps.Keys(alike)) {
		list = append(list, alike[key])
	}
	return list
}

// words lists, for each endpoint, the words that stand for it.
func (w window) words(h *history.History) [][]string {
	old, oldNodes := map[int]bool{}, map[string]bool{}
	for i := range h.Paths {
		if p := &h.Paths[i]; p.Opened <= w.since {
			old[p.From], old[p.To] = true, true
			oldNodes[h.Endpoints[p.From].Node], oldNodes[h.Endpoints[p.To].Node] = true, true
		}
	}
	scope := selector.Scope{Target: h.Lab.Conditions.Target, Nodes: h.Lab.Conditions.Nodes}
	all := make([][]string, len(h.Endpoints))
	for i, e := range h.Endpoints {
		for _, term := range selector.Terms(selector.Target + "," + selector.Peer + "," + selector.Others) {
			if !e.Outside && !e.Service && scope.Pick(term, []selector.Host{{ID: e.Node, Group: term.Group}}) != nil {
				all[i] = append(all[i], string(term.Word))
			}
		}
		if slices.Contains(w.faulted, e.Node) {
			all[i] = append(all[i], Faulted)
		}
		if !old[i] && (!e.Host || !oldNodes[e.Node]) { // a node's own reach has endpoints of its own in each check
			all[i] = append(all[i], New)
		}
	}
	return all
}

func class(from, to history.Endpoint) string {
	switch {
	case from.Host || to.Host:
		return "host"
	case from.Node != to.Node:
		return "cross"
	}
	return "local"
}
