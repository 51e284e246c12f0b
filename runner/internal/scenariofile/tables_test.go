package scenariofile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/runner/internal/manual"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

func TestTheTablesOfStepsAreCurrent(t *testing.T) {
	rows := map[string][]string{}
	for _, entry := range steps.Vocabulary() {
		var keys []string
		for _, f := range fieldsOf(reflect.ValueOf(entry.Zero)) {
			key := "`" + f.key + "`"
			if f.required {
				key = "**" + key + "**"
			}
			if f.shorthand {
				key += "†"
			}
			keys = append(keys, key)
		}
		rows[entry.Section] = append(rows[entry.Section], fmt.Sprintf("| `%s` | %s | %s |", entry.Word, strings.Join(keys, ", "), entry.Does))
	}
	manual.KeepTables(t, referencePage, *update, rows)
}

func TestTheTableOfReachIsCurrent(t *testing.T) {
	words := map[model.Reach][]string{}
	for _, entry := range steps.Vocabulary() {
		switch entry.Zero.(type) {
		case steps.Heal, steps.Together, steps.Repeat: // they have the reach of others
		default:
			if about := steps.Describe(entry.Zero); !about.Check {
				words[about.Reach] = append(words[about.Reach], "`"+entry.Word+"`")
			}
		}
	}
	of := func(reach model.Reach) string { return strings.Join(words[reach], ", ") }
	manual.KeepTables(t, "../../../docs/verdicts.md", *update, map[string][]string{
		"reach": {
			"| A fault of a node: " + of(model.OfHost) + " | the paths that end on that node |",
			"| A fault of its underlay: " + of(model.OfUnderlay) + " | those of them that leave the node |",
			"| Either, on one of the manifest's [gateways](offers.md#gateways); or a fault of the external network | the paths to and from the outside |",
			"| Either, on any other host that is no node, and that the baseline's probes crossed | the paths between nodes |",
			"| A fault of the control plane: those of the first row on a host that is no node, those of the second on the management network, " +
				of(model.OfControl) + " | nothing that worked before, but for what other steps disturbed while it was active |",
			"| " + of(model.Nothing) + " | only the paths that they add, remove or change |",
			"| `heal`, `together`, `repeat` | what the faults that they end, or consist of, may |",
		},
	})
}
