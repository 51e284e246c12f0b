package steps

import (
	"fmt"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
)

// followKeepers deals with the workloads that have ended with a service of their node, as the manifest says
// that they do. Their paths end. Once the service is meant to run they must come back, on the clock of its start.
func (l *Lab) followKeepers() error {
	nodes := l.Driver.Group(fixtures.NodeGroup)
	return blame.AtOnce(len(nodes), func(i int) error {
		keeper, ended := l.Driver.Keeper(nodes[i]), l.Runtime.Outlived(nodes[i], l.Driver)
		if len(ended) == 0 {
			return nil
		}
		l.keeperEnded.Do(func() {
			l.Record.Add(history.Event{Uncovered: fmt.Sprintf(
				"the paths of workloads while their %s was away, because the manifest declares that they end with it", keeper.Config().Name,
			)})
		})
		for _, w := range ended {
			if err := w.Vacate(); err != nil {
				return err
			}
		}
		if !keeper.Wanted() {
			return nil
		}
		return l.Runtime.Regain(ended, l.Driver)
	})
}
