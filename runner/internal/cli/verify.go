package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/verify"
)

const maxRuns = 1000

var invariants = []string{
	string(history.Converge), string(history.Hitless), string(history.Isolate),
	string(history.Unique), string(history.Match), string(history.NoLoop), string(history.Intact),
	string(history.Survive), string(history.NoLeak), string(history.OwnCheck),
}

func init() { register(verifyCommand) }

func verifyCommand(builtin []pool.Scenario) *cobra.Command {
	var flags labFlags
	var broken, fixed, expect string
	var runs int
	cmd := &cobra.Command{
		Use:     "verify SCENARIO|FILE.yaml --broken IMPL --fixed IMPL",
		Short:   "Run a scenario on a broken and a fixed build, and say whether the fix is real",
		Example: "  reconverge verify ovs/restart-l2pop --broken l2pop,defect=stale-ofports --fixed l2pop",
		RunE: func(cmd *cobra.Command, args []string) error {
			scenario, err := oneScenario(builtin, args)
			expect = strings.ToLower(expect)
			if err := errors.Join(err, flags.validate(), flags.between("runs", runs, plan.Range{Least: 1, Most: maxRuns}), checkInvariant(expect)); err != nil {
				return err
			}
			if broken == "" || fixed == "" {
				return errors.New("verify compares two builds: name them with --broken IMPL and --fixed IMPL")
			}
			sides, err := loadSides(&flags, scenario, broken, fixed)
			if err != nil {
				return err
			}
			if err := flags.chooseDatapath(cmd, sides, scenario); err != nil {
				return err
			}
			var jobs, skipped []pool.Job
			for n := 1; n <= runs; n++ {
				for _, side := range sides {
					jobs = append(jobs, flags.job(scenario, side, n))
				}
			}
			question := verify.Question{
				Scenario: scenario.ID, Broken: jobs[0].Impl.String(), Fixed: jobs[1].Impl.String(), Expect: history.Invariant(expect),
			}
			for _, job := range jobs[:2] {
				if job.Skipped() != "" {
					skipped = append(skipped, job)
				}
			}
			if skipped != nil { // no lab could change the answer
				jobs = skipped
			}
			flags.unanswered = question.Decide(nil)
			batch, err := flags.begin(cmd, nil, jobs)
			if err != nil {
				return err
			}
			finished, stored := batch.pool.Run(cmd.Context(), jobs)
			batch.pool.Folder.Conclude(question.Decide(finished))
			result, err := batch.finish(stored)
			return conclude(result.ExitCode(), err)
		},
	}
	flags.registerWhole(cmd.Flags())
	flags.registerUpgrade(cmd.Flags())
	cmd.Flags().StringVar(&broken, "broken", "", "the `IMPL` that has the bug, written as for run's --impl")
	cmd.Flags().StringVar(&fixed, "fixed", "", "the `IMPL` that has the fix")
	cmd.Flags().IntVar(&runs, "runs", 4, "runs of each build, each with the next seed")
	cmd.Flags().StringVar(&expect, "expect", "", "the `INVARIANT` that the bug breaks: "+strings.Join(invariants, ", "))
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "repeat" { // run's word for it
			name = "runs"
		}
		return pflag.NormalizedName(name)
	})
	return cmd
}

func oneScenario(builtin []pool.Scenario, args []string) (pool.Scenario, error) {
	if len(args) != 1 {
		return pool.Scenario{}, fmt.Errorf(`name one scenario, not %d; "reconverge list" shows them all`, len(args))
	}
	found, err := selectScenarios(builtin, args)
	if err != nil {
		return pool.Scenario{}, err
	}
	if len(found) != 1 {
		return pool.Scenario{}, fmt.Errorf("%q stands for %d scenarios; name one", args[0], len(found))
	}
	return found[0], nil
}

func checkInvariant(name string) error {
	if name == "" || slices.Contains(invariants, name) {
		return nil
	}
	return fmt.Errorf("--expect: there is no invariant %q%s", name, yamlfile.Hint(name, invariants))
}

// loadSides refuses two builds that are the same once the scenario has set its options.
func loadSides(flags *labFlags, scenario pool.Scenario, specs ...string) (sides []*fixtures.Implementation, err error) {
	var names, digests []string
	for _, spec := range specs {
		impl, err := fixtures.Load(spec)
		if err != nil {
			return nil, err
		}
		fitted := flags.job(scenario, impl, 1).Impl
		identity, err := fitted.Identify()
		if err != nil {
			return nil, err
		}
		sides, names, digests = append(sides, impl), append(names, fitted.String()), append(digests, identity.Digest)
	}
	if err := errors.Join(flags.check(scenario, sides), flags.checkUpgrade([]pool.Scenario{scenario}, sides)); err != nil {
		return nil, err
	}
	if digests[0] == digests[1] || names[0] == names[1] {
		return nil, fmt.Errorf(`--broken %s and --fixed %s are identical: the same manifest, options and files (digest %.12s). `+
			`If they differ in a program, list it under "requires" in their manifests`, quote(names[0]), quote(names[1]), digests[0])
	}
	return sides, nil
}
