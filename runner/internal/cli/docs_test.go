package cli

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reconverge/reconverge/runner/internal/manual"
)

var update = flag.Bool("update", false, "rewrite the tables of commands and flags")

// withOwnPage lists the commands whose flags are on their own pages.
var withOwnPage = []string{"sweep", "explore"}

func TestTheTablesOfCommandsAndFlagsAreCurrent(t *testing.T) {
	var all []*cobra.Command
	for _, command := range commands {
		all = append(all, command(nil))
	}
	slices.SortFunc(all, func(a, b *cobra.Command) int { return cmp.Compare(a.Name(), b.Name()) })

	var commandRows, flagRows []string
	takenBy := map[flagRow][]string{}
	for _, cmd := range all {
		commandRows = append(commandRows, fmt.Sprintf("| `%s` | %s |", inCell(cmd.Use), cmd.Short))
		if !slices.Contains(withOwnPage, cmd.Name()) {
			cmd.Flags().VisitAll(func(f *pflag.Flag) { takenBy[rowOf(f)] = append(takenBy[rowOf(f)], cmd.Name()) })
		}
	}
	for row, names := range takenBy {
		flagRows = append(flagRows, fmt.Sprintf("| `%s` | %s | %s |", inCell(row.typed), strings.Join(names, ", "), inCell(row.meaning)))
	}
	slices.Sort(flagRows)
	manual.KeepTables(t, "../../../docs/commands.md", *update, map[string][]string{"commands": commandRows, "flags": flagRows})
}

// flagRow is what --help says of a flag.
type flagRow struct{ typed, meaning string }

func rowOf(f *pflag.Flag) flagRow {
	value, meaning := pflag.UnquoteUsage(f)
	placeholders := map[string]string{"int": "N", "duration": "DURATION", "string": "TEXT", "stringArray": "TEXT"}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		meaning += fmt.Sprintf(" (default `%s`)", f.DefValue)
	}
	return flagRow{strings.TrimSpace("--" + f.Name + " " + cmp.Or(placeholders[value], value)), meaning}
}

func inCell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
