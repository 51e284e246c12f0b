package page

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/evidence"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// detail is what the script draws of one run. Times are milliseconds on the lab's clock.
type detail struct {
	Scenario string         `json:"scenario"`
	Impl     string         `json:"impl"`
	Verdict  result.Verdict `json:"verdict"`
	Headline string         `json:"headline"`
	Facts    [][2]string    `json:"facts"`
	Details  []string       `json:"details"`
	Causes   []result.Cause `json:"causes"`
	Notes    []string       `json:"notes"`
	Again    string         `json:"again"`
	// Missing says why some of what follows is not there.
	Missing  string    `json:"missing,omitempty"`
	Timeline *timeline `json:"timeline,omitempty"`
	Matrix   *matrix   `json:"matrix,omitempty"`
	Lab      *lab      `json:"lab,omitempty"`
	Logs     *logs     `json:"logs,omitempty"`
}

func newDetail(run *result.Run) *detail {
	d := &detail{
		Scenario: text(run.Scenario), Impl: text(run.Impl), Verdict: run.Verdict, Headline: text(result.Headline(run)),
		Details: texts(run.Details), Causes: []result.Cause{}, Again: plain.Line(run.Again), Facts: [][2]string{},
	}
	if run.Verdict == result.Pass {
		d.Headline = result.Timing(run)
	}
	for _, c := range run.Diagnosis[:min(len(run.Diagnosis), 40)] {
		d.Causes = append(d.Causes, result.Cause{Text: text(c.Text), Host: text(c.Host), Device: text(c.Device)})
	}
	var notes []string
	if run.Waiver != "" {
		notes = append(notes, "Known issue: "+run.Waiver)
	}
	for _, line := range run.LeftOut {
		notes = append(notes, "Left out: "+line)
	}
	for _, line := range run.Loosened {
		notes = append(notes, "Loosened: "+line)
	}
	d.Notes = texts(append(notes, run.Notes...))

	fact := func(name, value string) {
		if value != "" && value != "0s" {
			d.Facts = append(d.Facts, [2]string{name, text(value)})
		}
	}
	fact("lab", result.Size(run))
	fact("target", run.Conditions.Target)
	if run.Conditions.Nodes > 0 {
		fact("seed", fmt.Sprint(run.Conditions.Seed))
	}
	fact("resolution", plain.Seconds(run.ResolutionMS))
	fact("resolution in rotation", plain.Seconds(run.RotationMS))
	fact("lab up in", plain.Seconds(run.LabUpMS))
	fact("took", plain.Seconds(run.DurationMS))
	fact("evidence", run.Evidence)
	return d
}

// addEvidence never fails: a run with damaged evidence still has its verdict to show.
func (d *detail) addEvidence(run *result.Run, open Opener, logLines int) {
	if run.Evidence == "" {
		return
	}
	err := open(run, func(dir fs.FS) error {
		h, historyErr := evidence.ReadHistory(dir)
		var fault time.Duration
		if h != nil {
			d.Timeline, d.Matrix, d.Lab = newTimeline(h, run), newMatrix(h), newLab(h, run)
			fault = firstFault(h)
		}
		lines, logsErr := evidence.ReadLogs(dir)
		d.Logs = newLogs(lines, logLines, fault, suspects(run))
		return cmp.Or(historyErr, logsErr)
	})
	if errors.Is(err, fs.ErrNotExist) {
		d.Missing = "This run's history is not in the result folder, so it has no timeline."
	} else if err != nil {
		d.Missing = text("Its evidence could not be read: " + err.Error())
	}
}

// suspects names the hosts that a reader wants to see first.
func suspects(run *result.Run) []string {
	var hosts []string
	for _, c := range run.Diagnosis {
		hosts = append(hosts, c.Host)
	}
	return append(hosts, run.Conditions.Target)
}

// firstFault is when the baseline was done, or zero.
func firstFault(h *history.History) (at time.Duration) {
	for _, c := range h.Checks {
		if c.Baseline {
			at = max(at, c.End)
		}
	}
	return at
}

func ms(d time.Duration) float64 { return math.Round(float64(d)/1e5) / 10 }

type logs struct {
	Sources []string  `json:"sources"`
	Lines   []logLine `json:"lines"`
	Cut     int       `json:"cut"`
}

type logLine struct {
	At     float64 `json:"at"`
	Source int     `json:"source"`
	Text   string  `json:"text"`
}

// newLogs takes lines that come log by log. Of too many it keeps those nearest to the fault or to
// the end of their log, and more from the suspects.
func newLogs(lines []history.LogLine, limit int, fault time.Duration, suspects []string) *logs {
	if len(lines) == 0 {
		return nil
	}
	type ranked struct{ line, source, rank int }
	var all []ranked
	l := &logs{Cut: max(0, len(lines)-limit)}
	for start := 0; start < len(lines); {
		first := lines[start]
		n := slices.IndexFunc(lines[start:], func(l history.LogLine) bool { return l.Host != first.Host || l.Service != first.Service })
		if n < 0 {
			n = len(lines) - start
		}
		atFault, _ := slices.BinarySearchFunc(lines[start:start+n], fault, func(l history.LogLine, t time.Duration) int { return cmp.Compare(l.At, t) })
		weight := 8
		if slices.Contains(suspects, first.Host) {
			weight = 1
		}
		for i := range n {
			distance := min(max(i-atFault, 4*(atFault-i)), 2*(n-1-i))
			all = append(all, ranked{start + i, len(l.Sources), weight * (1 + distance)})
		}
		l.Sources = append(l.Sources, text(strings.TrimSpace(first.Host+" "+first.Service)))
		start += n
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.rank - b.rank })
	all = all[:min(len(all), limit)]
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(lines[a.line].At, lines[b.line].At), a.line-b.line) })
	for _, r := range all {
		l.Lines = append(l.Lines, logLine{ms(lines[r.line].At), r.source, plain.Line(plain.Clip(string(lines[r.line].Text), 600))})
	}
	return l
}
