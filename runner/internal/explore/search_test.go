package explore

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// pretence is a pool without labs. A job ends with verdict at the first step that breaks.
type pretence struct {
	mu      sync.Mutex
	verdict reports.Verdict
	breaks  func(steps.Step) bool
	stored  []string
}

func (*pretence) Width(pool.Job) int { return 2 }

func (p *pretence) Outcomes(ctx context.Context, jobs []pool.Job) (outcomes []pool.Outcome, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, job := range jobs {
		run := reports.Run{Verdict: reports.Pass}
		h := &history.History{Steps: []history.Step{{End: 1}}, Checks: []history.Check{{Baseline: true}}}
		if at := slices.IndexFunc(job.Scenario.Steps, p.breaks); ctx.Err() != nil {
			run.Verdict = reports.Error
		} else if at >= 0 {
			run.Verdict, run.Invariant = p.verdict, history.Converge
			h.Steps = append(h.Steps, make([]history.Step, at+1)...)
		}
		if !job.Scratch {
			p.stored = append(p.stored, job.Scenario.ID)
		}
		outcomes = append(outcomes, pool.Outcome{Run: run, History: h})
	}
	return outcomes, nil
}

func searching(t *testing.T, p *pretence) (s *Search, kept *[]string) {
	kept = new([]string)
	return &Search{
		Space: NewSpace(load(t, "l2pop")[0], nil, plan.Size{}, 1), For: time.Hour, Plans: 80, Repeat: 3, Pool: p,
		Job:  func(p plan.Plan, _ int) pool.Job { return pool.Job{Scenario: pool.Scenario{Plan: p}} },
		Keep: func(f *Finding) error { *kept = append(*kept, f.File); return nil },
		Say:  func(string, ...any) {},
		Name: func(p plan.Plan) string { return p.ID },
	}, kept
}

func deletesFlows(step steps.Step) bool { return steps.Word(step) == "delete-flows" }

func run(ctx context.Context, t *testing.T, s *Search) string {
	if err := s.Run(ctx); err != nil {
		t.Fatal(err)
	}
	return strings.Join(s.Lines(func(file string) string { return file }), "\n")
}

func TestOneBugIsOneFindingAndIsNotRunIntoAgain(t *testing.T) {
	s, kept := searching(t, &pretence{verdict: reports.Fail, breaks: deletesFlows})
	text := run(t.Context(), t, s)
	if !slices.Equal(*kept, []string{"explore/delete-flows"}) || !strings.Contains(text, "reproduces 3 of 3 times; faults: 1") {
		t.Errorf("kept %q, and said\n%s", *kept, text)
	}
	if s.Verdicts[reports.Fail] > 2 || s.Verdicts[reports.Pass] < 70 {
		t.Errorf("the search did not go on past it: %v", s.Verdicts)
	}
}

func TestWhatIsNoFinding(t *testing.T) {
	first := true
	for want, p := range map[string]*pretence{
		"Left out as known":   {verdict: reports.Known, breaks: deletesFlows},
		"0 failed, 0 known, ": {verdict: reports.Error, breaks: deletesFlows},
		"Not confirmed, in 4 repeats": {verdict: reports.Fail, breaks: func(step steps.Step) bool {
			defer func() { first = first && !deletesFlows(step) }()
			return first && deletesFlows(step)
		}},
	} {
		s, kept := searching(t, p)
		if text := run(t.Context(), t, s); len(*kept) > 0 || !strings.Contains(text, want) || !strings.Contains(text, "Findings: 0") {
			t.Errorf("kept %q, and did not say %q:\n%s", *kept, want, text)
		}
	}
}

func TestAnInterruptKeepsWhatWasConfirmed(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s, kept := searching(t, &pretence{verdict: reports.Fail, breaks: deletesFlows})
	s.Say = func(format string, _ ...any) {
		if strings.HasPrefix(format, "Confirmed") {
			interrupt()
		}
	}
	if text := run(ctx, t, s); len(*kept) != 1 || !strings.HasSuffix((*kept)[0], "delete-flows") || !strings.Contains(text, "reproduces 2 of 2") {
		t.Errorf("kept %q, and said\n%s", *kept, text)
	}
}

func TestShardsTogetherRunTheWhole(t *testing.T) {
	ran := func(shards ...pool.Shard) []string {
		p := &pretence{breaks: func(steps.Step) bool { return false }}
		for _, shard := range shards {
			s, _ := searching(t, p)
			s.Shard = shard
			run(t.Context(), t, s)
		}
		return slices.Sorted(slices.Values(p.stored))
	}
	whole, parts := ran(pool.Shard{}), ran(pool.Shard{Index: 1, Of: 3}, pool.Shard{Index: 2, Of: 3}, pool.Shard{Index: 3, Of: 3})
	if len(whole) != 80 || !slices.Equal(whole, parts) {
		t.Errorf("the whole has %d plans, and the shards have %d or others", len(whole), len(parts))
	}
}
