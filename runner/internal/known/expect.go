package known

import (
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Expected is a failure that an entry says will come.
type Expected struct {
	Invariant history.Invariant
	Waiver    string
}

// Expects lists how a plan is sure to fail, given the words of its steps. An entry that fits any plan of a
// search says too little for that, and so does one that names no step.
func (l *List) Expects(scenario, impl string, steps []string) (all []Expected) {
	components := l.facts(&reports.Run{Impl: impl}).components
	for e := range l.about(scenario, impl) {
		sure := !e.Skip && !e.occasional() && !e.expired && e.otherVersion(components) == "" && !e.coversScenario("explore/")
		if sure && slices.ContainsFunc(e.Step, func(word string) bool { return slices.Contains(steps, word) }) {
			all = append(all, Expected{e.Invariant, e.waiver()})
		}
	}
	return all
}
