package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
)

var references = []string{"hostsubnet", "l2pop"}

// trial is a founding scenario on a reference, and the verdict that is right for it.
type trial struct {
	scenario, impl string
	want           reports.Verdict
}

func (tr trial) args(repeat int) []string {
	return []string{tr.scenario, "--impl", tr.impl, "--repeat", strconv.Itoa(repeat)}
}

type soak struct {
	binary, out string
	// flags go to every run.
	flags  []string
	random *rand.Rand
	// trials is a queue, so each comes up as often as any other.
	trials   []trial
	commands int
}

func (s *soak) prepare() (err error) {
	if s.binary, err = filepath.Abs(s.binary); err != nil {
		return err
	}
	if s.out, err = filepath.Abs(s.out); err != nil {
		return err
	}
	listing, err := exec.Command(s.binary, "list", "--json", "--label-filter", "founding").Output()
	if err != nil {
		return fmt.Errorf("list the scenarios: %w", err)
	}
	if s.trials, err = trialsOf(listing); err != nil {
		return err
	}
	s.random.Shuffle(len(s.trials), func(i, j int) { s.trials[i], s.trials[j] = s.trials[j], s.trials[i] })
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	s.out, err = os.MkdirTemp(s.out, time.Now().Format("2006-01-02T15-04-"))
	return errors.Join(err, os.Chmod(s.out, 0o755))
}

// trialsOf pairs each scenario with each reference, and with each defect that it is said to catch.
func trialsOf(listing []byte) (trials []trial, err error) {
	var list struct {
		Scenarios       []struct{ ID string }
		Implementations []fixtures.Builtin
	}
	if err := json.Unmarshal(listing, &list); err != nil {
		return nil, err
	}
	for _, impl := range list.Implementations {
		if !slices.Contains(references, impl.Name) {
			continue
		}
		for _, scenario := range list.Scenarios {
			trials = append(trials, trial{scenario.ID, impl.Name, reports.Pass})
			for _, defect := range impl.Defects {
				if slices.Contains(defect.CaughtBy, scenario.ID) {
					trials = append(trials, trial{scenario.ID, impl.Name + ",defect=" + defect.Name, reports.Fail})
				}
			}
		}
	}
	return trials, nil
}

// each calls try with one trial after another, until t has counted size runs. A trial that try finds
// not to apply is dropped.
func (s *soak) each(ctx context.Context, t *tally, size int, try func(trial) (applies bool, err error)) error {
	for t.runs < size {
		if len(s.trials) == 0 {
			return errors.New("no founding scenario applies")
		}
		next := s.trials[0]
		applies, err := try(next)
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if s.trials = s.trials[1:]; applies {
			s.trials = append(s.trials, next)
		}
	}
	return nil
}

// command is a "reconverge run" that has been started.
type command struct {
	*exec.Cmd
	// dir holds its result folder, what it printed, and an empty folder that is its own and its TMPDIR.
	dir string
	// ended is closed when it has been waited for.
	ended chan struct{}
}

func (c *command) results() string { return filepath.Join(c.dir, "out") }
func (c *command) scratch() string { return filepath.Join(c.dir, "scratch") }

// start interrupts the command when ctx ends. Its standard output goes to terminal, unless that is nil.
func (s *soak) start(ctx context.Context, t *tally, terminal *os.File, args ...string) (*command, error) {
	s.commands++
	c := &command{dir: filepath.Join(s.out, fmt.Sprintf("%s-%03d", t.name, s.commands)), ended: make(chan struct{})}
	if err := os.MkdirAll(c.scratch(), 0o777); err != nil {
		return nil, err
	}
	output, err := os.Create(filepath.Join(c.dir, "output.txt"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	seed := strconv.Itoa(1 + s.random.IntN(1_000_000))
	c.Cmd = exec.CommandContext(ctx, s.binary, slices.Concat([]string{"run", "--seed", seed, "--out", c.results()}, args, s.flags)...)
	c.Dir, c.Env, c.Stdout, c.Stderr = c.scratch(), append(os.Environ(), "TMPDIR="+c.scratch(), "TERM=xterm"), cmp.Or(terminal, output), output
	c.Cancel = func() error { return c.Process.Signal(os.Interrupt) }
	c.SysProcAttr = ownSession()
	if err := c.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(c.dir))
	}
	go func() {
		_ = c.Wait() // the result folder says more than the exit code
		close(c.ended)
	}()
	return c, nil
}

// ownSession gives a child the share of the processors that any other program would get, and ends it
// with the soak. Pdeathsig follows a thread, but Go ends none that was not locked.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// runsFor reports whether the command is still running after a time.
func (c *command) runsFor(d time.Duration) bool {
	select {
	case <-c.ended:
		return false
	case <-time.After(d):
		return true
	}
}

// finish waits for the command and reads its result, which is nil if the soak was interrupted.
func (c *command) finish(ctx context.Context) (*reports.Stored, error) {
	if <-c.ended; ctx.Err() != nil {
		return nil, os.RemoveAll(c.dir)
	}
	return reports.Open(c.results())
}

// keepIf removes the command's folder unless it shows a miss.
func (c *command) keepIf(missed bool) error {
	if missed {
		return nil
	}
	return os.RemoveAll(c.dir)
}

func skipped(stored *reports.Stored) bool {
	return slices.ContainsFunc(stored.Result.Runs, func(run reports.Run) bool { return run.Verdict == reports.Skip })
}

// plain repeats each trial in one command, so that as many labs run at once as would for a user.
func (s *soak) plain(ctx context.Context, t *tally, size int) error {
	left := len(s.trials)
	return s.each(ctx, t, size, func(tr trial) (bool, error) {
		repeat := (size - t.runs + left - 1) / left
		left = max(1, left-1)
		c, err := s.start(ctx, t, nil, tr.args(repeat)...)
		if err != nil {
			return false, err
		}
		stored, err := c.finish(ctx)
		if stored == nil {
			return false, err
		}
		if skipped(stored) {
			return false, c.keepIf(false)
		}
		missed := false
		for _, run := range stored.Result.Runs {
			t.runs++
			missed = t.judge(run, tr.want, c.dir) != right || missed
		}
		return true, c.keepIf(missed)
	})
}

func (s *soak) busy(ctx context.Context, t *tally, size int) error {
	for range runtime.NumCPU() {
		spinner := exec.Command("sh", "-c", "while :; do :; done")
		spinner.SysProcAttr = ownSession()
		if err := spinner.Start(); err != nil {
			return err
		}
		defer func() { _, _ = spinner.Process.Kill(), spinner.Wait() }()
	}
	return s.plain(ctx, t, size)
}
