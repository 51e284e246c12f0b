package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	frozenFor = 2 * time.Second
	// maxAstray is how many freezes in a row may miss the measurement before the part gives up.
	maxAstray = 30
)

// window is the measurement of a run: from the end of its baseline to the end of its last check.
type window struct{ from, to time.Duration }

// measurement gives the window in the time since a moment, or false if the run did not get that far.
func measurement(h *history.History, since time.Time) (w window, found bool) {
	offset := h.Lab.Started.Sub(since)
	for _, check := range h.Checks {
		if check.Baseline {
			w.from = offset + check.End
		} else {
			w.to, found = offset+check.End, true
		}
	}
	return w, found
}

// freezes stops the command and its sandbox, which holds the probes and the clock, while the switches
// and the implementation run on. It aims by the trial's last run, and the history then tells whether
// the freeze fell in the measurement. One that did not is judged, but does not count.
func (s *soak) freezes(ctx context.Context, t *tally, size int) error {
	windows, latest := map[trial]window{}, window{2 * time.Second, 4 * time.Second}
	var astray, inARow int
	defer func() {
		t.notes = append(t.notes, fmt.Sprintf("Further runs, in which the freeze missed the measurement: %d.", astray))
	}()
	return s.each(ctx, t, size, func(tr trial) (bool, error) {
		aim, known := windows[tr]
		if !known {
			aim = latest
		}
		began := time.Now()
		c, err := s.startTrial(ctx, t, tr, 1)
		if err != nil {
			return false, err
		}
		var frozen time.Duration
		if c.runsFor(aim.from + time.Duration(s.random.Float64()*float64(aim.to-aim.from))) {
			frozen = time.Since(began)
			freeze(append(children(c.Process.Pid), c.Process.Pid))
		}
		stored, err := c.finish(ctx)
		if stored == nil {
			return false, err
		}
		if skipped(stored) {
			return false, c.keepIf(false)
		}
		run := stored.Result.Runs[0]
		h, err := stored.History(run)
		if err != nil {
			return false, fmt.Errorf("%s: %w", run.Reason, err)
		}
		w, measured := measurement(h, began)
		if measured && w.from <= frozen && frozen < w.to {
			t.runs, inARow = t.runs+1, 0
			w.to = max(w.to-frozenFor, w.from+time.Second)
		} else if astray, inARow = astray+1, inARow+1; inARow == maxAstray {
			return false, errors.New("the freezes keep missing the measurement")
		}
		if measured && frozen >= w.from || frozen == 0 {
			windows[tr], latest = w, w
		} else { // it was early, and has put off all that came after it
			latest = window{aim.from + time.Second/2, aim.to + time.Second/2}
			windows[tr] = latest
		}
		return true, c.keepIf(t.judge(run, tr.want, c.dir) != right)
	})
}

func freeze(pids []int) {
	signal := func(sig unix.Signal) {
		for _, pid := range pids {
			_ = unix.Kill(pid, sig) // it may just have ended
		}
	}
	signal(unix.SIGSTOP)
	time.Sleep(frozenFor)
	signal(unix.SIGCONT)
}
