package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/scenariofile"
)

// listing is the output of list --json.
type listing struct {
	Scenarios       []listedScenario   `json:"scenarios"`
	Implementations []fixtures.Builtin `json:"implementations"`
}

type listedScenario struct {
	ID        string   `json:"id"`
	Guarantee string   `json:"guarantee"`
	Report    string   `json:"report,omitempty"`
	Labels    []string `json:"labels,omitempty"`
}

func listCommand(builtin []pool.Scenario) *cobra.Command {
	var asJSON, asYAML bool
	var labelFilter string
	cmd := &cobra.Command{
		Use:   "list [SCENARIO|GLOB|FILE.yaml ...]",
		Short: "List the scenarios, the built-in implementations and their defects",
		RunE: func(cmd *cobra.Command, args []string) error {
			scenarios, err := selectScenarios(builtin, args)
			if err == nil {
				scenarios, err = filterByLabel(scenarios, labelFilter, builtin...)
			}
			if err != nil {
				return err
			}
			if asYAML {
				return printAsFile(cmd.OutOrStdout(), scenarios)
			}
			list := listing{Implementations: fixtures.Builtins()}
			for _, s := range scenarios {
				list.Scenarios = append(list.Scenarios, listedScenario{ID: s.ID, Guarantee: s.Guarantee, Report: s.Report, Labels: s.Labels})
			}
			if !asJSON {
				return list.print(cmd.OutOrStdout())
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(list)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asYAML, "yaml", false, "print one scenario as a scenario file")
	cmd.MarkFlagsMutuallyExclusive("json", "yaml")
	cmd.Flags().StringVar(&labelFilter, "label-filter", "", "only the scenarios whose labels match `EXPR`, as in 'ovs && !slow'")
	return cmd
}

func printAsFile(out io.Writer, scenarios []pool.Scenario) error {
	if len(scenarios) != 1 {
		return fmt.Errorf("a file holds one scenario, and %d are selected; name one, as in: reconverge list ovs/restart --yaml", len(scenarios))
	}
	text, err := scenariofile.Marshal(scenarios[0].Plan)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

func (l listing) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Scenarios")
	for _, s := range l.Scenarios {
		fmt.Fprintf(table, "  %s\t%s\n", s.ID, s.summary())
	}
	fmt.Fprintln(table, "\nImplementations")
	for _, impl := range l.Implementations {
		fmt.Fprintf(table, "  %s\t%s\n", impl.Name, strings.Join(strings.Fields(impl.Description), " "))
		for _, defect := range impl.Defects {
			fmt.Fprintf(table, "    defect=%s\tcaught by %s\n", defect.Name, strings.Join(defect.CaughtBy, ", "))
		}
	}
	return table.Flush()
}

func (s listedScenario) summary() string {
	words := strings.Fields(s.Guarantee)
	if len(s.Labels) > 0 {
		words = append(words, "["+strings.Join(s.Labels, ", ")+"]")
	}
	return strings.Join(words, " ")
}
