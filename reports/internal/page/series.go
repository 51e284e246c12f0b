package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// kinds gives each kind of path its bit in a point.
var kinds = []history.Kind{
	history.UDP, history.ICMP, history.NewTCP, history.HeldTCP, history.FullMTU, history.Flow, history.Denied, history.Broadcast,
	history.Bulk, history.Fragmented, history.DeniedTCP, history.DeniedICMP, history.Underlay, history.Management,
}

// A point holds until the next one. It is an array because a page has very many.
type point [pointFields]int

const (
	atMS = iota
	// expected counts the paths that are probed and should be up.
	expected
	// down counts those that are between two lost probes.
	down
	// unsure counts those whose last probe was lost and whose next one, if any, arrived.
	unsure
	forbidden
	leaked
	// wrongKinds has the bits of the kinds that are down, unsure or leaked.
	wrongKinds
	pointFields
)

// pathStates turns paths into counts over time.
type pathStates struct {
	h   *history.History
	end time.Duration
	// forbidden marks the paths that no check ever wanted up, such as those between tenants.
	forbidden []bool
	// sightings holds, by path, when a packet arrived that should not have.
	sightings map[int][]time.Duration
}

func newPathStates(h *history.History) *pathStates {
	s := &pathStates{h: h, end: endOf(h), forbidden: make([]bool, len(h.Paths))}
	s.sightings = map[int][]time.Duration{}
	for _, seen := range slices.Concat(h.Leaks, h.Duplicates) {
		s.sightings[seen.Path] = append(s.sightings[seen.Path], seen.At)
	}
	wanted := make([]bool, len(h.Paths))
	for _, c := range h.Checks {
		excused := make([]bool, len(h.Paths))
		for _, p := range c.Down {
			s.forbidden[p], excused[p] = true, true
		}
		for _, p := range c.Ignored {
			excused[p] = true
		}
		for p := range h.Paths {
			wanted[p] = wanted[p] || c.Invariant == history.Converge && !excused[p] && h.Paths[p].OpenAt(c.End)
		}
	}
	for p := range wanted {
		s.forbidden[p] = s.forbidden[p] && !wanted[p] || h.Paths[p].Kind.Forbidden()
	}
	return s
}

// endOf is the last moment that a history speaks of.
func endOf(h *history.History) (end time.Duration) {
	if h.End != nil {
		end = h.End.At
	}
	for _, s := range h.Steps {
		end = max(end, s.Start, s.End)
	}
	for _, e := range h.Services {
		end = max(end, e.At)
	}
	for _, p := range h.Paths {
		if n := len(p.Spans); n > 0 {
			end = max(end, p.Spans[n-1].Last)
		}
	}
	return max(end, time.Millisecond)
}

type interval struct {
	from, to    time.Duration
	field, kind int
}

func (s *pathStates) intervals(paths []int) []interval {
	var list []interval
	for _, i := range paths {
		p := &s.h.Paths[i]
		for _, at := range s.sightings[i] {
			list = append(list, interval{at, at + s.h.Lab.Period, leaked, slices.Index(kinds, p.Kind)})
		}
		// No check asks that a broadcast arrives, only that it does not arrive twice.
		if len(p.Spans) == 0 || p.Kind == history.Broadcast {
			continue
		}
		closed := cmp.Or(p.Closed, s.end+time.Millisecond)
		add := func(from, to time.Duration, field int) {
			if to = min(to, closed); to > from {
				list = append(list, interval{from, to, field, slices.Index(kinds, p.Kind)})
			}
		}
		if s.forbidden[i] {
			add(p.Spans[0].First, closed, forbidden)
		} else {
			add(p.Spans[0].First, closed, expected)
		}
		for j, span := range p.Spans {
			next := closed
			if j+1 < len(p.Spans) {
				next = p.Spans[j+1].First
			}
			sure := min(next, span.Last+max(s.h.Lab.Period, time.Millisecond))
			switch {
			case span.Fate == history.Sent:
			case s.forbidden[i] && span.Fate != history.Lost:
				add(span.First, sure, leaked)
			case !s.forbidden[i] && span.Fate != history.Delivered:
				add(span.First, sure, down)
				add(sure, next, unsure)
			}
		}
	}
	return list
}

// series returns about limit points at most. It coarsens time until they fit, and then gives each
// slice of time its worst state, so that a short outage may grow but never vanishes.
func (s *pathStates) series(paths []int, limit int) []point {
	points := sweep(s.intervals(paths))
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
	wrong := make([]int, len(kinds))
	for n, e := range edges {
		now[atMS] = e.at
		now[e.field] += e.delta
		if e.field != expected && e.field != forbidden && e.kind >= 0 {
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
			for _, field := range []int{expected, down, unsure, forbidden, leaked} {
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
