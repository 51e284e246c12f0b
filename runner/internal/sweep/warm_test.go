package sweep

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// pretence is a pool without labs. judge is given the points at which a lab has crashed, and tried lists them for each run.
type pretence struct {
	judge   func(points string) reports.Run
	crashed map[*pool.Lab]string
	jobs    map[*pool.Lab]int
	tried   []string
}

func (*pretence) Width(pool.Job) int { return 1 }

func (p *pretence) Continue(_ context.Context, lab *pool.Lab, job pool.Job) (pool.Outcome, error) {
	for _, step := range job.Scenario.Steps {
		if crash, ok := step.(steps.CrashAt); ok {
			p.crashed[lab] += crash.Point
		}
	}
	p.jobs[lab]++
	p.tried = append(p.tried, p.crashed[lab])
	return pool.Outcome{Run: p.judge(p.crashed[lab]), Before: p.jobs[lab] - 1}, nil
}

func TestOnlyAPassIsTakenFromAWarmLab(t *testing.T) {
	fail := reports.Run{Verdict: reports.Fail}
	unreached := reports.Run{Verdict: reports.Error, Evidence: "f", Reason: "start agent: " + steps.NotReached}
	for name, c := range map[string]struct {
		fresh         bool
		wrong         []string
		run           reports.Run
		tried, points string
	}{
		"all safe":               {tried: "[a ab abc abcd]", points: "[safe safe safe safe]"},
		"fresh labs":             {fresh: true, tried: "[a b c d]", points: "[safe safe safe safe]"},
		"unsafe by itself":       {wrong: []string{"ab", "b"}, run: fail, tried: "[a ab b c cd]", points: "[safe UNSAFE safe safe]"},
		"unsafe after others":    {wrong: []string{"abc"}, run: fail, tried: "[a ab abc c abc d]", points: "[safe safe UNSAFE safe]"},
		"missed when warm":       {wrong: []string{"ab"}, run: unreached, tried: "[a ab b c d]", points: "[safe safe safe safe]"},
		"missed when fresh, too": {wrong: []string{"ab", "b"}, run: unreached, tried: "[a ab b c cd]", points: "[safe not reached safe safe]"},
	} {
		p := &pretence{crashed: map[*pool.Lab]string{}, jobs: map[*pool.Lab]int{}, judge: func(points string) reports.Run {
			if slices.Contains(c.wrong, points) {
				return c.run
			}
			return reports.Run{Verdict: reports.Pass}
		}}
		s := &Sweep{Fresh: c.fresh, Replay: func(p plan.Plan, _ int) pool.Job { return pool.Job{Scenario: pool.Scenario{Plan: p}} }}
		var crashes []*crash
		for _, point := range []string{"a", "b", "c", "d"} {
			crashes = append(crashes, &crash{job: s.Replay(Phases()[1].Crash(0, point), 1), phase: Phases()[1]})
		}
		if err := s.crashAt(t.Context(), p, crashes); err != nil {
			t.Fatal(err)
		}
		var points []Safety
		for _, crash := range crashes {
			safety, _ := Point{Runs: crash.runs}.worst()
			points = append(points, safety)
		}
		if fmt.Sprint(p.tried) != c.tried || fmt.Sprint(points) != c.points {
			t.Errorf("%s: it tried %v, and found %v", name, p.tried, points)
		}
	}
}
