package page

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

const lanePoints = 600

// pathLane is a group of paths on the timeline.
type pathLane struct {
	Name   string  `json:"name"`
	Paths  int     `json:"paths"`
	Series []point `json:"series"`
}

// pathLanes groups the paths by their offer, or else by how they touch the scenario's target.
func pathLanes(states *pathStates) []pathLane {
	h, target := states.h, states.h.Lab.Conditions.Target
	const barred, echoed = "must stay down", "broadcasts heard twice"
	names := []string{"into " + target, "out of " + target, "within " + target, "between other nodes", "within other nodes"}
	laneOf := func(path int) string {
		p := &h.Paths[path]
		switch from, to := h.Endpoints[p.From].Node, h.Endpoints[p.To].Node; {
		case p.Kind == history.Broadcast:
			return echoed
		case states.forbidden[path]:
			return barred
		case p.Route != nil:
			return offerName(p.Offer())
		case from == target && to == target:
			return names[2]
		case to == target:
			return names[0]
		case from == target:
			return names[1]
		case from != to:
			return names[3]
		}
		return names[4]
	}
	counts, intervals := map[string]int{}, map[string][]interval{}
	for path := range h.Paths {
		lane := laneOf(path)
		if lane != barred && lane != echoed && !slices.Contains(names, lane) {
			names = append(names, lane)
		}
		counts[lane] += min(1, len(h.Paths[path].Spans))
		intervals[lane] = append(intervals[lane], states.intervals(path)...)
	}
	for _, seen := range states.sightings() {
		lane, field := laneOf(seen.path), leaked
		if seen.excused {
			field = excused
		}
		intervals[lane] = append(intervals[lane], interval{period{seen.from, seen.from + h.Lab.Period}, field, states.kindOf[seen.path]})
	}
	lanes := []pathLane{}
	for _, name := range append(names, barred, echoed) {
		if len(intervals[name]) > 0 {
			lanes = append(lanes, pathLane{text(name), counts[name], series(intervals[name], lanePoints)})
		}
	}
	return lanes
}
