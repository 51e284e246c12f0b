// Package pool runs jobs. It alone owns parallelism and interrupts; commands only make jobs and read results.
package pool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/known"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Scenario is a plan, and for one written in Go the function that it was recorded from.
type Scenario struct {
	plan.Plan
	// File is nil unless the plan was read from one.
	File *reports.ScenarioFile
	// Play, if set, runs in place of the plan's steps. It stops by a panic.
	Play func(context.Context, *session.Session)
}

// validate holds a scenario that was written in Go to the rules of a file.
func (s *Scenario) validate() error {
	for _, step := range slices.Concat(s.Setup, s.Steps) {
		if err := steps.Validate(step); err != nil {
			return fmt.Errorf("the scenario's step %s: %w", steps.Word(step), err)
		}
	}
	if slices.ContainsFunc(s.Setup, func(step steps.Step) bool { return steps.Word(step) == steps.Word(steps.Rolling{}) }) {
		return errors.New("the scenario's setup has a rolling, but nothing is judged before the baseline")
	}
	_, err := s.Unproved()
	return err
}

// Job is a scenario on an implementation under conditions.
type Job struct {
	Scenario   Scenario
	Impl       *fixtures.Implementation
	Conditions history.Conditions
	Settings   engine.Settings
	// Repeat numbers the jobs that differ only in their seeds, from 1.
	Repeat int
	// Again is the command that repeats the job.
	Again string
	// Scratch marks a job whose outcome only its caller gets. It is not stored, printed or counted.
	Scratch bool
	// Tentative makes a job scratch if it gets no verdict in a warm lab. Its caller then gives it a fresh one.
	Tentative bool
	// Amid marks a job of a search. However heavy, it leaves room for a lab with sparse probes, if two of those fit.
	Amid bool
	// unfit says why the implementation cannot take the scenario's options.
	unfit string
}

// Conditions settles a job's conditions. What the caller asks for wins over what the scenario does.
// The seed chooses the target.
func Conditions(scenario, asked plan.Size, seed int64) history.Conditions {
	c := history.Conditions{
		Nodes:     cmp.Or(asked.Nodes, len(scenario.Layout), scenario.Nodes, plan.DefaultNodes),
		Workloads: cmp.Or(asked.Workloads, scenario.Workloads, plan.DefaultWorkloads),
		Tenants:   cmp.Or(asked.Tenants, scenario.Tenants, 1),
		NamedByIP: scenario.NamedByIP, Seed: seed,
	}
	if len(scenario.Layout) == c.Nodes && asked.Workloads == 0 {
		c.Layout = scenario.Layout
	}
	c.Target = cmp.Or(scenario.Target, selector.NodeID(int(uint64(seed-1)%uint64(c.Nodes))+1))
	// A second tenant must leave the target a path within itself. Counts that someone has given stay as they are.
	const pairAndOne = 3
	if target := selector.NodeNumber(c.Target); scenario.SecondTenant && 0 < target && target <= c.Nodes {
		if asked.Workloads+scenario.Workloads+len(scenario.Layout) == 0 {
			c.OnTarget = pairAndOne
		}
		if c.WorkloadsOn(target-1) >= pairAndOne {
			c.Tenants = max(c.Tenants, 2)
		}
	}
	return c
}

var unsafeRun = regexp.MustCompile(`[^A-Za-z0-9]+`)

// ID is the same for the same job in any run, and safe as a folder's name.
func (j *Job) ID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %v", j.Scenario.ID, j.Impl, j.Conditions))
	slug := func(text string) string { return strings.Trim(unsafeRun.ReplaceAllString(text, "-"), "-") }
	return fmt.Sprintf("%.60s_%.60s_%x_%d", slug(j.Scenario.ID), slug(j.Impl.String()), sum[:3], j.Repeat)
}

// Blank is the job's result before it has a verdict.
func (j *Job) Blank() reports.Run {
	return reports.Run{
		ID: j.ID(), Scenario: j.Scenario.ID, Impl: j.Impl.String(), Repeat: j.Repeat,
		Conditions: j.Conditions, Again: j.Again, Checks: []reports.Check{}, Guarantee: j.Scenario.Guarantee, File: j.Scenario.File,
	}
}

// Skipped says why the job does not apply to its implementation, or is empty if it does.
func (j *Job) Skipped() string {
	if flag := j.missingFlag(); flag != "" {
		return "the scenario needs " + flag
	}
	if lacking := j.Scenario.Lacking(j.Impl); len(lacking) > 0 {
		return "the manifest lacks " + strings.Join(lacking, ", ")
	}
	if add := j.Impl.Lacks(onDatapath(j.datapath())); add != "" {
		return "the manifest lacks " + add
	}
	return j.unfit
}

// missingFlag asks for the kind of lab that the scenario needs, or is empty if the job's is of that kind.
func (j *Job) missingFlag() string {
	if j.Scenario.NeedsDocker() && j.Settings.Runtime != plan.DockerRuntime {
		return "--runtime docker"
	}
	if j.Settings.Runtime == plan.DockerRuntime && j.Scenario.Migrates() {
		return "--runtime namespace, since a container cannot migrate"
	}
	if need := j.Scenario.Datapath(); need != "" && need != j.datapath() {
		return "--datapath " + string(need)
	}
	if len(j.Settings.UpgradeTo) == 0 && !j.Impl.HasDaemons() && j.Scenario.Upgrades() {
		return "--upgrade-to, since the manifest has no service to restart"
	}
	return ""
}

// OtherLab is the waiver of a skip that no known-issues file need list.
const OtherLab = "it is for another kind of lab"

// settled returns the result of a job that needs no lab to have one.
func (j *Job) settled(ctx context.Context) (reports.Run, bool) {
	run := j.Blank()
	if why := j.Skipped(); why != "" {
		run.Verdict, run.Reason, run.Lacks = reports.Skip, why, j.lacks()
		if j.missingFlag() != "" { // no gap in the manifest, and so nothing for --strict to refuse
			run.Waiver = OtherLab
		}
	} else if missing := j.Impl.Missing(); len(missing) > 0 {
		run.Verdict = reports.Error
		run.Reason = fmt.Sprintf(`%s is not installed; "reconverge doctor" tells how to get it`, missing[0].File)
	} else if why := j.oversized(); why != "" {
		run.Verdict, run.Reason = reports.Error, why
	} else if err := j.Scenario.validate(); err != nil {
		run.Verdict, run.Reason = reports.Error, err.Error()
	} else if ctx.Err() != nil {
		run.Verdict, run.Reason = reports.Error, context.Cause(ctx).Error()+" before it started"
	}
	return run, run.Verdict != ""
}

// Run runs the job in a lab of its own. The history is nil if none was needed.
func (j *Job) Run(ctx context.Context, observer session.Observer) (reports.Run, *history.History) {
	run, h, _ := j.run(ctx, observer, nil, false)
	return run, h
}

// run goes on after the failures that issues allows it to. It returns the lab too if keep is set and the
// run went wrong. The caller must destroy it.
func (j *Job) run(ctx context.Context, observer session.Observer, issues *known.List, keep bool) (reports.Run, *history.History, *session.Session) {
	run, settled := j.settled(ctx)
	if settled {
		return run, nil, nil
	}
	var err error
	if run.Upgrades, err = j.upgrades(); err == nil && j.Scenario.Upgrades() {
		run.Upgrade, err = Upgrade(j.Impl, j.Settings.UpgradeTo)
	}
	if err != nil {
		run.Verdict, run.Reason = reports.Error, err.Error()
		return run, nil, nil
	}
	began := time.Now()
	lab := session.Start(ctx, j.setup(), observer)
	j.adopt(lab, &run, issues)
	h := j.finish(ctx, lab, &run, j.play(ctx, lab), observer)
	if !keep || !lab.Alive() || run.Verdict == reports.Pass || run.Verdict == reports.Skip {
		lab.Destroy()
		lab = nil
	}
	run.DurationMS = float64(time.Since(began).Milliseconds())
	return run, h, lab
}

func (j *Job) setup() engine.Setup {
	return engine.Setup{
		Impl: j.Impl, Conditions: j.Conditions, Settings: j.Settings,
		Bounds: j.Scenario.Bounds, Prepare: j.Scenario.Setup, Steps: j.Scenario.Steps, LeftOut: j.Scenario.LeftOut,
	}
}

// adopt tells a lab which of the job's steps to carry out, and after which failures to go on.
func (j *Job) adopt(lab *session.Session, run *reports.Run, issues *known.List) {
	lab.Keep = j.Scenario.Keep
	lab.Tolerates = func(f reports.Failure) bool { return issues.GoesOn(run, f) }
}

// finish ends the lab's history, and fills in all that it decides of the run.
func (j *Job) finish(ctx context.Context, lab *session.Session, run *reports.Run, aborted string, observer session.Observer) *history.History {
	h, crash := lab.Finish(ctx, aborted)
	for line := range strings.Lines(crash) {
		if observer.Log != nil {
			observer.Log(history.LogLine{At: h.End.At, Host: "lab", Service: "sandbox", Text: []byte(strings.TrimSuffix(line, "\n"))})
		}
	}
	run.Diagnosis = diagnose.Causes(h, lab.Judge().Fill(run))
	if failures.Fill(run, h); run.Verdict == reports.Fail {
		run.Untested = j.Scenario.after(lab.Asked())
	}
	if run.Verdict == reports.Error && h.Lab.Up == 0 && ctx.Err() == nil {
		run.Details = slices.Concat(run.Details, obstacles())
	}
	return h
}

// play returns why the scenario did not run to its end. If a step went wrong, the judge sees that first.
func (j *Job) play(ctx context.Context, lab *session.Session) (aborted string) {
	if lab.Last().Verdict != reports.Pass {
		return ""
	}
	if j.Scenario.Play == nil {
		for _, step := range j.Scenario.Steps {
			if lab.Do(ctx, step).Verdict != reports.Pass {
				break
			}
		}
		return ""
	}
	defer func() {
		if cause := recover(); cause != nil && lab.Last().Verdict == reports.Pass {
			aborted = fmt.Sprint("the scenario stopped: ", cause)
		}
	}()
	j.Scenario.Play(ctx, lab)
	return ""
}
