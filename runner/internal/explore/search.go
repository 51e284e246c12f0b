package explore

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// Search is the exploration of one implementation.
type Search struct {
	Space *Space
	// For is the time in which cases are started. A failure found by then gets as long again to be shrunk.
	For time.Duration
	// Plans and Findings, if set, end it after that many.
	Plans, Findings int
	// Repeat is how often a finding runs to see how often it reproduces.
	Repeat int
	// Fresh gives each case a lab of its own, with all its probes.
	Fresh bool
	Shard pool.Shard
	Pool  Pool
	// Job makes the job of a plan that comes from the case with a number.
	Job func(p plan.Plan, number int) pool.Job
	// Keep stores a finding, and Say shows progress.
	Keep func(*Finding) error
	Say  func(format string, args ...any)
	// Name names a finding's file.
	Name func(p plan.Plan) string

	Outcome
	began time.Time
	agenda
	throttle
	// running counts the labs that have a case.
	running int
	endings chan ending
	closing sync.WaitGroup
	// suspects are the failures that have yet to be looked into.
	suspects []*Finding
	stored   error
}

// Pool is what a search needs of package pool.
type Pool interface {
	Outcomes(context.Context, []pool.Job) ([]pool.Outcome, error)
	Continue(context.Context, *pool.Lab, pool.Job) (pool.Outcome, error)
	Width(pool.Job) int
}

type ending struct {
	trial
	pool.Outcome
	lab *warmLab
	err error
}

// Run searches until a limit is met or ctx ends. The error is about storing results.
func (s *Search) Run(ctx context.Context) error {
	s.began, s.Verdicts, s.endings, s.leftOut = time.Now(), map[reports.Verdict]int{}, make(chan ending), s.Space.leftOut
	s.throttle = newThrottle(s.Pool.Width(s.job(s.Space.Case(0), 0, false)), s.Pool.Width(s.job(s.Space.Case(0), 0, true)))
	defer s.closing.Wait()
	for s.fill(ctx, s.labs, nil); s.running > 0; {
		freed := s.read(ctx, <-s.endings)
		for len(s.suspects) > 0 {
			s.fill(ctx, s.meanwhile(), freed)
			f := s.suspects[0]
			s.suspects, freed = s.suspects[1:], nil
			s.look(ctx, f)
		}
		s.fill(ctx, s.labs, freed)
	}
	return s.stored
}

// job makes that of a case. It has fewer probes if sparse is set, and the search allows that.
func (s *Search) job(c Case, number int, sparse bool) pool.Job {
	job := s.Job(c.Plan(), number)
	job.Settings.Sparse, job.Amid = sparse && !s.Fresh, !s.Fresh
	return job
}

// fill starts cases until so many run. The lab that has been freed, if any, takes the first or is closed.
func (s *Search) fill(ctx context.Context, width int, freed *warmLab) {
	for ; s.running < width && ctx.Err() == nil && s.goesOn(); s.running++ {
		s.lookAhead()
		t, warm, ok := s.take(freed)
		if !ok {
			break
		}
		lab := &warmLab{}
		if warm {
			lab, freed = freed, nil
		}
		job := s.job(t.Case, t.number, !t.closely)
		go func() {
			o, err := s.Pool.Continue(ctx, &lab.Lab, job)
			s.endings <- ending{t, o, lab, err}
		}()
	}
	if freed != nil {
		s.closing.Go(freed.Close)
	}
}

// meanwhile is how many labs search on while a failure is looked into: half, and one if two ever fit, but none if it
// may be the last that is wanted.
func (s *Search) meanwhile() int {
	if len(s.Confirmed())+1 == s.Findings {
		return 0
	}
	return min(max(1, s.labs/2), s.most-1)
}

// beside runs jobs while the search goes on.
func (s *Search) beside(ctx context.Context, jobs []pool.Job) (outcomes []pool.Outcome) {
	done := make(chan error)
	go func() {
		var err error
		outcomes, err = s.Pool.Outcomes(ctx, jobs)
		done <- err
	}()
	for {
		select {
		case err := <-done:
			s.stored = cmp.Or(s.stored, err)
			return outcomes
		case e := <-s.endings:
			freed := s.read(ctx, e)
			s.fill(ctx, s.meanwhile(), freed)
		}
	}
}

func (s *Search) enough() bool { return s.Findings > 0 && len(s.Confirmed()) >= s.Findings }

// hopeless is how many cases may end without a verdict before any has had one.
const hopeless = 10

func (s *Search) goesOn() bool {
	errors := s.Verdicts[reports.Error]
	return time.Since(s.began) < s.For && !s.enough() && (errors < hopeless || errors < s.Tried())
}

func failed(run reports.Run) bool { return run.Verdict == reports.Fail || run.Verdict == reports.Known }

// unresolved reports whether a check saw a gap that may have been over its budget.
func unresolved(c reports.Check) bool {
	return c.Verdict == reports.Error && c.Invariant == history.Hitless && c.OutageMS > c.BoundMS
}

// firstStep is the index in the history of a plan's first step, and past its end if the plan never began.
func firstStep(o pool.Outcome) int {
	if o.Before > 0 {
		return o.First
	}
	baseline := len(o.History.Steps) - 1
	for _, c := range o.History.Checks {
		if c.Baseline {
			baseline = c.Step
		}
	}
	return baseline + 1
}

// read takes note of a case that has ended, and returns its lab.
func (s *Search) read(ctx context.Context, e ending) *warmLab {
	s.running, s.stored = s.running-1, cmp.Or(s.stored, e.err)
	past := e.lab.add(e.Case, e.Outcome)
	if s.Fresh || e.closely {
		e.lab.past = sequence{}
	}
	if e.Run.Verdict == reports.Error && ctx.Err() != nil {
		return e.lab
	}
	if s.Verdicts[e.Run.Verdict]++; e.History == nil {
		return e.lab
	}
	if e.Before == 0 {
		s.Labs++
	}
	first := firstStep(e.Outcome)
	if first >= len(e.History.Steps) {
		return e.lab
	}
	s.adjust(e.History, e.History.Steps[first].Start)
	s.feedback.learn(e.Case, e.Outcome)
	if s.Signs = len(s.feedback.seen); e.Run.Verdict == reports.Pass {
		s.Faults += e.Faults()
		return e.lab
	}
	through, rest := e.split(len(e.History.Steps) - 1 - first)
	if rest != nil {
		s.waiting = slices.Insert(s.waiting, 0, trial{Case: rest, number: e.number})
	}
	if !failed(e.Run) {
		if !s.Fresh && slices.ContainsFunc(e.Run.Checks, unresolved) {
			s.resolve(trial{through, e.number, e.closely})
		}
		return e.lab
	}
	s.Faults += through.Faults()
	if e.Run.Verdict == reports.Known && len(e.Run.Failures) > 0 { // the plan may have gone on after it
		through, _ = e.split(e.Run.Failures[0].Step - first)
	}
	f := &Finding{Case: through, Run: e.Run, Seen: 1, Original: through.Faults(), number: e.number, past: past, signatures: []string{signature(e.Outcome)}}
	if s.explained(f) {
		s.file(f)
	} else {
		s.suspects = append(s.suspects, f)
	}
	return e.lab
}

// look investigates a failure, unless a finding that was made meanwhile explains it.
func (s *Search) look(ctx context.Context, f *Finding) {
	if other := s.explaining(f); other != nil {
		f.signatures = append(f.signatures, other.signatures...)
	} else if s.twin(f) == nil && !s.enough() {
		s.investigate(ctx, f)
	}
	s.file(f)
}

// file adds a failure to the outcome, and keeps later cases from running into it.
func (s *Search) file(f *Finding) {
	twin := s.twin(f)
	switch {
	case f.Failures > 0:
		s.spent = append(s.spent, failure{f.Case, f.Run.Invariant})
	case twin != nil || f.Known():
		s.spent = append(s.spent, failure{f.suspect(), f.Run.Invariant})
	}
	if twin != nil {
		twin.Seen, twin.signatures = twin.Seen+1, slices.Compact(slices.Sorted(slices.Values(append(twin.signatures, f.signatures...))))
		return
	}
	if s.All = append(s.All, f); f.Failures > 0 && !f.Known() {
		s.stored = cmp.Or(s.stored, s.Keep(f))
	}
}

// twin returns the earlier finding that shares a diagnosis with f. One that never reproduced stands for no other.
func (s *Search) twin(f *Finding) *Finding {
	for _, other := range s.All {
		shared := slices.ContainsFunc(f.signatures, func(signature string) bool { return slices.Contains(other.signatures, signature) })
		if shared && (other.Failures > 0 || other.Known()) {
			return other
		}
	}
	return nil
}

// explaining returns the confirmed finding that would have kept f's last faults from running, had it been made in time.
func (s *Search) explaining(f *Finding) *Finding {
	suspect := f.suspect()
	for _, other := range s.Confirmed() {
		if left := (failure{other.Case, other.Run.Invariant}).spare(suspect); other.like(f.Run) && !reflect.DeepEqual(left, suspect) {
			return other
		}
	}
	return nil
}
