package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/verify"
)

// maxStories is how many runs that went wrong report tells in full.
const maxStories = 20

func init() { register(reportCommand) }

func reportCommand([]pool.Scenario) *cobra.Command {
	var g gate
	var out string
	var within time.Duration
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge result folders, judge them again, and write their reports",
		Example: `  reconverge report shard-1 shard-2 shard-3 --out merged
  reconverge report nightly --within 2s --known known.yaml --baseline release-1.4`,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			switch {
			case len(dirs) == 0:
				return errors.New("name at least one result folder, such as " + defaultOut)
			case cmd.Flags().Changed("within") && within <= 0:
				return fmt.Errorf("--within must be longer than 0, not %q", within)
			case out == "":
				return errors.New(`--out must be a folder, not ""`)
			}
			if err := g.read(); err != nil {
				return err
			}
			var sources []*reports.Stored
			for _, dir := range dirs {
				source, err := reports.Open(dir)
				if err != nil {
					return err
				}
				sources = append(sources, source)
			}
			if within > 0 {
				if err := tighten(sources, within); err != nil {
					return err
				}
			}
			for _, source := range sources {
				g.apply(source)
			}
			attached, err := gather(dirs, sources, out)
			if err != nil {
				return err
			}
			folder, err := reports.Merge(out, sources...)
			if err != nil {
				return err
			}
			folder.Compare(g.baseline)
			folder.Conclude(verifyAgain(sources))
			unattached := attached.store(folder)
			result, err := folder.Finish()
			err = errors.Join(unattached, err)

			var lines []string
			if earlier := folder.Earlier(); earlier != "" {
				lines = append(lines, movedAside(earlier))
			}
			lines = slices.Concat(lines, stories(result), result.Summary())
			if err == nil {
				lines = append(lines, "Reports: "+out)
			}
			for _, line := range append(lines, attached.lines...) {
				fmt.Fprintln(cmd.OutOrStdout(), line)
			}
			return conclude(result.ExitCode(), err)
		},
	}
	cmd.Flags().StringVar(&out, "out", defaultOut, "the `DIR` for the results")
	cmd.Flags().Var(durationValue(&within, 0), "within", "a tighter bound to judge the stored histories by")
	g.register(cmd.Flags())
	return cmd
}

// apply gives a stored result what the flags would have given it. Known-issue files take the place
// of those that it was made with.
func (g *gate) apply(source *reports.Stored) {
	r := source.Result
	r.Strict = r.Strict || g.strict
	if r.Properties == nil {
		r.Properties = map[string]string{}
	}
	maps.Copy(r.Properties, g.properties)
	issues := g.known.Testing(r.Implementations)
	for i := range r.Runs {
		run := &r.Runs[i]
		if listFailures(source, run); len(g.knownFiles) == 0 {
			continue
		}
		if run.Waiver != pool.OtherLab {
			run.Waiver = ""
		}
		var logs []history.LogLine
		if issues.ReadsLogs(run) {
			logs, _ = source.Logs(*run) // an entry whose line cannot be read says that it was not found
		}
		issues.Apply(run, logs)
	}
}

// listFailures adds them to a run of a release that did not, if its history is there and still tells its reason.
func listFailures(source *reports.Stored, run *reports.Run) {
	if run.Failures != nil || run.Verdict != reports.Fail && run.Verdict != reports.Known {
		return
	}
	h, err := source.History(*run)
	if err != nil {
		return
	}
	again := *run
	if failures.Fill(&again, h); len(again.Failures) > 0 && again.Failures[0].Invariant == run.Invariant && again.Failures[0].Times == run.Times {
		first := &again.Failures[0]
		first.Reason, first.Details, first.Diagnosis, first.Waiver = run.Reason, run.Details, run.Diagnosis, run.Waiver
		run.Failures = again.Failures
	}
}

// verifyAgain answers from all the runs, if every source asked the same question.
func verifyAgain(sources []*reports.Stored) *reports.Verification {
	var question verify.Question
	var runs []reports.Run
	for i, source := range sources {
		v := source.Result.Verification
		if v == nil {
			return nil
		}
		asked := verify.Question{Scenario: v.Scenario, Broken: v.Broken.Impl, Fixed: v.Fixed.Impl, Expect: v.Expect}
		if i > 0 && asked != question {
			return nil
		}
		question, runs = asked, append(runs, source.Result.Runs...)
	}
	return question.Decide(runs)
}

func stories(r *reports.Result) (lines []string) {
	told := 0
	for _, run := range r.Runs {
		if run.Verdict != reports.Fail && run.Verdict != reports.Error {
			continue
		}
		if told++; told <= maxStories {
			lines = append(lines, run.Lines()...)
		}
	}
	if told > maxStories {
		lines = append(lines, fmt.Sprintf("and %d more in the reports", told-maxStories))
	}
	if told > 0 {
		lines = append(lines, "")
	}
	return lines
}
