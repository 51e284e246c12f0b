package page

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/reconverge/reconverge/reports/internal/result"
)

func TestASweepShowsEveryPointAndItsUnsafeWindows(t *testing.T) {
	r := &result.Result{Runs: []result.Run{{Scenario: "sweep/restart/00 no crash", Verdict: result.Pass}}}
	// In the order in which merged shards hold them. Points 6 and 8 were not tried.
	for _, p := range []sweepPoint{
		{Number: 1, Verdict: result.Pass}, {Number: 3, Verdict: result.Known}, {Number: 5, Verdict: result.Fail},
		{Number: 2, Verdict: result.Fail}, {Number: 4, Verdict: result.Error}, {Number: 7, Verdict: result.Fail},
	} {
		r.Runs = append(r.Runs, result.Run{Scenario: fmt.Sprintf("sweep/restart/%02d after: a change", p.Number), Verdict: p.Verdict})
	}
	names, err := json.Marshal(slices.Repeat([]string{"after: a change"}, 8))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range newOverview(r, func(_ *result.Run, use func(fs.FS) error) error { return use(fstest.MapFS{pointsFile: {Data: names}}) }).Courses {
		for _, p := range c.Points {
			got = append(got, fmt.Sprintf("%d %s %t", p.Number, p.Safety(), p.Opens))
		}
	}
	want := []string{
		"1 safe false", "2 unsafe true", "3 known false", "4 not judged false", "5 unsafe true", "6 not tried false", "7 unsafe true", "8 not tried false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
