package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
)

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

// newLogs takes lines that come log by log. Of too many it keeps those nearest to one of the
// moments or to the end of their log, and more from the suspects.
func newLogs(lines []history.LogLine, limit int, suspects []string, moments ...time.Duration) *logs {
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
		places := make([]int, len(moments))
		for i, at := range moments {
			places[i], _ = slices.BinarySearchFunc(lines[start:start+n], at, func(l history.LogLine, t time.Duration) int { return cmp.Compare(l.At, t) })
		}
		weight := 8
		if slices.Contains(suspects, first.Host) {
			weight = 1
		}
		for i := range n {
			distance := 2 * (n - 1 - i)
			for _, place := range places {
				distance = min(distance, max(i-place, 4*(place-i)))
			}
			all = append(all, ranked{start + i, len(l.Sources), weight * (1 + distance)})
		}
		l.Sources = append(l.Sources, source(first.Host, first.Service))
		start += n
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.rank - b.rank })
	all = all[:min(len(all), limit)]
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(lines[a.line].At, lines[b.line].At), a.line-b.line) })
	for _, r := range all {
		l.Lines = append(l.Lines, logLine{ms(lines[r.line].At), r.source, logText(lines[r.line])})
	}
	return l
}

// source names a log.
func source(host, service string) string { return text(strings.TrimSpace(host + " " + service)) }

func logText(line history.LogLine) string { return plain.Line(plain.Clip(string(line.Text), 600)) }
