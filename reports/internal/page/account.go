package page

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	// wholeAccounts is how many runs that went wrong get a timeline and log lines without the script.
	wholeAccounts = 50
	accountRows   = 60
	accountLines  = 20
)

// account is a run for a reader whose browser runs neither script nor style. Its bars are SVG, whose
// attributes no content security policy blocks.
type account struct {
	Index int
	// Run has no timeline, matrix, lab or logs.
	Run   detail
	Rows  []accountRow
	Lines []accountLine
	// Moment is the failure's place on the bars, in percent.
	Moment float64
}

type accountRow struct {
	act
	Boxes []box
}

// box is a part of a bar, in percent of its width and height.
type box struct {
	X, Width, Height float64
	Verdict          result.Verdict
}

// Y puts a box on the ground.
func (b box) Y() float64 { return 100 - b.Height }

type accountLine struct {
	At           float64
	Source, Text string
	// Moment marks the failure's place among the lines.
	Moment bool
}

func newAccount(index int, d *detail, whole bool) account {
	a := account{Index: index, Run: *d}
	a.Run.Timeline, a.Run.Matrix, a.Run.Lab, a.Run.Logs = nil, nil, nil, nil
	if !whole {
		a.Run.Failure, a.Run.Crashes = nil, nil
		if d.Files != nil {
			a.Run.Files = &files{Folder: d.Files.Folder}
		}
		return a
	}
	if d.Timeline != nil {
		a.addTimeline(d.Timeline)
	}
	if d.Logs != nil {
		a.addLines(d)
	}
	return a
}

func (a *account) addTimeline(t *timeline) {
	x := func(at float64) float64 { return min(max(100*(at-t.Start)/max(t.End-t.Start, 1), 0), 100) }
	between := func(from, to, height float64, v result.Verdict) box {
		return box{min(x(from), 99.5), max(x(to)-x(from), 0.5), height, v}
	}
	a.Moment = min(x(t.Moment), 99.5)
	acts := slices.DeleteFunc(slices.Clone(t.Acts), func(act act) bool { return t.Start > 0 && act.SetUp })
	for _, act := range acts[max(0, len(acts)-accountRows):] {
		row := accountRow{act: act}
		for _, bar := range act.Bars {
			if act.Kind == "excuse" {
				row.Boxes = append(row.Boxes, between(bar[0], bar[1], 30, result.Error))
			} else {
				row.Boxes = append(row.Boxes, between(bar[0], bar[1], 100, act.Verdict))
			}
		}
		a.Rows = append(a.Rows, row)
	}
	for _, lane := range t.Paths {
		row := accountRow{act: act{Kind: "paths", Text: "paths: " + lane.Name}}
		points := lane.Series
		for step := 2; len(points) > accountRows; step *= 2 {
			points = coarsen(lane.Series, step)
		}
		for i, p := range points[:max(0, len(points)-1)] {
			from, to, all := float64(p[atMS]), float64(points[i+1][atMS]), float64(max(1, p[expected]+p[forbidden]))
			for _, layer := range []box{{Height: float64(p[excused] + p[down] + p[unsure]), Verdict: result.Error}, {Height: float64(p[down] + p[unsure] + p[leaked]), Verdict: result.Fail}} {
				if layer.Height > 0 && to > t.Start {
					row.Boxes = append(row.Boxes, between(from, to, min(max(100*layer.Height/all, 15), 100), layer.Verdict))
				}
			}
		}
		a.Rows = append(a.Rows, row)
	}
}

// addLines keeps the lines on both sides of the failure, or else the last ones.
func (a *account) addLines(d *detail) {
	lines := d.Logs.Lines
	at := len(lines)
	if d.Failure != nil {
		at, _ = slices.BinarySearchFunc(lines, ms(d.Failure.from), func(l logLine, t float64) int { return cmp.Or(cmp.Compare(l.At, t), -1) })
	}
	add := func(lines []logLine) {
		for _, l := range lines {
			a.Lines = append(a.Lines, accountLine{At: l.At, Source: d.Logs.Sources[l.Source], Text: l.Text})
		}
	}
	add(lines[max(0, at-accountLines):at])
	if d.Failure != nil {
		a.Lines = append(a.Lines, accountLine{At: ms(d.Failure.from), Text: d.Failure.When, Moment: true})
	}
	add(lines[at:min(len(lines), at+accountLines/2)])
}

// colour is a verdict's colour where the style is blocked. Each shows on white and on black.
func colour(v result.Verdict) string {
	colours := map[result.Verdict]string{
		result.Pass: "#1f9d7a", result.Fail: "#e0434f", result.Error: "#d18a1d", result.Known: "#8c62dd", result.Skip: "#8892a2",
	}
	return cmp.Or(colours[v], "#4f7be8")
}
