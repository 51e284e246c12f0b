package pool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

func load(t *testing.T, spec string) *fixtures.Implementation {
	t.Helper()
	impl, err := fixtures.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return impl
}

func jobOf(id string, impl *fixtures.Implementation, skipped bool) Job {
	job := Job{Scenario: Scenario{Plan: plan.Plan{ID: id}}, Impl: impl, Repeat: 1, Conditions: Conditions(plan.Size{}, plan.Size{}, 1)}
	if skipped {
		job.Scenario.Needs = []fixtures.Need{"feature:none-has-this"}
	}
	return job
}

func ids(jobs []Job) (list []string) {
	for i := range jobs {
		list = append(list, jobs[i].ID())
	}
	slices.Sort(list)
	return list
}

func TestShardsAreEvenAndMakeUpTheWhole(t *testing.T) {
	impls := []*fixtures.Implementation{load(t, "hostsubnet"), load(t, "l2pop")}
	rapid.Check(t, func(t *rapid.T) {
		var jobs []Job
		for n := range rapid.IntRange(0, 25).Draw(t, "jobs") {
			jobs = append(jobs, jobOf(fmt.Sprint("s/", n), rapid.SampledFrom(impls).Draw(t, "impl"), rapid.Bool().Draw(t, "skipped")))
		}
		of := rapid.IntRange(1, 7).Draw(t, "shards")
		shuffled := rapid.Permutation(jobs).Draw(t, "order")
		var all []Job
		counts := map[string][]int{}
		for index := 1; index <= of; index++ {
			taken, split := Shard{index, of}.Take(jobs)
			if again, same := (Shard{index, of}).Take(shuffled); !slices.Equal(ids(again), ids(taken)) || *same != *split {
				t.Fatal("the order of the jobs changes the split")
			}
			labs := slices.DeleteFunc(slices.Clone(taken), func(j Job) bool { return j.Skipped() != "" })
			own := map[string]int{"all": len(taken), "labs": len(labs), "skips": len(taken) - len(labs), "hostsubnet": 0, "l2pop": 0}
			for _, job := range labs {
				own[job.Impl.String()]++
			}
			for kind, n := range own {
				counts[kind] = append(counts[kind], n)
			}
			if split.Spare != (len(labs) == 0 && counts["labs"][0] > 0) {
				t.Fatalf("shard %d has %d labs, and Spare is %t", index, len(labs), split.Spare)
			}
			all = append(all, taken...)
		}
		if !slices.Equal(ids(all), ids(jobs)) {
			t.Fatalf("the shards hold %v", ids(all))
		}
		for kind, list := range counts {
			if slices.Max(list)-slices.Min(list) > 1 {
				t.Fatalf("%s: the shards have %v", kind, list)
			}
		}
	})
}

func TestTypedOptionsWinOverTheScenarios(t *testing.T) {
	for spec, want := range map[string]string{"l2pop": "l2pop,tunnel=gre", "l2pop,tunnel=vxlan": "l2pop,tunnel=vxlan"} {
		job := jobOf("s/a", load(t, spec), false)
		job.Scenario.Options = map[string]string{"tunnel": "gre"}
		if job.Fit(); job.Blank().Impl != want || job.Skipped() != "" {
			t.Errorf("%s runs as %s %s", spec, job.Impl, job.Skipped())
		}
	}
	job := jobOf("s/a", load(t, "l2pop"), false)
	job.Scenario.Options = map[string]string{"none-has-this": "1"}
	if job.Fit(); job.Skipped() == "" {
		t.Error("a job runs without its scenario's option")
	}
}

func TestHeavyLabsGetMoreOfTheMachine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	pretend(t, roomy)
	manifest := filepath.Join(t.TempDir(), "heavy.yaml")
	if err := os.WriteFile(manifest, []byte("extends: l2pop\ncores: 0.6\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ parallel, nodes, width int }{{0, 2, 3}, {0, 3, 3}, {0, 6, 1}, {0, 100, 1}, {3, 100, 3}} {
		job := jobOf("s/a", load(t, manifest), false)
		job.Conditions.Nodes = c.nodes
		if got := (&Pool{Parallel: c.parallel}).Width(job); got != c.width {
			t.Errorf("%+v: %d labs run at once", c, got)
		}
	}
}

func TestASearchGoesOnBesideALabThatWouldFillTheMachine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	manifest := filepath.Join(t.TempDir(), "heavy.yaml")
	if err := os.WriteFile(manifest, []byte("extends: l2pop\ncores: 2\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		amid      bool
		megabytes int64
		fit       bool
	}{{true, 16_000, true}, {false, 16_000, false}, {true, 3000, false}} {
		m := roomy
		m.megabytes = c.megabytes
		pretend(t, m)
		p, full := &Pool{}, jobOf("s/a", load(t, manifest), false)
		full.Amid = c.amid
		sparse := full
		sparse.Settings.Sparse = true
		if fit := p.weight(&full)+p.weight(&sparse) <= p.capacity(); fit != c.fit || p.Width(full) != 1 {
			t.Errorf("%+v: they weigh %d and %d", c, p.weight(&full), p.weight(&sparse))
		}
	}
}

type tally struct {
	sync.Mutex
	planned int
}

func (t *tally) Planned(more int)         { t.Lock(); t.planned += more; t.Unlock() }
func (*tally) Doing(*Job, string)         {}
func (*tally) Finished(*Job, reports.Run) {}

func TestJobsThatNeedNoLabNeedNoRoom(t *testing.T) {
	folder, err := reports.Create(t.TempDir(), reports.Result{})
	if err != nil {
		t.Fatal(err)
	}
	progress := &tally{}
	p := &Pool{Parallel: 1, Folder: folder, Progress: progress}
	if _, err := p.Run(t.Context(), nil); err != nil || !p.room.TryAcquire(1) {
		t.Fatal("an idle pool has no room", err)
	}
	skipped := jobOf("s/skipped", load(t, "l2pop"), true)
	scratch := skipped
	scratch.Scratch = true
	_, err = p.Run(t.Context(), []Job{skipped, scratch, skipped})
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	_, late := p.Do(interrupted, jobOf("s/late", skipped.Impl, false))
	result, unwritten := folder.Finish()
	if err := errors.Join(err, late, unwritten); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, run := range result.Runs {
		got = append(got, fmt.Sprint(run.Verdict, " ", run.Repeat))
	}
	if want := []string{"skip 1", "skip 2", "error 1"}; !slices.Equal(got, want) || progress.planned != len(want) {
		t.Errorf("%d were planned, and the runs are %q", progress.planned, got)
	}
}

func TestAScenarioInGoThatEndsWithItsPathsDownIsRefused(t *testing.T) {
	job := jobOf("ends/down", nil, false)
	job.Scenario.Steps = []steps.Step{steps.Blackhole{}, steps.Down{}}
	if err := job.Scenario.validate(); err == nil || !strings.Contains(err.Error(), "after blackhole, so nothing would be proved") {
		t.Errorf("got %v", err)
	}
}

func TestASecondTenantLeavesTheTargetAPairAndKeepsGivenCounts(t *testing.T) {
	for _, c := range []struct {
		scenario, asked plan.Size
		tenants         int
		layout          []int
	}{
		{plan.Size{}, plan.Size{}, 2, []int{2, 3, 2}},
		{plan.Size{}, plan.Size{Nodes: 2}, 2, []int{2, 3}},
		{plan.Size{}, plan.Size{Workloads: 2}, 1, []int{2, 2, 2}},
		{plan.Size{}, plan.Size{Workloads: 4}, 2, []int{4, 4, 4}},
		{plan.Size{Workloads: 1}, plan.Size{}, 1, []int{1, 1, 1}},
		{plan.Size{Layout: []int{3, 1}}, plan.Size{}, 1, []int{3, 1}},
		{plan.Size{Tenants: 2}, plan.Size{Workloads: 2}, 2, []int{2, 2, 2}},
	} {
		c.scenario.SecondTenant = true
		got := Conditions(c.scenario, c.asked, 2)
		var layout []int
		for n := range got.Nodes {
			layout = append(layout, got.WorkloadsOn(n))
		}
		if got.Tenants != c.tenants || !slices.Equal(layout, c.layout) {
			t.Errorf("%+v under %+v: %d tenants on %v", c.scenario, c.asked, got.Tenants, layout)
		}
	}
}
