package sweep

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/reconverge/reconverge/reports"
)

var runName = regexp.MustCompile(`(?s)^sweep/([^/]+)/(?:(\d+) )?(.*)$`)

// Recall puts the sweep of an implementation together again from result folders, such as its shards.
// It returns nothing if they hold none.
func Recall(impl string, sources []*reports.Stored) (courses []Course) {
	for _, phase := range Phases() {
		course, swept := Course{Phase: phase}, false
		for _, source := range sources {
			for _, run := range source.Result.Runs {
				name := runName.FindStringSubmatch(run.Scenario)
				if run.Impl != impl || name == nil || name[1] != phase.Name {
					continue
				}
				if swept = true; run.Scenario == phase.Listing().ID {
					course.recallListing(source, run)
					continue
				}
				number, _ := strconv.Atoi(name[2]) // a point that was not listed has none
				point := course.point(number, name[3])
				point.Runs = append(point.Runs, run)
			}
		}
		if swept {
			// Where the shards' lists differ, a point that none of them tried stays in view.
			slices.SortStableFunc(course.Points, func(a, b Point) int { return cmp.Compare(a.Number, b.Number) })
			courses = append(courses, course)
		}
	}
	return courses
}

// recallListing keeps the gravest of a phase's listings, and the points of all.
func (c *Course) recallListing(source *reports.Stored, run reports.Run) {
	if c.Listing.Verdict == "" || slices.Index(gravity, safetyOf(run)) < slices.Index(gravity, safetyOf(c.Listing)) {
		c.Listing = run
	}
	// Without the evidence, which people delete, only the points that were tried are known.
	if h, err := source.History(run); err == nil && (run.Verdict == reports.Pass || run.Verdict == reports.Error) {
		for _, point := range Points(h) {
			c.point(point.Number, point.Name)
		}
	}
}

// point finds a point, or adds it.
func (c *Course) point(number int, name string) *Point {
	at := slices.IndexFunc(c.Points, func(p Point) bool { return p.Number == number && p.Name == name })
	if at < 0 {
		at, c.Points = len(c.Points), append(c.Points, Point{Number: number, Name: name})
	}
	return &c.Points[at]
}
