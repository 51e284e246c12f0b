package evidence

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	keptLines  = 40
	keptLength = 400
)

// Logs keeps the last lines of each program on each host. The zero value is ready for concurrent use.
type Logs struct {
	mu    sync.Mutex
	lines map[[2]string][]history.Saying
}

// Add keeps a line.
func (l *Logs) Add(line history.LogLine) {
	key := [2]string{line.Host, line.Service}
	if bytes.Contains(line.Text, []byte(" flow_mods ")) { // OVS's account of changes, which other lines must not push out
		key[1] += " flow_mods"
	}
	text := strings.ToValidUTF8(string(line.Text[:min(len(line.Text), keptLength)]), "\uFFFD")
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = map[[2]string][]history.Saying{}
	}
	old := l.lines[key]
	l.lines[key] = append(old[max(0, len(old)-keptLines+1):], history.Saying{At: line.At, Host: line.Host, Service: line.Service, Text: text})
}

// of returns the lines that are kept of some hosts, in order.
func (l *Logs) of(hosts []string) []history.Saying {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := slices.Concat(slices.Collect(maps.Values(l.lines))...)
	lines = slices.DeleteFunc(lines, func(s history.Saying) bool { return !slices.Contains(hosts, s.Host) })
	slices.SortStableFunc(lines, func(a, b history.Saying) int { return cmp.Compare(a.At, b.At) })
	return lines
}
