package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	frozenFor = 2 * time.Second
	// maxAstray is how many freezes in a row may miss the measurement before the part gives up.
	maxAstray = 10
)

// window is the measurement of a run: from the end of its baseline to the end of its last check.
type window struct{ from, to time.Time }

// measurement returns false if the run did not get as far as to have one.
func measurement(h *history.History) (w window, found bool) {
	for _, check := range h.Checks {
		if end := h.Lab.Started.Add(check.End); check.Baseline {
			w.from = end
		} else {
			w.to, found = end, true
		}
	}
	return w, found
}

// freezes stops the command and its sandbox, which holds the probes and the clock, while the switches
// and the implementation run on. It aims by the steps that a terminal shows and by the trial's last
// run. The history then tells whether the freeze fell in the measurement; one that did not is judged,
// but does not count.
func (s *soak) freezes(ctx context.Context, t *tally, size int) error {
	last := map[trial]window{}
	var astray, inARow int
	defer func() {
		t.notes = append(t.notes, fmt.Sprintf("Further runs, in which the freeze missed the measurement: %d.", astray))
	}()
	return s.each(ctx, t, size, func(tr trial) (bool, error) {
		c, measuring, err := s.startWatched(ctx, t, tr)
		if err != nil {
			return false, err
		}
		var frozen time.Time
		length := max(last[tr].to.Sub(last[tr].from)-frozenFor, 3*time.Second/2)
		if <-measuring; c.runsFor(time.Duration(s.random.Float64() * float64(length))) {
			frozen = time.Now()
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
		w, measured := measurement(h)
		if measured {
			last[tr] = w
		}
		if measured && w.from.Before(frozen) && frozen.Before(w.to) {
			t.runs, inARow = t.runs+1, 0
		} else if astray, inARow = astray+1, inARow+1; inARow == maxAstray {
			err = errors.New("the freezes keep missing the measurement")
		}
		return true, errors.Join(err, c.keepIf(t.judge(run, tr.want, c.dir) != right))
	})
}

// shownStep matches a running lab's line on a terminal.
var shownStep = regexp.MustCompile(`\d\.\ds \S+  \S+: (.*)`)

// awaitSecondStep reads a terminal until it shows that the lab is built and its baseline taken.
func awaitSecondStep(screen io.Reader) {
	first := ""
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		step := shownStep.FindStringSubmatch(lines.Text())
		if step == nil {
			continue
		}
		if first = cmp.Or(first, step[1]); step[1] != first {
			return
		}
	}
}

// startWatched runs a trial on a terminal. The channel is closed when its second step has
// begun, or the command has ended.
func (s *soak) startWatched(ctx context.Context, t *tally, tr trial) (*command, <-chan struct{}, error) {
	screen, terminal, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer terminal.Close()
	measuring := make(chan struct{})
	go func() {
		defer screen.Close()
		awaitSecondStep(screen)
		close(measuring)
		_, _ = io.Copy(io.Discard, screen) // it ends with an error, when the command does
	}()
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 500}); err != nil {
		return nil, nil, err
	}
	c, err := s.start(ctx, t, terminal, tr.args(1)...)
	return c, measuring, err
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
