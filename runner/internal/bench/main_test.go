package main

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/explore"
)

func TestPercentileIsTheLeastValueThatCoversItsShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, percent := rapid.SliceOfN(rapid.IntRange(0, 50), 1, 60).Draw(t, "values"), rapid.IntRange(1, 100).Draw(t, "percent")
		covers := func(limit int) bool {
			return 100*len(slices.DeleteFunc(slices.Clone(values), func(v int) bool { return v > limit })) >= percent*len(values)
		}
		if got := percentile(values, percent); !covers(got) || covers(got-1) {
			t.Fatalf("got %d", got)
		}
	})
}

func TestRowsAreChosenByName(t *testing.T) {
	if all, err := choose(nil); err != nil || len(all) != len(rows) {
		t.Errorf("by default there are %d rows: %v", len(all), err)
	}
	if one, err := choose([]string{"bare=3,20"}); err != nil || len(one) != 1 || !slices.Equal(one[0].sizes, []int{3, 20}) {
		t.Errorf("got %v: %v", one, err)
	}
	for _, bad := range []string{"bear", "bare=", "bare=1", "bare=3,x", "headline=3"} {
		if _, err := choose([]string{bad}); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

func TestTheSummaryOfASearchIsRead(t *testing.T) {
	o := explore.Outcome{Verdicts: map[reports.Verdict]int{reports.Pass: 100, reports.Fail: 20, reports.Known: 3, reports.Error: 4}, Faults: 700, Labs: 50}
	if s, ok := readSearch(strings.Join(o.Lines(nil), "\n")); !ok || s != (search{judged: 123, unjudged: 4, faults: 700, labs: 50}) {
		t.Errorf("got %+v", s)
	}
}
