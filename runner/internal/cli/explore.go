package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/explore"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

func init() { register(exploreCommand) }

type exploreFlags struct {
	labFlags
	specs                   []string
	labelFilter             string
	budget                  time.Duration
	plans, findings, repeat int
	noScenarios, fresh      bool
}

func exploreCommand(builtin []pool.Scenario) *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore [SCENARIO|GLOB|FILE.yaml ...]",
		Short: "Look for failures in varied scenarios and random faults, and shrink each to a scenario file",
		Example: `  reconverge explore --impl ovn --for 10m --seed 7
  reconverge explore --impl l2pop,defect=stale-ofports --no-scenarios --findings 1`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, builtin, args) },
	}
	set := cmd.Flags()
	f.register(set)
	set.Lookup("seed").Usage = "chooses the plans"
	set.Lookup("nodes").Usage = "nodes in every lab (default: varied)"
	set.Lookup("workloads").Usage = "workloads per node in every lab (default: varied)"
	set.StringArrayVar(&f.specs, "impl", nil, "a built-in name or a manifest's path, then ,option=value; may be repeated (default: both references)")
	set.StringVar(&f.labelFilter, "label-filter", "", "vary only the scenarios whose labels match, as in 'ovs && !slow'")
	set.BoolVar(&f.noScenarios, "no-scenarios", false, "vary no scenario, and only compose faults")
	set.BoolVar(&f.fresh, "fresh", false, "give each plan a lab of its own, with all its probes")
	set.Var(durationValue(&f.budget, 10*time.Minute), "for", "how long to start new plans, on each implementation")
	set.IntVar(&f.plans, "plans", 0, "stop after the seed's first N plans")
	set.IntVar(&f.findings, "findings", 0, "stop after N findings")
	set.IntVar(&f.repeat, "repeat", 3, "runs of each finding, to see how often it reproduces")
	return cmd
}

func (f *exploreFlags) scenarios(builtin []pool.Scenario, args []string) (plans []plan.Plan, err error) {
	if f.noScenarios {
		if len(args) > 0 || f.labelFilter != "" {
			err = errors.New("--no-scenarios cannot go with a choice of scenarios")
		}
		return nil, err
	}
	scenarios, err := selectScenarios(builtin, args)
	if err == nil {
		scenarios, err = filterByLabel(scenarios, f.labelFilter, builtin...)
	}
	for _, scenario := range scenarios {
		if len(args) == 0 && f.labelFilter == "" && slices.Contains(scenario.Labels, "slow") {
			continue // one variant would take the time of twenty
		}
		plans = append(plans, scenario.Plan)
	}
	return plans, err
}

func (f *exploreFlags) run(cmd *cobra.Command, builtin []pool.Scenario, args []string) error {
	scenarios, err := f.scenarios(builtin, args)
	if err := errors.Join(err, f.validate(), f.require("for", f.budget > 0, "longer than 0"),
		f.between("plans", f.plans, plan.Range{Least: 1, Most: maxJobs}), f.between("findings", f.findings, plan.Range{Least: 1, Most: maxJobs}), f.between("repeat", f.repeat, plan.Range{Least: 1, Most: 1000})); err != nil {
		return err
	}
	impls, err := loadAll(f.specs)
	if err != nil {
		return err
	}
	var varied []string
	for _, scenario := range scenarios {
		varied = append(varied, scenario.ID)
	}
	f.splitBy(impls, fmt.Sprintf("explore %q %d", varied, f.plans), 0 < f.plans && f.plans < f.shard.Index)
	batch, err := f.begin(cmd, impls, nil)
	if err != nil {
		return err
	}
	x := exploration{exploreFlags: f, batch: batch}
	var stored error
	for _, impl := range impls {
		stored = errors.Join(stored, x.search(impl, scenarios).Run(cmd.Context()))
	}
	// The findings come last, because the summary names every plan that failed on the way to them.
	lines := x.lines()
	result, err := batch.finish(errors.Join(stored, batch.keep(findingsFile, lines)))
	batch.say(lines...)
	return conclude(result.ExitCode(), err)
}

const findingsFile = "findings.md"

// exploration is the searches of one command.
type exploration struct {
	*exploreFlags
	batch    *batch
	impls    []*fixtures.Implementation
	searches []*explore.Search
	// files counts the names that findings have been given.
	files int
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9+]+`)

func (x *exploration) search(impl *fixtures.Implementation, scenarios []plan.Plan) *explore.Search {
	variations := explore.Variations(impl)
	for _, v := range variations {
		x.batch.pool.Known = x.batch.pool.Known.Alike(impl.String(), v.Impl.String())
	}
	s := &explore.Search{
		Space: explore.NewSpace(impl, scenarios, x.size, x.seed, x.batch.pool.Known).Varying(variations),
		For:   x.budget, Plans: x.plans, Findings: x.findings, Repeat: x.repeat, Fresh: x.fresh, Shard: x.shard, Pool: &x.batch.pool,
		// Each case has a seed of its own, which keeps the jobs of two shards apart.
		Job: func(p plan.Plan, number int) pool.Job { return x.recorded(p, impl, number+1, 1, x.batch.out) },
		Say: func(format string, args ...any) { x.batch.say(fmt.Sprintf(format, args...)) },
		Name: func(p plan.Plan) string {
			x.files++
			name := notInName.ReplaceAllString(strings.TrimPrefix(p.ID, "explore/"), "-")
			return filepath.Join(x.batch.out, "findings", fmt.Sprintf("%02d-%.100s.yaml", x.files, name))
		},
		Keep: x.keep,
	}
	x.impls, x.searches = append(x.impls, impl), append(x.searches, s)
	return s
}

// recorded makes the job of a plan that has no name to be run by. Unless it has a file, it is repeated by the one in
// its evidence. nth chooses its seed.
func (f *labFlags) recorded(p plan.Plan, impl *fixtures.Implementation, nth, repeat int, out string) pool.Job {
	job := f.job(pool.Scenario{Plan: p}, impl, nth)
	job.Repeat = repeat
	if p.Source == "" {
		p.Source = filepath.Join(out, "evidence", job.ID(), "plan.yaml")
		job.Again = f.job(pool.Scenario{Plan: p}, impl, nth).Again
	}
	return job
}

func (x *exploration) keep(f *explore.Finding) error {
	text, err := f.Scenario()
	if err == nil {
		err = x.batch.pool.Folder.Attach(filepath.Join("findings", filepath.Base(f.File)), text)
	}
	if err != nil {
		return err
	}
	x.batch.say("Found " + f.File)
	return x.batch.keep(findingsFile, x.lines())
}

func (x *exploration) lines() (lines []string) {
	for i, s := range x.searches {
		lines = append(lines, "", fmt.Sprintf("Exploration of %s with seed %d", x.impls[i], x.seed))
		lines = append(lines, s.Lines(func(file string) string {
			return x.job(pool.Scenario{Plan: plan.Plan{Source: file}}, x.impls[i], 1).Again
		})...)
	}
	return lines
}
