package traffic

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// maxPressed bounds the full-mtu paths that are probed every period, and so their share of the budget.
const maxPressed = 5

// Load opens the costly kinds that are missing, on a sample of the pairs of workloads. Fragments go into and out of every
// workload, and within every node. A transfer goes into and out of every node, and within the target.
func (t *Traffic) Load() {
	t.mu.Lock()
	defer t.mu.Unlock()
	target := t.config.Conditions.Target
	t.openCover(history.Bulk, func(p path) []end {
		if p.from.Node == p.to.Node && p.from.Node != target {
			return nil
		}
		return ends(p, p.from.Node, p.to.Node)
	})
	if !declares(t.config.Impl, noFragments) {
		t.openCover(history.Fragmented, func(p path) []end {
			switch {
			case t.Offers.mayStop(history.Fragmented, p):
				return nil
			case p.from.Node == p.to.Node:
				return ends(p, p.from.Node, p.to.Node)
			}
			return ends(p, p.from.Name, p.to.Name)
		})
	}
	t.openFloods()
}

// end is one way in which a path meets a node or a workload.
type end struct {
	name           string
	inbound, local bool
}

func ends(p path, from, to string) []end {
	local := p.from.Node == p.to.Node
	return []end{{from, false, local}, {to, true, local}}
}

// openCover opens few paths of a kind, so that each end that a pair of workloads has is on one in each family.
func (t *Traffic) openCover(kind history.Kind, endsOf func(path) []end) {
	covered := map[history.Family]map[end]bool{history.IPv4: {}, history.IPv6: {}}
	take := func(p path) {
		for _, e := range endsOf(p) {
			covered[p.from.Family()][e] = true
		}
	}
	for _, p := range t.paths {
		if p.kind == kind {
			take(p)
		}
	}
	for _, least := range []int{2, 1} {
		for _, p := range slices.Backward(t.paths) {
			if p.kind == history.UDP && !p.from.Host && !p.to.Host && len(slices.DeleteFunc(endsOf(p), func(e end) bool { return covered[p.from.Family()][e] })) >= least {
				take(p)
				t.paths = append(t.paths, t.open(p.from, p.to, kind))
			}
		}
	}
}

// Hurry has some paths probed out of turn and, in a check's last round, the rest as fast as the budget allows.
func (t *Traffic) Hurry(paths []int, lastRound bool) {
	t.prober.Hurry(paths)
	t.prober.Rush(lastRound)
}

// Press spends more of the budget on full-mtu paths that a check requires: on the doubted, and on one
// into a disturbed node and one out of it.
func (t *Traffic) Press(c history.Check, doubted []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	disturbed, pressed := t.model.Disturbed(), slices.Clone(doubted)
	for _, node := range []func(path) string{func(p path) string { return p.to.Node }, func(p path) string { return p.from.Node }} {
		for _, p := range slices.Backward(t.paths) {
			if p.kind == history.FullMTU && !p.from.Host && !p.to.Host && p.from.Node != p.to.Node && slices.Contains(disturbed, node(p)) && requires(c, p) {
				pressed = append(pressed, p.index)
				break
			}
		}
	}
	pressed = pressed[:min(len(pressed), maxPressed)]
	slices.Sort(pressed)
	t.prober.Press(slices.Compact(pressed))
}

// Relax says whether all paths are back. Unless a budget is to be judged, none then needs a close watch.
func (t *Traffic) Relax(back bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prober.Relax(back && len(t.focus.budgets) == 0)
}

// Ease ends Hurry, Press and Relax.
func (t *Traffic) Ease() {
	t.prober.Press(nil)
	t.prober.Relax(false)
	t.prober.Rush(false)
}

func requires(c history.Check, p path) bool {
	_, ignored := slices.BinarySearch(c.Ignored, p.index)
	_, down := slices.BinarySearch(c.Down, p.index)
	return !ignored && !down
}
