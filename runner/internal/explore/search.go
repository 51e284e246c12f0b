package explore

import (
	"cmp"
	"context"
	"slices"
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
	Shard  pool.Shard
	Pool   Pool
	// Job makes the job of a plan that comes from the case with a number.
	Job func(p plan.Plan, number int) pool.Job
	// Keep stores a finding, and Say shows progress.
	Keep func(*Finding) error
	Say  func(format string, args ...any)
	// Name names a finding's file.
	Name func(p plan.Plan) string

	Outcome
	began time.Time
	// next is the number of the next case, and leftovers are parts of earlier ones that did not get to run.
	next      int
	leftovers []trial
	spent     []failure
	stored    error
}

// Pool is what a search needs of package pool.
type Pool interface {
	Outcomes(context.Context, []pool.Job) ([]pool.Outcome, error)
	Width(pool.Job) int
}

type trial struct {
	Case
	number int
}

// failure is a case that need not be seen to fail again.
type failure struct {
	Case
	hitless bool
}

// Run searches until a limit is met or ctx ends. The error is about storing results.
func (s *Search) Run(ctx context.Context) error {
	s.began, s.Verdicts = time.Now(), map[reports.Verdict]int{}
	type ended struct {
		trial
		pool.Outcome
		err error
	}
	width := s.width(s.Space.Case(0))
	endings := make(chan ended, width)
	for running := 0; ; running-- {
		for ; running < width && ctx.Err() == nil; running++ {
			t, ok := s.take()
			if !ok {
				break
			}
			job := s.Job(t.Plan(), t.number)
			go func() {
				outcomes, err := s.Pool.Outcomes(ctx, []pool.Job{job})
				endings <- ended{t, outcomes[0], err}
			}()
		}
		if running == 0 {
			return s.stored
		}
		// No case starts while a failure is looked into, so that gets the whole machine.
		e := <-endings
		s.stored = cmp.Or(s.stored, e.err)
		s.read(ctx, e.trial, e.Outcome)
	}
}

func (s *Search) width(c Case) int { return max(1, s.Pool.Width(s.Job(c.Plan(), 0))) }

func (s *Search) enough() bool { return s.Findings > 0 && len(s.Confirmed()) >= s.Findings }

// hopeless is how many cases may end without a verdict before any has had one.
const hopeless = 10

// take returns the next case that could show something new.
func (s *Search) take() (trial, bool) {
	if s.Verdicts[reports.Error] >= hopeless && s.Verdicts[reports.Error] == s.Tried() {
		return trial{}, false
	}
	for time.Since(s.began) < s.For && !s.enough() {
		var t trial
		switch {
		case len(s.leftovers) > 0:
			t, s.leftovers = s.leftovers[0], s.leftovers[1:]
		case s.Plans > 0 && s.next >= s.Plans:
			return trial{}, false
		case s.Shard.Has(s.next + s.next/max(1, s.Shard.Of)): // each round starts one further, or else one of two shards would get all the variants
			t = trial{s.Space.Case(s.next), s.next}
			fallthrough
		default:
			s.next++
		}
		for _, f := range s.spent {
			if t.Case != nil {
				t.Case = t.without(f.Case, f.hitless)
			}
		}
		if t.Case != nil {
			return t, true
		}
	}
	return trial{}, false
}

func failed(run reports.Run) bool { return run.Verdict == reports.Fail || run.Verdict == reports.Known }

// lastStep is the index in its plan of the last step that ran, or -1.
func lastStep(h *history.History) int {
	baseline := len(h.Steps) - 1
	for _, c := range h.Checks {
		if c.Baseline {
			baseline = c.Step
		}
	}
	return len(h.Steps) - 2 - baseline
}

func (s *Search) read(ctx context.Context, t trial, o pool.Outcome) {
	if o.Run.Verdict == reports.Error && ctx.Err() != nil {
		return
	}
	s.Verdicts[o.Run.Verdict]++
	if o.Run.Verdict == reports.Pass || o.History == nil || lastStep(o.History) < 0 {
		return
	}
	through, rest := t.split(lastStep(o.History))
	if rest != nil {
		s.leftovers = append(s.leftovers, trial{rest, t.number})
	}
	if !failed(o.Run) {
		return
	}
	f := &Finding{Case: through, Run: o.Run, Seen: 1, Original: through.Faults(), signatures: []string{signature(o)}}
	if s.twin(f) == nil && !f.Known() && !s.enough() {
		s.investigate(ctx, f, t.number)
	}
	twin, hitless := s.twin(f), f.Run.Invariant == history.Hitless
	switch {
	case f.Failures > 0:
		s.spent = append(s.spent, failure{f.Case, hitless})
	case twin != nil || f.Known():
		s.spent = append(s.spent, failure{f.suspect(), hitless})
	}
	if twin != nil {
		twin.Seen, twin.signatures = twin.Seen+1, append(twin.signatures, f.signatures...)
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
