package pool

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Lab takes job after job, for as long as each passes. The zero value has yet to be built. It is for one
// caller at a time, who must Close it.
type Lab struct {
	session *session.Session
	// first is the job that it was built for, and past holds the steps of all its jobs.
	first Job
	past  []steps.Step
	jobs  int

	// mu guards what the session tells of the present job.
	mu    sync.Mutex
	job   *Job
	logs  recentLines
	named []history.LogLine
	files []engine.File
}

// Close removes the lab. The next job builds it anew.
func (l *Lab) Close() {
	if l.session != nil {
		l.session.Destroy()
	}
	l.session, l.past, l.jobs, l.named, l.files = nil, nil, 0, nil, nil
}

// takes reports whether the lab is the one that the job would get, but for its past.
func (l *Lab) takes(job *Job) bool {
	mine, wanted := l.first.setup(), job.setup()
	if l.session == nil || wanted.Sampled() || len(wanted.Prepare) > 0 || mine.Impl.String() != wanted.Impl.String() {
		return false
	}
	// The seed matters only to a sample, and the ceiling only once a check has failed.
	wanted.Impl, wanted.Steps, wanted.Conditions.Seed, wanted.Settings.Ceiling = mine.Impl, mine.Steps, mine.Conditions.Seed, mine.Settings.Ceiling
	return reflect.DeepEqual(mine, wanted)
}

// Continue runs a job in a lab that earlier ones have left right, or else builds that anew. The caller answers
// for the job being legitimate after those, and for needing no kind of probe that the first did not. Only a pass
// leaves the lab standing. The run's history and its plan.yaml begin with the lab; alone.yaml has only the job's steps.
func (p *Pool) Continue(ctx context.Context, lab *Lab, job Job) (Outcome, error) {
	p.open()
	// A pause needs the transcript of a whole lab, and a step upgrade the two builds' names.
	_, settled := job.settled(ctx)
	if settled || p.Pause != nil || job.Scenario.Upgrades() || job.Scenario.Play != nil || p.room.Acquire(ctx, p.weight(&job)) != nil {
		lab.Close()
		return p.Do(ctx, job)
	}
	defer p.room.Release(p.weight(&job))
	if !lab.takes(&job) {
		lab.Close()
	}
	o, right := p.proceed(ctx, lab, &job)
	whole := job.Scenario.Plan
	whole.Steps = lab.past
	lab.mu.Lock()
	files := lab.files
	o.Logs, o.logged, lab.job, lab.named, lab.files = lab.logs.take(), lab.named, nil, nil, nil
	lab.mu.Unlock()
	if !right {
		lab.Close()
	}
	p.Known.Apply(&o.Run, o.logged)
	job.Scratch = job.Withheld(o)
	var err error
	if !job.Scratch {
		err = p.store(&job, &o, whole, files)
	}
	p.Progress.Finished(&job, o.Run)
	return o, err
}

// Withheld reports whether only the job's caller gets an outcome of it.
func (j *Job) Withheld(o Outcome) bool {
	return j.Scratch || j.Tentative && o.Before > 0 && (o.Run.Verdict == reports.Error || o.Run.Verdict == reports.Skip)
}

// proceed carries out the job, and reports whether the lab can take another.
func (p *Pool) proceed(ctx context.Context, lab *Lab, job *Job) (o Outcome, right bool) {
	o = Outcome{Run: job.Blank(), Before: lab.jobs}
	lab.mu.Lock()
	if lab.job = job; lab.session == nil {
		lab.logs = recentLines{}
	}
	lab.mu.Unlock()
	began, observer := time.Now(), p.observe(lab)
	if lab.session == nil {
		lab.first, lab.session = *job, p.build(ctx, *job, observer)
	} else {
		o.First = lab.session.Resume(ctx, engine.Resume{Steps: job.Scenario.Steps, Ceiling: job.Settings.Ceiling})
	}
	lab.jobs, lab.past = lab.jobs+1, slices.Concat(lab.past, job.Scenario.Steps)
	// To go on after a known failure, each later step judges the whole history again, and a warm lab's is long.
	issues := p.Known
	if o.Before > 0 {
		issues = nil
	}
	job.adopt(lab.session, &o.Run, issues)
	aborted := job.play(ctx, lab.session)
	if !job.Settings.AllEvidence { // that is gathered only at a history's end
		o.History = lab.session.Pause(ctx, &o.Run)
	}
	if right = o.History != nil; !right {
		o.History = job.finish(ctx, lab.session, &o.Run, aborted, observer)
	}
	if o.Before > 0 {
		o.Run.Notes = append(o.Run.Notes, "its lab had run other plans, with which its history and its notes begin")
	}
	o.Run.DurationMS = float64(time.Since(began).Milliseconds())
	return o, right
}

// build starts no more labs at once than the pool would with all their probes, since a lab that starts does not wait.
func (p *Pool) build(ctx context.Context, job Job, observer session.Observer) *session.Session {
	setup := job.setup()
	if job.Settings.Sparse = false; p.building.Acquire(ctx, p.weight(&job)) == nil { // or else the session ends at once
		defer p.building.Release(p.weight(&job))
	}
	return session.Start(ctx, setup, observer)
}

// observe keeps a job's evidence until its verdict tells whether to store it. What is logged between two jobs goes to the second.
func (p *Pool) observe(lab *Lab) session.Observer {
	return session.Observer{
		Step: func(step history.Step) {
			lab.mu.Lock()
			defer lab.mu.Unlock()
			if step.End == 0 && lab.job != nil {
				p.Progress.Doing(lab.job, step.Text)
			}
		},
		Log: func(line history.LogLine) {
			lab.mu.Lock()
			defer lab.mu.Unlock()
			if lab.logs.add(line); p.Known.Wants(line) {
				lab.named = append(lab.named[max(0, len(lab.named)-maxLogged):], line)
			}
		},
		File: func(file engine.File) {
			lab.mu.Lock()
			defer lab.mu.Unlock()
			lab.files = append(lab.files, file)
		},
	}
}

// store adds a run to the result folder. whole is all that its lab has been asked to do.
func (p *Pool) store(job *Job, o *Outcome, whole plan.Plan, files []engine.File) error {
	announced := []Job{*job}
	err := p.announce(announced)
	o.Run.ID, o.Run.Repeat, o.Run.Again = announced[0].ID(), announced[0].Repeat, announced[0].Again
	// A verdict is worth having even if there is no room for its evidence.
	evidence, unwritten := p.Folder.Evidence(o.Run.ID)
	if unwritten == nil {
		unwritten = writePlan(evidence, planFile, whole, job.Conditions)
		if o.Before > 0 {
			unwritten = errors.Join(unwritten, writePlan(evidence, "alone.yaml", job.Scenario.Plan, job.Conditions))
		}
		for _, file := range files {
			unwritten = errors.Join(unwritten, evidence.WriteFile(file.Name, file.Data))
		}
		for _, line := range o.Logs {
			evidence.Log(line)
		}
		o.Run.Evidence, unwritten = evidence.Path(), errors.Join(unwritten, evidence.Close(o.History))
	}
	return errors.Join(err, unwritten, p.Folder.Add(o.Run))
}
