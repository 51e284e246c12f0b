package probe

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	// crowdingStep is the time that one record covers.
	crowdingStep = 100 * time.Millisecond
	// maxSlowdown bounds the time that a check gives back, and so how long it can take.
	maxSlowdown = 8
)

// crowding measures how much of its time a program loses to others that want the processors. The
// scheduler favours a thread that mostly sleeps, so the prober can tick on time on a machine where an
// agent gets next to nothing done.
type crowding struct {
	loadavg *os.File
	// slowdown is a running average of how many threads want each processor.
	slowdown float64
	// probed is when the closely watched paths last had their probes.
	probed  time.Duration
	current history.Crowding
	news    []history.Crowding
}

func (c *crowding) sample(now time.Duration) {
	var line [128]byte
	n, _ := c.loadavg.ReadAt(line[:], 0) // it always ends in EOF
	before, _, _ := bytes.Cut(line[:n], []byte("/"))
	runnable, _ := strconv.Atoi(string(before[bytes.LastIndexByte(before, ' ')+1:]))
	// One of them is this thread.
	slowdown := min(float64(runnable-1)/float64(runtime.NumCPU()), maxSlowdown)
	c.slowdown += (slowdown - c.slowdown) / 16
	if slowdown > 1 {
		c.current.Waited += time.Duration(float64(min(now-c.current.To, Period)) * (1 - 1/slowdown))
	}
	if c.current.To = now; now-c.current.From >= crowdingStep {
		if c.current.Waited > 0 || c.current.Spacing > 0 {
			c.news = append(c.news, c.current)
		}
		c.current = history.Crowding{From: now, To: now}
	}
}

// space notes that the closely watched paths are being probed.
func (c *crowding) space(now time.Duration) {
	if c.probed > 0 && now-c.probed > Period+Period/2 {
		c.current.Spacing = max(c.current.Spacing, now-c.probed)
	}
	c.probed = now
}

func (c *crowding) take() (news []history.Crowding) {
	news, c.news = c.news, nil
	return news
}
