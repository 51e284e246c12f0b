package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Safety is what a crash at a point showed.
type Safety string

// Only Safe and Unsafe say anything about the implementation.
const (
	Unsafe     Safety = "UNSAFE"
	Known      Safety = "known"
	NotJudged  Safety = "not judged"
	NotReached Safety = "not reached"
	Safe       Safety = "safe"
	NotTried   Safety = "not tried"
)

// gravity lists them, the gravest first.
var gravity = []Safety{Unsafe, Known, NotJudged, NotReached, Safe, NotTried}

// Point is a moment of a phase, and the runs that crashed there.
type Point struct {
	// Number is its place in the phase, from 1, or 0 if it was not listed.
	Number int
	Name   string
	Runs   []reports.Run
}

func safetyOf(run reports.Run) Safety {
	switch {
	case run.Verdict == reports.Pass:
		return Safe
	case run.Verdict == reports.Fail:
		return Unsafe
	case run.Verdict == reports.Known:
		return Known
	case run.Evidence == "": // no lab started
		return NotTried
	case missed(run):
		return NotReached
	}
	return NotJudged
}

func missed(run reports.Run) bool { return strings.Contains(run.Reason, ": "+steps.NotReached) }

// worst speaks for the point: one that was unsafe once is unsafe.
func (p Point) worst() (Safety, reports.Run) {
	if len(p.Runs) == 0 {
		return NotTried, reports.Run{}
	}
	// Of equals the last speaks, since a replay comes after the run in a warm lab.
	runs := slices.Clone(p.Runs)
	slices.Reverse(runs)
	run := slices.MinFunc(runs, func(a, b reports.Run) int {
		return slices.Index(gravity, safetyOf(a)) - slices.Index(gravity, safetyOf(b))
	})
	return safetyOf(run), run
}

// Course is a phase as one implementation went through it.
type Course struct {
	Phase Phase
	// Listing is the run with no crash. It has no verdict if the points were not listed.
	Listing reports.Run
	Points  []Point
}

// Window is the points of a course from First to Last, which all failed.
type Window struct{ First, Last int }

// Windows finds the unsafe windows. A point with no verdict ends one, since nothing is known of it.
func (c Course) Windows() (windows []Window) {
	for i, point := range c.Points {
		if safety, _ := point.worst(); safety != Unsafe && safety != Known {
			continue
		}
		if last := len(windows) - 1; last >= 0 && windows[last].Last == i-1 && c.follows(i) {
			windows[last].Last = i
		} else {
			windows = append(windows, Window{i, i})
		}
	}
	return windows
}

// follows reports whether the point at an index comes right after the one before it. A selection has gaps.
func (c Course) follows(i int) bool { return c.Points[i].Number == c.Points[i-1].Number+1 }

// Lines shows an implementation's changes in order, with the unsafe windows marked.
func Lines(impl string, courses []Course) []string {
	lines := []string{"Sweep of " + impl}
	counts, windows := map[Safety]int{}, 0
	for _, c := range courses {
		lines = append(append(lines, ""), c.lines()...)
		windows += len(c.Windows())
		for _, point := range c.Points {
			safety, _ := point.worst()
			counts[safety]++
		}
	}
	tally := fmt.Sprintf("Unsafe windows: %d.", windows)
	var parts []string
	for _, safety := range gravity {
		if counts[safety] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[safety], strings.ToLower(string(safety))))
		}
	}
	if parts == nil {
		parts = []string{"none"}
	}
	return append(lines, "", tally+" Points: "+strings.Join(parts, ", ")+".")
}

func (c Course) lines() []string {
	switch verdict := c.Listing.Verdict; {
	case verdict == reports.Skip:
		return []string{c.Phase.Name + ": skipped, because " + c.Listing.Reason}
	case verdict == reports.Error && len(c.Points) == 0:
		return []string{c.Phase.Name + ": not swept, because its changes could not be listed: " + c.Listing.Reason}
	case verdict == reports.Fail, verdict == reports.Known:
		return []string{c.Phase.Name + ": not swept, because it fails with no crash: " + c.Listing.Reason}
	case len(c.Points) == 0:
		return []string{c.Phase.Name + ": no change was seen"}
	}
	lines, windows := []string{c.Phase.Name + ":"}, c.Windows()
	if c.Listing.Verdict == reports.Error {
		lines = append(lines, "  the run with no crash was not judged, so a failure may not be the crash's doing: "+c.Listing.Reason)
	}
	for i, point := range c.Points {
		safety, run := point.worst()
		at := slices.IndexFunc(windows, func(w Window) bool { return w.First <= i && i <= w.Last })
		margin := " "
		if at >= 0 {
			margin = "|"
		}
		number := strings.TrimPrefix(strconv.Itoa(point.Number), "0")
		lines = append(lines, fmt.Sprintf("  %s %3s  %-11s  %s", margin, number, safety, point.Name))
		if safety == NotJudged || run.Verdict == reports.Skip {
			lines = append(lines, "           "+run.Reason)
		}
		if at >= 0 && i == windows[at].Last {
			lines = append(lines, c.describe(windows[at])...)
		}
	}
	return lines
}

func (c Course) describe(w Window) []string {
	text := "unsafe from " + strconv.Quote(c.Points[w.First].Name)
	if next := w.Last + 1; next < len(c.Points) && c.follows(next) {
		if safety, _ := c.Points[next].worst(); safety == Safe {
			text += " until " + strconv.Quote(c.Points[next].Name)
		}
	}
	_, run := c.Points[w.First].worst()
	lines := []string{"  '-> " + text, fmt.Sprintf("      %s: %s", run.Invariant, run.Reason)}
	for _, cause := range run.Diagnosis[:min(1, len(run.Diagnosis))] {
		lines = append(lines, "      "+cause.Text)
	}
	return append(lines, "      again: "+run.Again)
}
