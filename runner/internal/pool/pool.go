package pool

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/known"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/scenariofile"
	"github.com/reconverge/reconverge/runner/internal/session"
)

// Progress hears how the jobs are getting on, from several goroutines.
type Progress interface {
	// Planned is called with the number of jobs that have been added.
	Planned(more int)
	// Doing is called with each step that a job begins.
	Doing(job *Job, step string)
	Finished(job *Job, run reports.Run)
}

// Pool runs jobs, and stores their results as they come. Its methods may be called again and again,
// and at once: all callers share the machine, and are served in the order in which they asked.
type Pool struct {
	// Parallel is how many labs run at once; if zero, what the machine carries.
	Parallel int
	Folder   *reports.Folder
	Progress Progress
	// Known is applied to each result before it is stored. It may be nil.
	Known *known.List
	// Pause, if set, is given the lab of each fail and error, after the result has been stored.
	Pause func(context.Context, reports.Run, *session.Session)

	opened sync.Once
	mu     sync.Mutex
	room   *semaphore.Weighted
	// building holds the room of the labs that Continue is building, at the weight that they have with all their probes.
	building *semaphore.Weighted
	ids      map[string]bool
}

// Outcome is what came of a job.
type Outcome struct {
	Run reports.Run
	// History is nil if no lab was needed.
	History *history.History
	// Before counts the jobs that its lab had run, and First is the index in History of its own first step if there were any.
	Before, First int
	// Logs holds the last lines that were logged during a job of Continue.
	Logs []history.LogLine
	// logged holds the lines that known issues name.
	logged []history.LogLine
}

// Run returns a result for every job, in their order. When ctx ends, the unfinished ones are errors.
// The error is about storing them.
func (p *Pool) Run(ctx context.Context, jobs []Job) ([]reports.Run, error) {
	runs := make([]reports.Run, len(jobs))
	err := p.each(ctx, jobs, func(i int, o Outcome) { runs[i] = o.Run })
	return runs, err
}

// Outcomes is Run for a caller that needs the histories too.
func (p *Pool) Outcomes(ctx context.Context, jobs []Job) ([]Outcome, error) {
	outcomes := make([]Outcome, len(jobs))
	err := p.each(ctx, jobs, func(i int, o Outcome) { outcomes[i] = o })
	return outcomes, err
}

// Do runs one job, for a caller that needs its history or makes jobs as it goes.
func (p *Pool) Do(ctx context.Context, job Job) (outcome Outcome, err error) {
	err = p.each(ctx, []Job{job}, func(_ int, o Outcome) { outcome = o })
	return outcome, err
}

// Width is how many jobs like this one run at once.
func (p *Pool) Width(job Job) int { return int(p.capacity() / p.weight(&job)) }

func (p *Pool) each(ctx context.Context, jobs []Job, finished func(int, Outcome)) error {
	unplanned := p.announce(jobs)
	errs := make([]error, len(jobs))
	record := func(i int, o *Outcome, err error) {
		p.Known.Apply(&o.Run, o.logged)
		if !jobs[i].Scratch {
			errs[i] = errors.Join(err, p.Folder.Add(o.Run))
		}
		p.Progress.Finished(&jobs[i], o.Run)
		finished(i, *o)
	}
	var labs sync.WaitGroup
	for _, i := range p.order(jobs) {
		job := &jobs[i]
		// Only the end of ctx refuses room, and that settles a job too.
		if _, settled := job.settled(ctx); settled || p.room.Acquire(ctx, p.weight(job)) != nil {
			run, _ := job.settled(ctx)
			record(i, &Outcome{Run: run}, nil)
			continue
		}
		labs.Go(func() {
			defer p.room.Release(p.weight(job))
			o, kept, err := p.runLab(ctx, job)
			if record(i, &o, err); kept == nil {
				return
			}
			defer kept.Destroy()
			if o.Run.Verdict != reports.Known {
				p.Pause(ctx, o.Run, kept)
			}
		})
	}
	labs.Wait()
	return cmp.Or(unplanned, cmp.Or(errs...))
}

func (p *Pool) open() {
	p.opened.Do(func() {
		p.room, p.building, p.ids = semaphore.NewWeighted(p.capacity()), semaphore.NewWeighted(p.capacity()), map[string]bool{}
	})
}

// announce plans jobs. One that the pool has had before becomes the next repeat, so that it has
// evidence of its own.
func (p *Pool) announce(jobs []Job) error {
	p.open()
	p.mu.Lock()
	defer p.mu.Unlock()
	var planned []reports.Run
	for i := range jobs {
		if jobs[i].Scratch {
			continue
		}
		asked := jobs[i].ID()
		for p.ids[jobs[i].ID()] {
			jobs[i].Repeat++
		}
		jobs[i].Again = strings.ReplaceAll(jobs[i].Again, asked, jobs[i].ID()) // it may name a file of the evidence
		p.ids[jobs[i].ID()], planned = true, append(planned, jobs[i].Blank())
	}
	p.Progress.Planned(len(planned))
	return p.Folder.Plan(planned...)
}

// Room is counted in thousandths: of a lab if Parallel is set, and else of a core.
const unit = 1000

// A lab of more than manyPairs probes as fast as its switches go, which takes about surveyCores.
const (
	manyPairs   = 250
	surveyCores = 2
)

// So many labs with sparse probes take the room of one, as far as the memory goes: a heavy implementation has
// about megabytesPerCore for each core that it declares.
const (
	sparseLabs       = 3
	megabytesPerCore = 1000
)

func (p *Pool) capacity() int64 { return unit * int64(cmp.Or(p.Parallel, runtime.GOMAXPROCS(0))) }

// weight is the room that a job's lab takes. One that is too heavy for the machine runs alone. Parallel
// can overload the processors, which the harness sees, but not memory or the kernel's tables.
func (p *Pool) weight(job *Job) int64 {
	weight, all := float64(unit), float64(p.capacity())
	if p.Parallel == 0 {
		nodes := max(job.Conditions.Nodes, plan.DefaultNodes) // probing a smaller lab costs no less
		weight *= job.Impl.Cores() * float64(nodes) / plan.DefaultNodes
		sparse := max(weight/sparseLabs, all*weight/unit*megabytesPerCore/float64(max(1, machine().megabytes)))
		switch {
		case job.size().pairs > manyPairs:
			weight = max(weight, surveyCores*unit)
		case job.Settings.Sparse:
			weight = sparse
		case job.Amid && 2*sparse <= all:
			weight = min(weight, all-sparse)
		}
	}
	return max(1, int64(min(all, max(weight, all*job.share()))))
}

// maxLogged bounds the lines that are kept for known issues. The latest stay.
const maxLogged = 10_000

// runLab returns the lab too, if it was kept for a pause.
func (p *Pool) runLab(ctx context.Context, job *Job) (Outcome, *session.Session, error) {
	observer := session.Observer{Step: func(step history.Step) {
		if step.End == 0 {
			p.Progress.Doing(job, step.Text)
		}
	}}
	// A verdict is worth having even if there is no room for its evidence.
	var evidence *reports.Evidence
	var unwritten error
	if !job.Scratch {
		evidence, unwritten = p.Folder.Evidence(job.ID())
	}
	if evidence != nil {
		unwritten = writePlan(evidence, planFile, job.Scenario.Plan, job.Conditions)
		observer.File = func(file engine.File) { unwritten = cmp.Or(unwritten, evidence.WriteFile(file.Name, file.Data)) }
	}
	var o Outcome
	observer.Log = func(line history.LogLine) {
		if p.Known.Wants(line) {
			o.logged = append(o.logged[max(0, len(o.logged)-maxLogged):], line)
		}
		if evidence != nil {
			evidence.Log(line)
		}
	}
	observer.Transcribe = p.Pause != nil && !job.Scratch
	var kept *session.Session
	o.Run, o.History, kept = job.run(ctx, observer, p.Known, observer.Transcribe)
	if evidence == nil || o.History == nil {
		return o, kept, unwritten
	}
	o.Run.Evidence = evidence.Path()
	return o, kept, errors.Join(unwritten, evidence.Close(o.History))
}

// planFile is the scenario file in a run's evidence that repeats it.
const planFile = "plan.yaml"

// writePlan stores a scenario file that repeats a plan under its conditions.
func writePlan(evidence *reports.Evidence, name string, p plan.Plan, conditions history.Conditions) error {
	text, err := scenariofile.Marshal(scenariofile.Pin(p, conditions))
	if err != nil {
		return err
	}
	return evidence.WriteFile(name, text)
}
