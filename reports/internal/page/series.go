package page

import "slices"

// kindBits is how many kinds a point can tell apart, since a script's numbers have 53 bits.
const kindBits = 53

// A point holds until the next one. It is an array because a page has very many.
type point [pointFields]int

const (
	atMS = iota
	// expected counts the paths that are probed and should be up.
	expected
	// down counts those that are between two lost probes, with no excuse.
	down
	// unsure counts those that are next to only one lost probe, with no excuse.
	unsure
	// excused counts those that would be down or unsure but for an excuse.
	excused
	forbidden
	leaked
	// wrongKinds has the bits of the kinds that are down, unsure, excused or leaked.
	wrongKinds
	pointFields
)

// series returns about limit points at most. It coarsens time until they fit, and then gives each
// slice of time its worst state, so that a short outage may grow but never vanishes.
func series(list []interval, limit int) []point {
	points := sweep(list)
	fine := points
	for step := 2; len(points) > limit; step *= 2 {
		points = coarsen(fine, step)
	}
	return points
}

func sweep(list []interval) []point {
	type edge struct{ at, delta, field, kind int }
	edges := make([]edge, 0, 2*len(list))
	for _, i := range list {
		from := int(i.from.Milliseconds())
		edges = append(edges, edge{from, 1, i.field, i.kind}, edge{max(from+1, int(i.to.Milliseconds())), -1, i.field, i.kind})
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.at - b.at })
	points := []point{}
	var now point
	var wrong [kindBits]int
	for n, e := range edges {
		now[atMS] = e.at
		now[e.field] += e.delta
		if e.field != expected && e.field != forbidden && e.kind < kindBits {
			wrong[e.kind] += e.delta
			now[wrongKinds] = now[wrongKinds]&^(1<<e.kind) | min(wrong[e.kind], 1)<<e.kind
		}
		if n+1 == len(edges) || edges[n+1].at != e.at {
			points = extend(points, now)
		}
	}
	return points
}

func coarsen(fine []point, step int) []point {
	var points []point
	var state point
	for i := 0; i < len(fine); {
		start := fine[i][atMS] / step * step
		var worst point
		if fine[i][atMS] > start {
			worst = state
		}
		for ; i < len(fine) && fine[i][atMS] < start+step; i++ {
			state = fine[i]
			for _, field := range []int{expected, down, unsure, excused, forbidden, leaked} {
				worst[field] = max(worst[field], state[field])
			}
			worst[wrongKinds] |= state[wrongKinds]
		}
		worst[atMS], state[atMS] = start, start+step
		points = extend(points, worst)
		if i == len(fine) || fine[i][atMS] >= start+2*step {
			points = extend(points, state)
		}
	}
	return points
}

// extend appends p unless it says nothing new.
func extend(points []point, p point) []point {
	if n := len(points); n > 0 && slices.Equal(points[n-1][expected:], p[expected:]) {
		return points
	}
	return append(points, p)
}
