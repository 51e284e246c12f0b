package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
)

// gauge is something that must not grow.
type gauge struct {
	name string
	read func(pid int) int
	// The labs that happen to be up, the garbage collector and Go's spare threads move it by this much.
	slack, slackPercent int
	samples             []int
}

// quarters gives the median of each quarter of the samples.
func (g *gauge) quarters() (medians [4]int) {
	for i := range medians {
		quarter := slices.Sorted(slices.Values(g.samples[i*len(g.samples)/4 : (i+1)*len(g.samples)/4]))
		medians[i] = quarter[len(quarter)/2]
	}
	return medians
}

// grew leaves out the first quarter, in which the process warms up.
func (g *gauge) grew() bool {
	q := g.quarters()
	return q[3] > q[1]+g.slack+q[1]*g.slackPercent/100
}

// repeat watches one command, the only process that outlives a lab, for some minutes.
func (s *soak) repeat(ctx context.Context, t *tally, minutes int) error {
	const sampling = 250 * time.Millisecond
	gauges := []*gauge{
		{name: "memory (KiB)", read: func(pid int) int { return status(pid, "RssAnon") }, slackPercent: 10},
		{name: "descriptors", read: descriptors, slack: 4},
		{name: "threads", read: func(pid int) int { return status(pid, "Threads") }, slack: 2},
	}
	// No round of the founding scenarios takes a core less than 10 s.
	rounds := min(6*minutes*runtime.NumCPU(), 2000)
	c, err := s.start(ctx, t, nil, "--label-filter", "founding", "--repeat", strconv.Itoa(rounds))
	if err != nil {
		return err
	}
	for end := time.Now().Add(time.Duration(minutes) * time.Minute); time.Now().Before(end); {
		if !c.runsFor(sampling) {
			return errors.Join(fmt.Errorf("the command ended early (%s)", c.dir), context.Cause(ctx))
		}
		for _, g := range gauges {
			g.samples = append(g.samples, g.read(c.Process.Pid))
		}
	}
	_ = c.Process.Signal(os.Interrupt) // it may just have ended
	stored, err := c.finish(ctx)
	if stored == nil {
		return errors.Join(err, context.Cause(ctx))
	}
	for _, run := range stored.Result.Runs {
		if run.Verdict != reports.Skip && !strings.Contains(run.Reason, "interrupted (signal") {
			t.runs++
			t.judge(run, reports.Pass, c.dir)
		}
	}
	for _, g := range gauges {
		t.notes = append(t.notes, fmt.Sprintf("Median %s in each quarter of the time: %v.", g.name, g.quarters()))
		if g.grew() {
			t.fault(c.dir, "growth in %s", g.name)
		}
	}
	return c.keepIf(len(t.wrong)+len(t.errors)+len(t.faults) > 0)
}
