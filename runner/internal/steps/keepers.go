package steps

import (
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/topology"
)

// followKeepers deals with the workloads that have ended with a service of their node, as the manifest says
// that they do. Their paths end. Once all such services are meant to run they must come back, on the clock of that start.
func (l *Lab) followKeepers() error {
	nodes := l.Driver.Group(fixtures.NodeGroup)
	return blame.AtOnce(len(nodes), func(i int) error {
		ended := l.Runtime.Outlived(nodes[i], l.Driver)
		if len(ended) == 0 {
			return nil
		}
		l.keeperEnded.Do(func() {
			l.Record.Add(history.Event{Uncovered: "the paths of workloads while a service was away that the manifest declares them to end with"})
		})
		for _, w := range ended {
			if err := w.Vacate(); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(l.Driver.Keepers(nodes[i]), func(s *topology.Service) bool { return !s.Wanted() }) {
			return nil
		}
		return l.Runtime.Regain(ended, l.Driver)
	})
}
