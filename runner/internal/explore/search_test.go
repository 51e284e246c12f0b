package explore

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/known"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// pretence is a pool without labs. A job ends with verdict at the first step that breaks, once so many as
// spared have come before it in its lab.
type pretence struct {
	mu      sync.Mutex
	verdict reports.Verdict
	breaks  func(steps.Step) bool
	spared  int
	// faint makes it an error with sparse probes.
	faint  bool
	stored []string
	// replays holds the jobs of fresh labs, and labs those of the search.
	replays []pool.Job
	labs    map[*pool.Lab][]pool.Job
}

func (*pretence) Width(pool.Job) int { return 2 }

func (p *pretence) outcome(ctx context.Context, earlier []pool.Job, job pool.Job) pool.Outcome {
	o := pool.Outcome{Run: reports.Run{Verdict: reports.Pass}, Before: len(earlier)}
	o.History = &history.History{Steps: []history.Step{{End: 1}}, Checks: []history.Check{{Baseline: true}}}
	if !job.Scratch {
		p.stored = append(p.stored, job.Scenario.ID)
	}
	if ctx.Err() != nil {
		o.Run.Verdict = reports.Error
		return o
	}
	broken := 0
	for _, job := range append(slices.Clip(earlier), job) {
		o.First = len(o.History.Steps)
		for _, step := range job.Scenario.Steps {
			if o.History.Steps = append(o.History.Steps, history.Step{}); p.breaks(step) {
				broken++
			}
			if broken > p.spared {
				o.Run.Verdict, o.Run.Invariant = p.verdict, history.Converge
				if p.faint && job.Settings.Sparse {
					gap := reports.Check{Invariant: history.Hitless, Verdict: reports.Error, Times: reports.Times{BoundMS: 100, OutageMS: 130}}
					o.Run = reports.Run{Verdict: reports.Error, Checks: []reports.Check{gap}}
				}
				return o
			}
		}
	}
	return o
}

func (p *pretence) Outcomes(ctx context.Context, jobs []pool.Job) (outcomes []pool.Outcome, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, job := range jobs {
		p.replays, outcomes = append(p.replays, job), append(outcomes, p.outcome(ctx, nil, job))
	}
	return outcomes, nil
}

func (p *pretence) Continue(ctx context.Context, lab *pool.Lab, job pool.Job) (pool.Outcome, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.labs == nil {
		p.labs = map[*pool.Lab][]pool.Job{}
	}
	earlier := p.labs[lab]
	p.labs[lab] = append(earlier, job)
	return p.outcome(ctx, earlier, job), nil
}

func searching(t *testing.T, p *pretence) (s *Search, kept *[]string) {
	kept = new([]string)
	return &Search{
		Space: NewSpace(load(t, "l2pop")[0], nil, plan.Size{}, 1, nil), For: time.Hour, Plans: 80, Repeat: 3, Pool: p,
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

func TestWhatIsKnownToFailIsNotTried(t *testing.T) {
	file := filepath.Join(t.TempDir(), "known.yaml")
	if err := os.WriteFile(file, []byte(`issues:
  - {scenario: explore/*delete-flows*, impl: l2pop, invariant: converge, step: delete-flows, reason: They stay away.}
  - {scenario: explore/*restart-agent*, impl: l2pop, invariant: hitless, step: restart, reason: It flushes.}`), 0o644); err != nil {
		t.Fatal(err)
	}
	issues, err := known.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	s, _ := searching(t, &pretence{verdict: reports.Fail, breaks: deletesFlows})
	if !s.Space.move("restart-agent").Is(steps.Gentle) {
		t.Fatal("a restart of the agent need not be hitless")
	}
	s.Space = NewSpace(s.Space.impl, nil, plan.Size{}, 1, issues)
	text := run(t.Context(), t, s)
	if s.Verdicts[reports.Fail] > 0 || !strings.Contains(text, "Left out as known: explore/delete-flows (They stay away.)") {
		t.Errorf("it said\n%s", text)
	}
	if s.Space.move("restart-agent").Is(steps.Gentle) || !strings.Contains(text, "hitless of explore/restart-agent (It flushes.)") {
		t.Errorf("a restart of the agent must still be hitless, or it is not said that it need not:\n%s", text)
	}
}

func TestWhatIsNoFinding(t *testing.T) {
	first := true
	for want, p := range map[string]*pretence{
		"Left out as known":   {verdict: reports.Known, breaks: deletesFlows},
		"0 failed, 0 known, ": {verdict: reports.Error, breaks: deletesFlows},
		"Not confirmed, in ": {verdict: reports.Fail, breaks: func(step steps.Step) bool {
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

func TestOnlyAFileThatIsWrittenIsNamed(t *testing.T) {
	p := &pretence{verdict: reports.Fail, breaks: deletesFlows}
	s, kept := searching(t, p)
	var named []string
	s.Name = func(p plan.Plan) string { named = append(named, p.ID); return p.ID }
	// The smallest case passes with all the probes.
	job, shrinking := s.Job, false
	s.Say = func(format string, _ ...any) { shrinking = shrinking || strings.HasPrefix(format, "Confirmed") }
	s.Job = func(p plan.Plan, number int) pool.Job {
		if shrinking && p.ID == "explore/delete-flows" {
			p.Steps = nil
		}
		return job(p, number)
	}
	s.Findings = 1
	if run(t.Context(), t, s); len(*kept) != 1 || !slices.Equal(named, *kept) {
		t.Errorf("named %q, and kept %q", named, *kept)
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

func TestLabsAreSharedUnlessFreshOnesAreAskedFor(t *testing.T) {
	for _, fresh := range []bool{false, true} {
		p := &pretence{breaks: func(steps.Step) bool { return false }}
		s, _ := searching(t, p)
		s.Fresh = fresh
		if run(t.Context(), t, s); s.Labs != len(p.labs) || fresh && s.Labs != 80 || !fresh && s.Labs > 40 {
			t.Errorf("fresh is %t, and 80 plans had %d labs, counted as %d", fresh, len(p.labs), s.Labs)
		}
		for _, jobs := range p.labs {
			for _, job := range jobs {
				if len(jobs) > plansPerLab || job.Settings.Sparse == fresh || !reflect.DeepEqual(job.Scenario.Lab, jobs[0].Scenario.Lab) {
					t.Fatalf("%s, with %+v, is one of %d plans in a lab of %+v", job.Scenario.ID, job.Settings, len(jobs), jobs[0].Scenario.Lab)
				}
			}
		}
	}
}

func TestWhatBuildsUpIsRepeatedAloneThenWithItsPastAndThenShrunk(t *testing.T) {
	// No single plan has so many.
	p := &pretence{verdict: reports.Fail, spared: 7, breaks: func(step steps.Step) bool { return steps.Word(step) == "add-workload" }}
	s, _ := searching(t, p)
	s.Findings, s.Plans = 1, 400
	text := run(t.Context(), t, s)
	if len(s.Confirmed()) != 1 {
		t.Fatal(text)
	}
	confirming := 2 + slices.IndexFunc(p.replays, func(job pool.Job) bool { return failed(p.outcome(t.Context(), nil, job).Run) })
	alone, whole, f := p.replays[0].Scenario, p.replays[confirming-1].Scenario, s.Confirmed()[0]
	if !strings.HasSuffix(whole.ID, strings.TrimPrefix(alone.ID, "explore/")) || len(whole.Steps) <= len(alone.Steps) {
		t.Errorf("it repeated %s, and then %s", alone.ID, whole.ID)
	}
	if f.Faults() >= f.Original || p.outcome(t.Context(), nil, s.Job(f.Plan(), 0)).Run.Verdict != reports.Fail {
		t.Errorf("the finding was not shrunk, or does not fail by itself:\n%s", text)
	}
	for _, job := range slices.Concat(p.replays[:confirming], p.replays[len(p.replays)-s.Repeat:]) {
		if job.Settings.Sparse {
			t.Errorf("%s was confirmed with fewer probes", job.Scenario.ID)
		}
	}
}

func TestWhatIsKnownIsNotRepeated(t *testing.T) {
	p := &pretence{verdict: reports.Known, breaks: deletesFlows}
	s, _ := searching(t, p)
	if run(t.Context(), t, s); len(p.replays) > 0 || s.Verdicts[reports.Known] == 0 {
		t.Errorf("%d known failures took %d more labs", s.Verdicts[reports.Known], len(p.replays))
	}
}

func TestAGapThatSparseProbesCannotTellIsFoundWithAll(t *testing.T) {
	s, kept := searching(t, &pretence{verdict: reports.Fail, breaks: deletesFlows, faint: true})
	if text := run(t.Context(), t, s); len(*kept) != 1 || s.Verdicts[reports.Error] == 0 {
		t.Errorf("kept %q, and said\n%s", *kept, text)
	}
}

func TestARoundThatIsKnownToLosePacketsNeedOnlyConverge(t *testing.T) {
	s := NewSpace(load(t, "l2pop")[0], nil, plan.Size{}, 1, nil)
	of := func(names ...string) (r round) {
		for _, name := range names {
			r.faults = append(r.faults, aimed(s.move(name), selector.Target))
		}
		return r
	}
	lab := s.empty(richLab())
	left := failure{lab.with(of("restart-agent")), history.Hitless}.spare(lab.with(of("pause-store", "restart-agent"), of("kill-agent"), of("restart-agent")))
	var gentle []bool
	for _, r := range left.(sequence).rounds {
		gentle = append(gentle, r.gentle())
	}
	if !slices.Equal(gentle, []bool{false, true, false}) {
		t.Errorf("whether its rounds must be hitless is %v", gentle)
	}
}
