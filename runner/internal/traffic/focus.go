package traffic

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// maxWatched bounds the paths that are probed every period, and so their share of the budget.
const maxWatched = 18

// Budget is a check of hitless that is to come.
type Budget struct {
	Longest time.Duration
	Paths   model.Selection
	// Held is set if it names the kind tcp-held.
	Held bool
}

// Spacing is the time between two probes that resolves a budget.
func Spacing(budget time.Duration) time.Duration {
	return min(max((budget/3).Truncate(probe.Period), probe.Period), 10*probe.Period)
}

// focus is which paths get more than their turn.
type focus struct {
	// on is not set until something is timed, so that the whole budget goes to getting round.
	on      bool
	budgets []Budget
	// moving is the workload that last migrated, or nil.
	moving *fixtures.Workload
	// watched are probed every period, and sampled every so often.
	watched, sampled []int
	every            time.Duration
}

// Resolve has each kind probed often enough for the budgets, on a sample of their paths. It begins with
// the next Focus.
func (t *Traffic) Resolve(budgets []Budget) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.focus.budgets = budgets
}

// Focus watches the paths through the disturbed hosts closely. It returns when each has had a probe,
// so that the start of an outage is measured as finely as its end.
func (t *Traffic) Focus() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Offers.renew()
	if t.focus.on = true; t.refocus() {
		time.Sleep(2 * probe.Period)
	}
}

// Unfocus leaves all paths to the rotation.
func (t *Traffic) Unfocus() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.focus.on = false
	t.refocus()
}

// refocus reports whether the choice has changed.
func (t *Traffic) refocus() bool {
	f, old := &t.focus, t.focus
	f.watched, f.sampled, f.every = nil, nil, Spacing(time.Hour)
	if f.on {
		disturbed := map[string]bool{}
		for _, host := range t.model.Disturbed() {
			disturbed[host] = true
		}
		if f.watched = cover(t.movingLast(), func(node string) bool { return disturbed[node] }); len(f.watched) == 0 {
			// The fault is on no node with workloads, so any node may feel it.
			f.watched = cover(t.paths, func(string) bool { return true })
		}
		f.watched = append(f.watched, t.Offers.watched(disturbed)...)
		for _, budget := range f.budgets {
			f.every = min(f.every, Spacing(budget.Longest))
			f.sampled = append(f.sampled, sampleKinds(t.paths, budget, disturbed, slices.Concat(f.watched, f.sampled))...)
			f.sampled = append(f.sampled, sampleKinds(t.Offers.paths(), budget, disturbed, slices.Concat(f.watched, f.sampled))...)
		}
	}
	t.prober.Focus(f.watched, f.sampled, f.every)
	return !slices.Equal(f.watched, old.watched) || !slices.Equal(f.sampled, old.sampled)
}

// cover picks few one-way paths that together go into and out of every endpoint on the focused nodes, to and
// from every other node, and within each of them; and the same between nodes for denied probes. The newest paths come first.
// Each family has the paths between nodes, and they share those of the endpoints.
func cover(paths []path, focused func(node string) bool) (chosen []int) {
	type trait struct {
		endpoint        string
		family          history.Family
		from, to        string
		inbound, denied bool
	}
	covered := map[trait]bool{}
	// Paths that cover an endpoint and a pair of nodes at once are the most for the money.
	for _, least := range []int{2, 1} {
		for _, p := range slices.Backward(paths) {
			from, to, denied := p.from.Node, p.to.Node, p.kind == history.Denied
			if p.kind != history.UDP && !denied || !focused(from) && !focused(to) || len(chosen) == maxWatched {
				continue
			}
			traits := []trait{{from: from, to: to, denied: denied, family: p.from.Family()}}
			if focused(from) && from != to && !denied {
				traits = append(traits, trait{endpoint: p.from.Name})
			}
			if focused(to) && from != to && !denied {
				traits = append(traits, trait{endpoint: p.to.Name, inbound: true})
			}
			traits = slices.DeleteFunc(traits, func(t trait) bool { return covered[t] })
			if len(traits) >= least {
				chosen = append(chosen, p.index)
				for _, t := range traits {
					covered[t] = true
				}
			}
		}
	}
	return chosen
}

// sampleKinds picks, of each kind that a budget is about, a path into a disturbed node, one out of it and
// one within it. If the budget has none through those, others stand in. The oldest paths come first,
// because a new one has nothing to lose. A second family gets one path of each kind, between nodes if it has any.
func sampleKinds(paths []path, budget Budget, disturbed map[string]bool, watched []int) (chosen []int) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(p path) bool {
		return !p.kind.Arrives() || p.kind.OnDemand() || p.kind == history.HeldTCP && !budget.Held || !budget.Paths(p.modelled())
	})
	through := func(p path) bool { return disturbed[p.from.Node] || disturbed[p.to.Node] }
	if slices.ContainsFunc(paths, through) {
		paths = slices.DeleteFunc(paths, func(p path) bool { return !through(p) })
	}
	type trait struct {
		kind           history.Kind
		crosses, leads bool
		second         bool
	}
	dual := slices.ContainsFunc(paths, func(p path) bool { return p.from.Family() == history.IPv4 })
	second := func(p path) bool { return dual && p.from.Family() == history.IPv6 }
	if slices.ContainsFunc(paths, func(p path) bool { return second(p) && p.from.Node != p.to.Node }) {
		paths = slices.DeleteFunc(paths, func(p path) bool { return second(p) && p.from.Node == p.to.Node })
	}
	traitOf := func(p path) trait {
		from, to := p.from.Node, p.to.Node
		switch {
		case second(p):
			return trait{kind: p.kind, second: true}
		case disturbed[from] == disturbed[to]:
			return trait{kind: p.kind, crosses: from != to, leads: from < to}
		}
		return trait{kind: p.kind, crosses: true, leads: disturbed[from]}
	}
	covered := map[trait]bool{}
	for _, p := range paths {
		if slices.Contains(watched, p.index) {
			covered[traitOf(p)] = true
		}
	}
	for _, p := range paths {
		if t := traitOf(p); !covered[t] {
			covered[t], chosen = true, append(chosen, p.index)
		}
	}
	return chosen
}
