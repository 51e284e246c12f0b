package page

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reconverge/reconverge/reports/internal/result"
)

func TestUnsafeWindowsAreNeighbouringPointsThatFail(t *testing.T) {
	r := &result.Result{Runs: []result.Run{{Scenario: "sweep/restart/00 no crash", Verdict: result.Pass}}}
	// In the order in which merged shards hold them. Point 6 was not tried.
	for _, p := range []crash{
		{Number: 1, Verdict: result.Pass}, {Number: 3, Verdict: result.Known}, {Number: 5, Verdict: result.Fail},
		{Number: 2, Verdict: result.Fail}, {Number: 4, Verdict: result.Error}, {Number: 7, Verdict: result.Fail},
	} {
		r.Runs = append(r.Runs, result.Run{Scenario: fmt.Sprintf("sweep/restart/%02d after: a change", p.Number), Verdict: p.Verdict})
	}
	var got []string
	for _, c := range newOverview(r).Courses {
		for _, p := range c.Points {
			got = append(got, fmt.Sprint(p.Number, p.Unsafe, p.Opens))
		}
	}
	want := []string{"1 false false", "2 true true", "3 true false", "4 false false", "5 true true", "7 true true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
