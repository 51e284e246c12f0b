package page

import "github.com/reconverge/reconverge/reports/history"

const lanePoints = 600

// pathLane is a group of paths on the timeline.
type pathLane struct {
	Name   string  `json:"name"`
	Paths  int     `json:"paths"`
	Series []point `json:"series"`
}

// pathLanes groups the paths by how they touch the scenario's target.
func pathLanes(states *pathStates) []pathLane {
	h, target := states.h, states.h.Lab.Conditions.Target
	names := []string{
		"into " + target, "out of " + target, "within " + target,
		"between other nodes", "within other nodes", "must stay down", "broadcasts heard twice",
	}
	laneOf := func(path int) int {
		p := &h.Paths[path]
		switch from, to := h.Endpoints[p.From].Node, h.Endpoints[p.To].Node; {
		case p.Kind == history.Broadcast:
			return 6
		case states.forbidden[path]:
			return 5
		case from == target && to == target:
			return 2
		case to == target:
			return 0
		case from == target:
			return 1
		case from != to:
			return 3
		}
		return 4
	}
	counts, intervals := make([]int, len(names)), make([][]interval, len(names))
	for path := range h.Paths {
		lane := laneOf(path)
		counts[lane] += min(1, len(h.Paths[path].Spans))
		intervals[lane] = append(intervals[lane], states.intervals(path)...)
	}
	for _, seen := range states.sightings() {
		lane, kind := laneOf(seen.path), states.kindOf[seen.path]
		intervals[lane] = append(intervals[lane], interval{period{seen.from, seen.from + h.Lab.Period}, leaked, kind})
	}
	lanes := []pathLane{}
	for i, name := range names {
		if len(intervals[i]) > 0 {
			lanes = append(lanes, pathLane{text(name), counts[i], series(intervals[i], lanePoints)})
		}
	}
	return lanes
}
