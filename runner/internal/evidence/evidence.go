// Package evidence reads a lab's state, and keeps what cannot be had any more once a run has gone wrong:
// snapshots, traces, captures and the last lines of the logs.
package evidence

import (
	"maps"
	"slices"
	"sync"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose"
	"github.com/reconverge/reconverge/runner/internal/diagnose/capture"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/record"
)

// Collector gathers the evidence of one lab.
type Collector struct {
	driver *fixtures.Driver
	record *record.Recorder
	logs   *Logs
	// flushed holds the cached flows of each host as they were before the lab dropped them.
	flushed map[string]string

	listening sync.Once
	packets   *capture.Capture
}

// New returns a collector that captures nothing yet.
func New(driver *fixtures.Driver, r *record.Recorder, logs *Logs) *Collector {
	return &Collector{driver: driver, record: r, logs: logs, flushed: map[string]string{}}
}

// Gather records the lab's last state and, unless the finding is a pass, examines it. The files go to send.
func (c *Collector) Gather(finding judge.Finding, disturbed []string, send func(name string, data []byte)) {
	if c.packets != nil {
		c.packets.Stop()
	}
	state := snapshot(c.driver, c.record, scope{hosts: true, tables: true})
	c.record.Add(history.Event{Snapshot: state})
	soFar := func() *history.History {
		var copied history.History
		c.record.Read(func(h *history.History) { copied = *h })
		return &copied
	}
	if finding.Verdict != reports.Pass {
		examination, cachedFlows := c.examine(soFar(), finding, state, disturbed)
		c.record.Add(history.Event{Examination: examination})
		if len(cachedFlows) > 0 {
			send("cached-flows.txt", cachedFlows)
		}
	}
	texts := diagnose.Evidence(soFar())
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		send(name, []byte(texts[name]))
	}
	if c.packets != nil {
		c.sendCapture(state, send)
	}
}
