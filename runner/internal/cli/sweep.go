package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/sweep"
	"github.com/reconverge/reconverge/topology"
)

func init() { register(sweepCommand) }

type sweepFlags struct {
	labFlags
	specs, phases []string
	at            string
	limit, repeat int
	fresh         bool
}

func sweepCommand([]pool.Scenario) *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Kill the agent at each change that it makes, and mark the windows in which that does harm",
		Example: `  reconverge sweep --impl hostsubnet,defect=lbr0-only-check
  reconverge sweep --impl ovn --limit 20
  reconverge sweep --impl hostsubnet --phase lease-change --at 'after: address * on lbr0'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	set := cmd.Flags()
	f.register(set)
	set.StringArrayVar(&f.specs, "impl", nil, "a built-in name or a manifest's path, then ,option=value; may be repeated (default: both references)")
	set.StringSliceVar(&f.phases, "phase", nil, "sweep only these of "+strings.Join(phaseNames(), ", "))
	set.StringVar(&f.at, "at", "", "crash only at this point, in which * matches anything")
	set.IntVar(&f.limit, "limit", 0, "crash at no more points than this, spread evenly (default: all)")
	set.IntVar(&f.repeat, "repeat", 1, "crashes at each point")
	set.BoolVar(&f.fresh, "fresh", false, "give each point a lab of its own")
	return cmd
}

func phaseNames() (names []string) {
	for _, phase := range sweep.Phases() {
		names = append(names, phase.Name)
	}
	return names
}

func (f *sweepFlags) choosePhases() ([]sweep.Phase, error) {
	for _, name := range f.phases {
		if !slices.Contains(phaseNames(), name) {
			return nil, fmt.Errorf("there is no phase %q%s", name, yamlfile.Hint(name, phaseNames()))
		}
	}
	return slices.DeleteFunc(sweep.Phases(), func(p sweep.Phase) bool { return len(f.phases) > 0 && !slices.Contains(f.phases, p.Name) }), nil
}

func (f *sweepFlags) run(cmd *cobra.Command) error {
	phases, err := f.choosePhases()
	if f.set.Changed("at") {
		err = errors.Join(err, topology.CheckPoint(f.at))
	}
	if err := errors.Join(err, f.validate(), f.between("limit", f.limit, plan.Range{Least: 1, Most: maxRepeat}), f.between("repeat", f.repeat, plan.Range{Least: 1, Most: 1000})); err != nil {
		return err
	}
	impls, err := loadAll(f.specs)
	if err != nil {
		return err
	}
	f.splitBy(impls, fmt.Sprintf("sweep %q %q %d %d", slices.Sorted(slices.Values(f.phases)), f.at, f.limit, f.repeat),
		f.at != "" && len(phases) == 1 && f.shard.Index > 1)
	batch, err := f.begin(cmd, impls, nil)
	if err != nil {
		return err
	}
	var lines []string
	var stored, blind error
	for _, impl := range impls {
		s := sweep.Sweep{
			Phases: phases, At: f.at, Limit: f.limit, Repeat: f.repeat, Fresh: f.fresh, Shard: f.shard, Pool: &batch.pool,
			Job:    func(p plan.Plan, phase sweep.Phase, point string) pool.Job { return f.sweepJob(p, impl, phase, point) },
			Replay: func(p plan.Plan, repeat int) pool.Job { return f.recorded(p, impl, 1, repeat, batch.out) },
		}
		courses, err := s.Run(cmd.Context())
		lines, stored = append(append(lines, ""), sweep.Lines(impl.String(), courses)...), errors.Join(stored, err)
		// The runs that made the lists may all have passed, but that is no sweep.
		if !slices.ContainsFunc(courses, func(c sweep.Course) bool { return len(c.Points) > 0 }) {
			blind = fmt.Errorf("no point of %s was found, so nothing was swept", impl)
		}
	}
	result, err := batch.finish(errors.Join(stored, batch.keep("sweep.md", lines)))
	batch.say(lines...)
	return conclude(result.ExitCode(), errors.Join(err, blind))
}

func (f *sweepFlags) sweepJob(p plan.Plan, impl *fixtures.Implementation, phase sweep.Phase, point string) pool.Job {
	job := f.job(pool.Scenario{Plan: p}, impl, 1)
	job.Again = strings.Replace(job.Again, "run "+quote(p.ID), "sweep", 1) + " --phase " + phase.Name
	if point != "" {
		job.Again += " --at " + quote(point)
	}
	return job
}

// say prints lines that may hold a program's words.
func (b *batch) say(lines ...string) {
	for _, line := range lines {
		b.progress.print(printable(line))
	}
}

// keep stores lines beside the reports.
func (b *batch) keep(file string, lines []string) error {
	return b.pool.Folder.Attach(file, codeBlock(lines))
}

func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, line)
}
