package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// Sweep is the sweep of one implementation.
type Sweep struct {
	Phases []Phase
	// At, if set, selects points. Limit, if set, bounds their number.
	At            string
	Limit, Repeat int
	// Fresh gives every point a lab of its own, so that no crash can cause or mend the harm of another.
	Fresh bool
	Shard pool.Shard
	Pool  *pool.Pool
	// Job makes the job of a plan. point is empty for a listing.
	Job func(p plan.Plan, phase Phase, point string) pool.Job
	// Replay makes the job of a plan that only the plan.yaml of its evidence repeats.
	Replay func(p plan.Plan, repeat int) pool.Job
}

// Run lists the points and crashes at them. The error is about storing results.
func (s *Sweep) Run(ctx context.Context) ([]Course, error) {
	courses, stored := s.list(ctx)
	type place struct{ course, point int }
	var places []place
	for c := range courses {
		for p := range courses[c].Points {
			places = append(places, place{c, p})
		}
	}
	var crashes []*crash
	for n, picked := range spread(len(places), s.Limit) {
		course := courses[places[picked].course]
		point := &course.Points[places[picked].point]
		for repeat := 1; repeat <= s.Repeat && s.Shard.Has(n); repeat++ {
			job := s.Job(course.Phase.Crash(point.Number, point.Name), course.Phase, point.Name)
			job.Repeat = repeat
			crashes = append(crashes, &crash{job: job, phase: course.Phase, point: point})
			stored = cmp.Or(stored, s.Pool.Folder.Plan(job.Blank())) // one that never ends must not go missing
		}
	}
	err := s.crashAt(ctx, s.Pool, crashes)
	for _, c := range crashes {
		c.point.Runs = append(c.point.Runs, c.runs...)
	}
	return courses, cmp.Or(stored, err)
}

func (s *Sweep) list(ctx context.Context) ([]Course, error) {
	// A point that is asked for by its phase and name needs no list, and may be one that not every list has.
	if s.At != "" && len(s.Phases) == 1 {
		return []Course{{Phase: s.Phases[0], Points: []Point{{Name: s.At}}}}, nil
	}
	courses, errs := make([]Course, len(s.Phases)), make([]error, len(s.Phases))
	var listings sync.WaitGroup
	for i, phase := range s.Phases {
		job := s.Job(phase.Listing(), phase, "")
		job.Repeat = max(1, s.Shard.Index) // every shard needs the list, and no two may hold the same run
		errs[i] = s.Pool.Folder.Plan(job.Blank())
		listings.Go(func() {
			listing, err := s.Pool.Do(ctx, job)
			courses[i], errs[i] = Course{Phase: phase, Listing: listing.Run}, errors.Join(errs[i], err)
			// A list is good even if the checks after it could not be judged.
			if verdict := listing.Run.Verdict; listing.History != nil && (verdict == reports.Pass || verdict == reports.Error) {
				courses[i].Points = Points(listing.History)
				errs[i] = errors.Join(errs[i], s.keep(courses[i]))
			}
		})
	}
	listings.Wait()
	if s.At != "" {
		courses = narrow(courses, s.At)
	}
	return courses, cmp.Or(errs...)
}

// keep stores the names of a course's points with its listing, so that the page can show those that no run tries.
func (s *Sweep) keep(c Course) error {
	names := []string{}
	for _, point := range c.Points {
		names = append(names, point.Name)
	}
	data, err := json.MarshalIndent(names, "", "  ")
	if err != nil {
		return err
	}
	evidence, err := s.Pool.Folder.Evidence(c.Listing.ID)
	if err != nil {
		return err
	}
	return evidence.WriteFile("points.json", data)
}

// narrow keeps the points that were asked for. If no list has any, each phase is tried with the name
// as it is, so that the result says that it was not reached and cannot pass for want of a crash.
func narrow(courses []Course, asked string) []Course {
	var narrowed, blind []Course
	for _, course := range courses {
		if course.Points = selected(course.Points, asked); len(course.Points) > 0 {
			narrowed = append(narrowed, course)
		}
		if course.Listing.Verdict == reports.Pass {
			course.Points = []Point{{Name: asked}}
		}
		blind = append(blind, course)
	}
	if narrowed == nil {
		return blind
	}
	return narrowed
}
