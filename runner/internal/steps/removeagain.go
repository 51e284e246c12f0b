package steps

import (
	"cmp"
	"fmt"

	"github.com/reconverge/reconverge/topology"
)

// RemoveAgain delivers the removal of a workload that has gone once more, as a runtime may long afterwards.
type RemoveAgain struct {
	// Name is by default the workload that was removed last.
	Name string `yaml:"name,omitempty,shorthand"`
}

func (s RemoveAgain) about() About {
	return About{Text: "deliver the removal of " + cmp.Or(s.Name, "a workload") + " again", Bound: "workload"}
}

func (s RemoveAgain) run(l *Lab, _ []*topology.Host) error {
	gone := l.Runtime.LastRemoved(s.Name)
	if gone == nil {
		return fmt.Errorf("%s has not been removed", cmp.Or(s.Name, "a workload"))
	}
	l.Record.Acted()
	return l.Runtime.RemoveAgain(gone)
}

// FinishRemovals delivers the removals that RecreateWorkload has held back with Early, if there are any.
type FinishRemovals struct{}

func (FinishRemovals) about() About {
	return About{Text: "deliver the removals that were held back", Bound: "workload"}
}

func (FinishRemovals) run(l *Lab, _ []*topology.Host) error {
	l.Record.Acted()
	return l.Runtime.FinishRemovals()
}
