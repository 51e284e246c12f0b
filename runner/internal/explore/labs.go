package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

// lab makes conditions in which the first node is the target.
func lab(tenants int, layout ...int) plan.Size {
	return plan.Size{Layout: layout, Tenants: tenants, Target: selector.NodeID(1)}
}

func smallestLab() plan.Size { return lab(1, 1, 1) }

// richLab has two tenants, and a node with only one of them.
func richLab() plan.Size { return lab(2, 2, 2, 1) }

// cheapLabs lists conditions that have hidden real bugs, the cheapest to run first.
func cheapLabs() []plan.Size {
	lastHit := lab(1, 2, 2, 2)
	lastHit.Target = selector.NodeID(3)
	return []plan.Size{
		lab(1, 1, 1, 1), lab(1, 0, 1, 1), lab(1, 2, 2), lab(1, 3, 1, 0), lastHit, lab(2, 2, 2, 2), lab(1, 4, 2, 2), lab(1, 1, 1, 1, 1, 1),
	}
}

func (s *Space) randomLab(random *rand.Rand) plan.Size {
	size := plan.Size{Tenants: pick(random, 1, 1, 2), NamedByIP: random.IntN(8) == 0}
	for range pick(random, 2, 3, 3, 3, 4) {
		size.Layout = append(size.Layout, pick(random, 0, 1, 1, 1, 2, 2, 3))
	}
	size = s.fit(size)
	size.Target = selector.NodeID(1 + random.IntN(len(size.Layout)))
	return size
}

// fit makes conditions keep to what the user has fixed, and to what the manifest supports.
func (s *Space) fit(size plan.Size) plan.Size {
	layout := make([]int, cmp.Or(s.fixed.Nodes, len(size.Layout)))
	for i := range layout {
		layout[i] = cmp.Or(s.fixed.Workloads, size.Layout[i%len(size.Layout)])
	}
	size.Layout = layout
	if size.Tenants < 2 || s.impl.Lacks("tenants") != "" || slices.Max(layout) < 2 {
		size.Tenants = 0
	}
	if !slices.ContainsFunc(newSketch(size).nodes, func(n *node) bool { return n.id == size.Target }) {
		size.Target = selector.NodeID(1)
	}
	return size
}

type smallerLab struct {
	idea string
	size plan.Size
}

func (s *Space) smallerLabs(size plan.Size) []smallerLab {
	edited := func(idea string, edit func(*plan.Size)) smallerLab {
		other := size
		other.Layout = slices.Clone(size.Layout)
		edit(&other)
		return smallerLab{idea, s.fit(other)}
	}
	atMost := func(most int) func(*plan.Size) {
		return func(size *plan.Size) {
			for i, count := range size.Layout {
				size.Layout[i] = min(count, most)
			}
		}
	}
	return []smallerLab{
		edited("one workload", atMost(1)),
		edited("one tenant", func(size *plan.Size) { size.Tenants = 0 }),
		edited("two nodes", func(size *plan.Size) { size.Layout = size.Layout[:2] }),
		edited("three nodes", func(size *plan.Size) { size.Layout = size.Layout[:min(3, len(size.Layout))] }),
		edited("two workloads", atMost(2)),
		edited("named as usual", func(size *plan.Size) { size.NamedByIP = false }),
	}
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func shuffled[T any](random *rand.Rand, list []T) []T {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}
