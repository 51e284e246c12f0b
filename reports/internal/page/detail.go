package page

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/evidence"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// detail is what the script draws of one run. Times are milliseconds on the lab's clock.
type detail struct {
	Scenario  string         `json:"scenario"`
	Impl      string         `json:"impl"`
	Verdict   result.Verdict `json:"verdict"`
	Headline  string         `json:"headline"`
	Guarantee string         `json:"guarantee,omitempty"`
	// Remarks are what else a reader must know, each under its name.
	Remarks []remark `json:"remarks"`
	// Entries would accept the failure in a known-issues file.
	Entries string         `json:"entries,omitempty"`
	Facts   [][2]string    `json:"facts"`
	Details []string       `json:"details"`
	Causes  []result.Cause `json:"causes"`
	Again   string         `json:"again"`
	Failure *failure       `json:"failure,omitempty"`
	Crashes []crash        `json:"crashes,omitempty"`
	Files   *files         `json:"files,omitempty"`
	// Missing says why some of what follows is not there.
	Missing  string    `json:"missing,omitempty"`
	Timeline *timeline `json:"timeline,omitempty"`
	Matrix   *matrix   `json:"matrix,omitempty"`
	Lab      *lab      `json:"lab,omitempty"`
	Logs     *logs     `json:"logs,omitempty"`
}

func newDetail(run *result.Run) *detail {
	d := &detail{
		Scenario: text(result.Title(run)), Impl: text(run.Impl), Verdict: run.Verdict, Headline: text(result.Headline(run)),
		Details: texts(run.Details), Causes: []result.Cause{}, Again: plain.Line(run.Again), Facts: [][2]string{},
	}
	if run.Verdict == result.Pass {
		d.Headline = result.Timing(run)
	}
	for _, c := range run.Diagnosis[:min(len(run.Diagnosis), 40)] {
		d.Causes = append(d.Causes, result.Cause{Text: text(c.Text), Host: text(c.Host), Device: text(c.Device)})
	}
	d.Guarantee, d.Remarks = text(run.Guarantee), remarksOf(run)
	for line := range strings.Lines(run.Entries) {
		d.Entries += plain.Line(strings.TrimSuffix(line, "\n")) + "\n"
	}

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
	if run.Evidence != "" {
		d.Files = &files{Folder: file{Name: text(run.Evidence), Href: href(run.Evidence) + "/"}}
	}
	return d
}

// addEvidence never fails: a run with damaged evidence still has its verdict to show.
func (d *detail) addEvidence(run *result.Run, open Opener, logLines int) {
	if run.Evidence == "" {
		return
	}
	err := open(run, func(dir fs.FS) error {
		h, historyErr := evidence.ReadHistory(dir)
		lines, logsErr := evidence.ReadLogs(dir)
		var moments []time.Duration
		if h != nil {
			states := newPathStates(h, run)
			d.Crashes = crashesOf(h, run, lines)
			d.Details = texts(withoutTail(run.Details, d.Crashes, lines))
			d.Failure = locate(states, run, d.Crashes)
			d.Timeline, d.Matrix, d.Lab = newTimeline(states, run, d.Failure), newMatrix(states), newLab(h, run)
			moments = []time.Duration{firstFault(h), duration(d.Timeline.Moment)}
		}
		d.Logs = newLogs(lines, logLines, suspects(run), moments...)
		return cmp.Or(historyErr, logsErr, d.Files.list(dir, run))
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

func duration(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// clock writes a time as the timeline and the logs do.
func clock(ms float64) string { return fmt.Sprintf("%.3fs", ms/1000) }
