package explore

import (
	"context"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

const (
	// confirmations is how often, at least, a failure is repeated before it is left as one that does not reproduce.
	confirmations = 4
	// guesses bounds the smaller cases that run at once. Of those that fail, only one is of use.
	guesses = 3
)

// investigate confirms a failure, shrinks it, and measures how often the result fails. Each of its runs has a
// fresh lab. Whenever ctx ends, f is left with the most that is known.
func (s *Search) investigate(ctx context.Context, f *Finding) {
	s.Say("Repeating %s", f.Plan().ID)
	if s.confirm(ctx, f); f.Failures == 0 || s.explained(f) {
		return
	}
	s.Say("Confirmed after %s; shrinking it", time.Since(s.began).Round(time.Second))
	small := s.smallest(ctx, *f)
	if f.signatures = small.signatures; s.explained(&small) {
		*f = small
		return
	}
	// The run that chose the smallest case says nothing of how often it fails.
	if fingerprint(small) != fingerprint(f) {
		small.Failures, small.Runs = 0, 0
	}
	if ctx.Err() == nil {
		small.count(s.beside(ctx, slices.Repeat([]pool.Job{s.job(small.Case, f.number, false)}, s.Repeat)))
	}
	if small.Failures > 0 { // or else it failed by chance, or never with all the probes, and the confirmed case stands
		*f = small
	}
	f.File = s.Name(f.Plan())
}

// explained reports whether there is nothing more to learn of a failure.
func (s *Search) explained(f *Finding) bool { return f.Known() || s.twin(f) != nil }

// confirm repeats a failure with all the probes, with ever more of what came before it, until it fails again.
func (s *Search) confirm(ctx context.Context, f *Finding) {
	replays := f.replays()
	for _, c := range replays {
		again, job := *f, s.scratch(c, f.number, false)
		again.Case, again.Original, again.Runs = c, max(f.Original, c.Faults()), 0
		times, batch := max(2, confirmations/len(replays)), min(max(1, s.Pool.Width(job)), 2)
		for tries := 0; tries < times && again.Failures == 0 && ctx.Err() == nil; tries += batch {
			again.count(s.beside(ctx, slices.Repeat([]pool.Job{job}, batch)))
		}
		if again.Failures > 0 {
			*f = again
			return
		}
		f.Runs += again.Runs
	}
}

// replays lists the round that failed, its plan, and all that its lab did, as far as those differ.
func (f *Finding) replays() []Case {
	alone, generated := f.Case.(sequence)
	if !generated {
		return []Case{f.Case}
	}
	all := slices.DeleteFunc([]Case{alone.suspect(), alone, alone.after(f.past)}, func(c Case) bool { return !c.(sequence).legitimate() })
	return slices.CompactFunc(all, func(a, b Case) bool { return a.Faults() == b.Faults() })
}

// smallest shrinks a failure, but no further than to one that is known.
func (s *Search) smallest(ctx context.Context, f Finding) Finding {
	// Only a gap may be too short for sparse probes.
	confirmed, sparse := f, f.Run.Invariant != history.Hitless
	width := min(max(1, s.Pool.Width(s.scratch(f.Case, f.number, sparse))), guesses)
	f.Case = shrink(f.Case, width, func(cases []Case) (fails []bool) {
		if ctx.Err() != nil || time.Since(s.began) > 2*s.For || s.explained(&f) {
			return nil
		}
		var jobs []pool.Job
		for _, c := range cases {
			jobs = append(jobs, s.scratch(c, f.number, sparse))
		}
		for _, o := range s.beside(ctx, jobs) {
			if fails = append(fails, f.like(o.Run)); f.like(o.Run) && slices.Index(fails, true) == len(fails)-1 {
				f.Run, f.signatures = o.Run, append(slices.Clip(confirmed.signatures), signature(o))
			}
		}
		return fails
	})
	return f
}

func (s *Search) scratch(c Case, number int, sparse bool) pool.Job {
	job := s.job(c, number, sparse)
	job.Scratch = true
	return job
}
