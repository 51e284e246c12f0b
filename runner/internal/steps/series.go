package steps

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

func init() { explores(seriesMoves) }

// seriesMoves are those that find what piles up, and what runs out.
func seriesMoves(*fixtures.Implementation) []*Move {
	// again does the same work past the usual limits of three and five tries, and compares what each time leaves.
	again := func(work func(on selector.Hosts, nth int) []Step) func(Scene) []Step {
		return func(at Scene) (list []Step) {
			for nth := range at.Count {
				list = slices.Concat(list, work(at.On, nth), []Step{Converge{}, NoLeak{}})
			}
			return list
		}
	}
	moves := []*Move{
		{Name: "agent-restarts", Aims: oneNode, Steps: again(func(on selector.Hosts, _ int) []Step { return []Step{Restart{On: on}} })},
		{Name: "ovs-restarts", Aims: oneNode, Steps: again(func(on selector.Hosts, _ int) []Step { return []Step{RestartOVS{On: on}} })},
		{Name: "control-restarts", Wants: anAgent, Steps: again(func(selector.Hosts, int) []Step { return []Step{Restart{Service: updates}} })},
		{Name: "passing-workloads", Aims: oneNode, Change: Sketch.Inhabited, Steps: again(func(on selector.Hosts, nth int) []Step {
			name := fmt.Sprint("passing-", nth+1)
			return []Step{AddWorkload{On: on, Name: name}, RemoveWorkload{On: on, Name: name}}
		})},
		{Name: "passing-nodes", Steps: again(func(selector.Hosts, int) []Step {
			return []Step{AddNode{Workloads: 1}, Converge{}, RemoveNode{On: selector.Newest}}
		})},
	}
	for _, k := range moves {
		k.Counts, k.Traits = []int{4, 6}, Alone|Compares
	}
	return append(moves,
		&Move{Name: "outlast", Aims: oneNode, Traits: Alone | Slow, Steps: func(at Scene) []Step {
			return []Step{Restart{On: at.On}, Converge{}, Outlast{AtMost: UsualTimeout}}
		}},
		&Move{Name: "stay-idle", Traits: Alone | Slow, Steps: always(Outlast{Idle: true, AtMost: UsualTimeout})},
	)
}

// updates is the service from which agents hear of changes.
const updates selector.Role = "bus|store|controller"
