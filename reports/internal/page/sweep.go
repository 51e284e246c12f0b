package page

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/reconverge/reconverge/reports/internal/result"
)

// pointsFile is in the evidence of a phase's run with no crash. It names all the points, in order.
const pointsFile = "points.json"

// course is the points of one phase of a sweep, in the order of the agent's changes.
type course struct {
	Impl, Phase string
	Points      []sweepPoint
}

type sweepPoint struct {
	Run, Number int
	Name        string
	// Verdict is empty if the point was not tried, and it then has no Run.
	Verdict result.Verdict
	// Unsafe is set inside an unsafe window, and Opens on its first point, which also has the Reason.
	Unsafe, Opens bool
	Reason        string
}

// Safety is the point's word in sweep.md.
func (p sweepPoint) Safety() string {
	words := map[result.Verdict]string{"": "not tried", result.Pass: "safe", result.Fail: "unsafe", result.Known: "known"}
	return cmp.Or(words[p.Verdict], "not judged")
}

// Tried counts the points that were.
func (c course) Tried() int {
	return len(slices.DeleteFunc(slices.Clone(c.Points), func(p sweepPoint) bool { return p.Verdict == "" }))
}

// sweepID matches the scenario of a run that listed a phase's points, or crashed at a listed one. Reading
// the sweep from its runs means that merged shards show it whole.
var sweepID = regexp.MustCompile(`(?s)^sweep/([^/]+)/(?:00 no crash|(\d+) ((?:after|before): .*))$`)

func coursesOf(groups []*result.Group, index map[*result.Run]int, open Opener) (courses []course) {
	for _, g := range groups {
		id := sweepID.FindStringSubmatch(g.Worst.Scenario)
		if id == nil {
			continue
		}
		at := slices.IndexFunc(courses, func(c course) bool { return c.Impl == g.Impl && c.Phase == id[1] })
		if at < 0 {
			at, courses = len(courses), append(courses, course{Impl: g.Impl, Phase: id[1]})
		}
		if id[2] == "" {
			courses[at].Points = append(courses[at].Points, listedPoints(g, open)...)
			continue
		}
		number, _ := strconv.Atoi(id[2])
		verdict := g.Worst.Verdict
		courses[at].Points = append(courses[at].Points, sweepPoint{
			Run: index[g.Worst], Number: number, Name: id[3], Verdict: verdict,
			Unsafe: verdict == result.Fail || verdict == result.Known, Reason: result.Headline(g.Worst),
		})
	}
	for i := range courses {
		courses[i].order()
	}
	return slices.DeleteFunc(courses, func(c course) bool { return len(c.Points) == 0 })
}

// listedPoints returns the points of every shard's list. Without the evidence, which people delete, there are none.
func listedPoints(listing *result.Group, open Opener) (points []sweepPoint) {
	for _, run := range listing.Runs {
		var names []string
		_ = open(run, func(dir fs.FS) error {
			data, err := fs.ReadFile(dir, pointsFile)
			return cmp.Or(err, json.Unmarshal(data, &names))
		})
		for i, name := range names {
			if p := (sweepPoint{Number: i + 1, Name: name}); !slices.Contains(points, p) {
				points = append(points, p)
			}
		}
	}
	return points
}

// order sorts the points, keeps a listed one only if no run tried it, and finds the windows.
func (c *course) order() {
	all := slices.Clone(c.Points)
	c.Points = slices.DeleteFunc(c.Points, func(p sweepPoint) bool {
		return p.Verdict == "" && slices.ContainsFunc(all, func(q sweepPoint) bool { return q.Verdict != "" && q.Number == p.Number && q.Name == p.Name })
	})
	slices.SortStableFunc(c.Points, func(a, b sweepPoint) int { return cmp.Compare(a.Number, b.Number) })
	var last sweepPoint
	for i := range c.Points {
		p := &c.Points[i]
		p.Opens = p.Unsafe && (!last.Unsafe || last.Number != p.Number-1)
		last = *p
	}
}
