package page

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/reconverge/reconverge/reports/internal/result"
)

// course is the crashes of one phase of a sweep, in the order of the agent's changes.
type course struct {
	Impl, Phase string
	Points      []crash
}

type crash struct {
	Run, Number int
	Name        string
	Verdict     result.Verdict
	// Unsafe is set inside an unsafe window, and Opens on its first point, which also has the Reason.
	Unsafe, Opens bool
	Reason        string
}

// crashID matches the scenario of a run that crashed at a listed point. Reading the sweep from its
// runs means that merged shards show it whole.
var crashID = regexp.MustCompile(`^sweep/([^/]+)/(\d+) ((?:after|before): .*)$`)

func coursesOf(groups []*result.Group, index map[*result.Run]int) (courses []course) {
	for _, g := range groups {
		id := crashID.FindStringSubmatch(g.Worst.Scenario)
		if id == nil {
			continue
		}
		at := slices.IndexFunc(courses, func(c course) bool { return c.Impl == g.Impl && c.Phase == id[1] })
		if at < 0 {
			at, courses = len(courses), append(courses, course{Impl: g.Impl, Phase: id[1]})
		}
		number, _ := strconv.Atoi(id[2])
		verdict := g.Worst.Verdict
		courses[at].Points = append(courses[at].Points, crash{
			Run: index[g.Worst], Number: number, Name: id[3], Verdict: verdict,
			Unsafe: verdict == result.Fail || verdict == result.Known, Reason: result.Headline(g.Worst),
		})
	}
	for _, c := range courses {
		slices.SortStableFunc(c.Points, func(a, b crash) int { return cmp.Compare(a.Number, b.Number) })
		var last crash
		for i := range c.Points {
			p := &c.Points[i]
			p.Opens = p.Unsafe && (!last.Unsafe || last.Number != p.Number-1)
			last = *p
		}
	}
	return courses
}
