package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/scenariofile"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// The limits of the command line.
const (
	maxRepeat = 100_000
	maxJobs   = 100_000
	maxShards = 10_000
)

const defaultOut = "reconverge-out"

// labFlags are the flags of every command that runs jobs.
type labFlags struct {
	set      *pflag.FlagSet
	size     plan.Size
	settings engine.Settings
	// datapath is the flag's word. chooseDatapath puts what it comes to in settings.
	datapath string
	seed     int64
	parallel int
	out      string
	pause    bool
	shard    pool.Shard
	// split is what the result says of the shard, once take has made it.
	split *reports.Shard
	// unanswered is what a verification says until its runs are in, so that a killed one is still known as one.
	unanswered *reports.Verification
	gate
}

// register adds the flags to a command whose work can be split.
func (f *labFlags) register(set *pflag.FlagSet) {
	f.registerWhole(set)
	set.Var((*shardValue)(&f.shard), "shard", "do only the Ith of N even parts; \"reconverge report\" merges them")
}

// registerLab adds the flags that describe one lab.
func (f *labFlags) registerLab(set *pflag.FlagSet) {
	f.set = set
	set.Var(sizeValue(&f.size.Nodes), "nodes", "nodes in the lab (default 3, or what the scenario asks for)")
	set.Var(sizeValue(&f.size.Workloads), "workloads", "workloads per node (default 2, or what the scenario asks for)")
	set.Int64Var(&f.seed, "seed", 1, "chooses the target node, and the sample of paths in a large lab")
	set.Var(newChoice(&f.datapath, autoDatapath, string(topology.Kernel), string(topology.Userspace)), "datapath",
		"OVS's datapath; auto is kernel where the machine and the implementation have it")
	set.Var(newChoice(&f.settings.Runtime, plan.NamespaceRuntime, plan.DockerRuntime), "runtime",
		"what the workloads are: network namespaces, or containers of an engine on each node")
}

// registerWhole adds all but --shard.
func (f *labFlags) registerWhole(set *pflag.FlagSet) {
	f.registerLab(set)
	set.Var(durationValue(&f.settings.Within, 0), "within", "time to converge, in place of the manifest's bounds")
	set.Var(durationValue(&f.settings.Hold, 0), "hold", "time that every path must stay right (default 1s)")
	set.BoolVar(&f.settings.AllPaths, "all-paths", false, "probe every pair of endpoints, also above 20 nodes")
	set.IntVar(&f.parallel, "parallel", 0, "labs at once (default: what the machine carries)")
	set.StringVar(&f.out, "out", defaultOut, "the `DIR` for the results")
	set.Var((*evidenceValue)(&f.settings.AllEvidence), "evidence", "which runs keep their state and a packet capture")
	set.BoolVar(&f.pause, "pause-on-failure", false, "open a shell in the lab of each fail or error; runs one lab at a time")
	f.gate.register(set)
}

// take returns the jobs of this shard. A command calls it before begin, or else splits its work by f.shard.Has.
func (f *labFlags) take(jobs []pool.Job) []pool.Job {
	jobs, f.split = f.shard.Take(jobs)
	return jobs
}

// repeated names the flags that a job's "again" command must carry.
var repeated = []string{"nodes", "workloads", "within", "hold", "all-paths", "runtime"}

// validate also reads the files that the flags name.
func (f *labFlags) validate() error {
	return errors.Join(
		f.between("nodes", f.size.Nodes, plan.NodeRange),
		f.between("workloads", f.size.Workloads, plan.WorkloadRange),
		f.between("parallel", f.parallel, plan.Range{Least: 1, Most: plan.MaxNodes}),
		f.require("within", f.settings.Within > 0, "longer than 0"),
		f.require("hold", f.settings.Hold > 0, "longer than 0"),
		f.require("out", f.out != "", "a folder"),
		f.read(),
	)
}

func (f *labFlags) between(name string, value int, allowed plan.Range) error {
	return f.require(name, allowed.Has(value), allowed.String())
}

func (f *labFlags) require(name string, ok bool, what string) error {
	if ok || !f.set.Changed(name) {
		return nil
	}
	return fmt.Errorf("--%s must be %s, not %q", name, what, f.set.Lookup(name).Value)
}

// check refuses a scenario that does not go with the flags, or with any of the implementations.
func (f *labFlags) check(scenario pool.Scenario, impls []*fixtures.Implementation) error {
	if f.set.Changed("nodes") && selector.NodeNumber(scenario.Lab.Target) > f.size.Nodes {
		return fmt.Errorf("%s aims at %s, so it cannot run with --nodes %d", quote(scenario.ID), scenario.Lab.Target, f.size.Nodes)
	}
	return scenariofile.CheckOptions(scenario.Plan, impls)
}

// checkRuntime refuses --runtime docker where no lab could start with it.
func (f *labFlags) checkRuntime(impls []*fixtures.Implementation) error {
	if f.settings.Runtime != plan.DockerRuntime {
		return nil
	}
	for _, impl := range impls {
		if obstacle := impl.DockerObstacle(); obstacle != nil {
			return exit{exitError, fmt.Errorf("--runtime docker is not to be had: %s; cure: %s", obstacle.Problem, obstacle.Cure)}
		}
	}
	return nil
}

const autoDatapath = "auto"

// chooseDatapath settles the one datapath of all the command's labs. It comes before any job that is to run.
func (f *labFlags) chooseDatapath(cmd *cobra.Command, impls []*fixtures.Implementation, scenarios ...pool.Scenario) error {
	if f.settings.Datapath != "" {
		return nil
	}
	if err := f.checkRuntime(impls); err != nil {
		return err
	}
	if f.datapath == autoDatapath {
		var why string
		if f.settings.Datapath, why = pool.ChooseDatapath(cmd.Context(), f.settings.Runtime, impls, scenarios); why != "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "Using the userspace datapath, because %s.\n", printable(why))
		}
		return nil
	}
	if f.settings.Datapath = topology.Datapath(f.datapath); f.settings.Datapath == topology.Kernel {
		if obstacle := topology.TryKernelDatapath(); obstacle != nil {
			return exit{exitError, fmt.Errorf("--datapath kernel is not to be had: %s; cure: %s", obstacle.Problem, obstacle.Cure)}
		}
	}
	return nil
}

// job makes the repeat-th job of a scenario. Each repeat has the next seed.
func (f *labFlags) job(scenario pool.Scenario, impl *fixtures.Implementation, repeat int) pool.Job {
	seed := f.seed + int64(repeat-1)
	job := pool.Job{
		Scenario: scenario, Impl: impl, Repeat: repeat, Settings: f.settings, Conditions: pool.Conditions(scenario.Lab.On(impl), f.size, seed),
	}
	job.Fit()
	job.Settings.Ceiling = f.known.Ceiling(scenario.ID, job.Impl.String())
	words := []string{"reconverge", "run", quote(cmp.Or(scenario.Source, scenario.ID)), "--impl", quote(job.Impl.String())}
	for _, name := range repeated {
		if f.set.Changed(name) {
			words = append(words, fmt.Sprintf("--%s=%s", name, quote(f.set.Lookup(name).Value.String())))
		}
	}
	if f.set.Changed(upgradeFlag) && scenario.Upgrades() {
		words = append(words, "--"+upgradeFlag, quote(f.set.Lookup(upgradeFlag).Value.String()))
	}
	if f.datapath != autoDatapath || f.settings.Datapath == topology.Kernel {
		words = append(words, "--datapath="+string(f.settings.Datapath))
	}
	job.Again = fmt.Sprintf("%s --seed %d", strings.Join(words, " "), seed)
	return job
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote makes a word safe to paste into a shell.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
