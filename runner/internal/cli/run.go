package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// references are the implementations that run without --impl.
var references = []string{"hostsubnet", "l2pop"}

func init() { register(runCommand) }

func runCommand(builtin []pool.Scenario) *cobra.Command {
	var flags labFlags
	var specs []string
	var repeat int
	var labelFilter string
	cmd := &cobra.Command{
		Use:   "run [SCENARIO|GLOB|FILE.yaml ...]",
		Short: "Run scenarios, all of them by default",
		Example: `  reconverge run
  reconverge run ovs/restart-l2pop --impl l2pop,defect=stale-ofports
  reconverge run 'lease/*' --impl ./my-sdn.yaml,mtu=1400 --repeat 10
  reconverge run 'upgrade/*' --impl ovn-ha --upgrade-to root=/srv/debian13`,
		RunE: func(cmd *cobra.Command, args []string) error {
			scenarios, err := selectScenarios(builtin, args)
			if err == nil {
				scenarios, err = filterByLabel(scenarios, labelFilter, builtin...)
			}
			if err := errors.Join(err, flags.validate(), flags.between("repeat", repeat, plan.Range{Least: 1, Most: maxRepeat})); err != nil {
				return err
			}
			impls, err := loadAll(specs)
			if err != nil {
				return err
			}
			for _, scenario := range scenarios {
				if err := flags.check(scenario, impls); err != nil {
					return err
				}
			}
			if err := flags.checkUpgrade(scenarios, impls); err != nil {
				return err
			}
			if planned := repeat * len(impls) * len(scenarios); planned > maxJobs {
				return fmt.Errorf("that makes %d runs, and one command takes at most %d", planned, maxJobs)
			}
			if err := flags.chooseDatapath(cmd, impls, scenarios...); err != nil {
				return err
			}
			var jobs []pool.Job
			for n := 1; n <= repeat; n++ {
				for _, impl := range impls {
					for _, scenario := range scenarios {
						jobs = append(jobs, flags.job(scenario, impl, n))
					}
				}
			}
			jobs = flags.take(jobs)
			batch, err := flags.begin(cmd, nil, jobs)
			if err != nil {
				return err
			}
			_, stored := batch.pool.Run(cmd.Context(), jobs)
			result, err := batch.finish(stored)
			return conclude(result.ExitCode(), err)
		},
	}
	flags.register(cmd.Flags())
	flags.registerUpgrade(cmd.Flags())
	cmd.Flags().StringArrayVar(&specs, "impl", nil, "`IMPL` is a built-in name or a manifest's path, then ,option=value; may be repeated (default: both references)")
	cmd.Flags().IntVar(&repeat, "repeat", 1, "runs of each scenario, each with the next seed")
	cmd.Flags().StringVar(&labelFilter, "label-filter", "", "only the scenarios whose labels match `EXPR`, as in 'ovs && !slow'")
	return cmd
}

func loadAll(specs []string) (impls []*fixtures.Implementation, err error) {
	if len(specs) == 0 {
		specs = references
	}
	for i, spec := range specs {
		if slices.Contains(specs[:i], spec) {
			continue
		}
		impl, err := fixtures.Load(spec)
		if err != nil {
			return nil, err
		}
		impls = append(impls, impl)
	}
	return impls, nil
}
