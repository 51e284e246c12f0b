package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports"
)

const (
	// longestRun is later than the end of most founding scenarios.
	longestRun = 10 * time.Second
	// teardown is how long the kernel may take to remove a lab.
	teardown = 10 * time.Second
)

// kills sends SIGKILL to the command. A run that ends before its moment does not count.
func (s *soak) kills(ctx context.Context, t *tally, size int) error {
	// Whatever outlives the command becomes a child of the soak, so none can be overlooked.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	var labs int
	var slowest time.Duration
	defer func() {
		t.notes = append(t.notes, fmt.Sprintf("Kills that left something: %d. Kills with a lab up: %d. The slowest lab was gone in %s.",
			len(t.faults), labs, slowest.Round(time.Millisecond)))
	}()
	return s.each(ctx, t, size, func(tr trial) (bool, error) {
		before := machine()
		c, err := s.start(ctx, t, nil, tr.args(1)...)
		if err != nil {
			return false, err
		}
		moment := s.killMoment()
		if !c.runsFor(moment) {
			stored, err := c.finish(ctx)
			if stored == nil {
				return false, err
			}
			return !skipped(stored), c.keepIf(!skipped(stored) && t.judge(stored.Result.Runs[0], tr.want, c.dir) != right)
		}
		if len(children(c.Process.Pid)) > 0 {
			labs++
		}
		_ = c.Process.Kill() // it may just have ended
		<-c.ended
		killed := time.Now()
		left := survivors(teardown)
		slowest = max(slowest, time.Since(killed))
		files, _ := filepath.Glob(filepath.Join(c.scratch(), "*"))
		left = slices.Concat(left, files, slices.DeleteFunc(machine(), func(thing string) bool { return slices.Contains(before, thing) }))

		t.runs++
		if err := readable(c.results()); err != nil {
			left = append(left, "a broken result folder: "+err.Error())
		}
		if len(left) > 0 {
			t.fault(c.dir, "killed after %s, %s on %s left %s", moment, tr.scenario, tr.impl, strings.Join(left, "; "))
		} else {
			fmt.Printf("%4d clean  %s on %s, killed after %s\n", t.runs, tr.scenario, tr.impl, moment)
		}
		return true, c.keepIf(len(left) > 0)
	})
}

// killMoment favours the start, where the most is made in the least time.
func (s *soak) killMoment() time.Duration {
	return time.Duration(s.random.Float64() * s.random.Float64() * float64(longestRun)).Round(100 * time.Microsecond)
}

// survivors waits for the soak's children to end. It names those that do not, and kills them.
func survivors(patience time.Duration) (names []string) {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return names
		}
		if pid > 0 || time.Now().Before(deadline) {
			continue
		}
		if names != nil { // not even SIGKILL ends them
			return names
		}
		for _, child := range children(os.Getpid()) {
			names = append(names, fmt.Sprintf("the process %d (%s)", child, commandLine(child)))
			_ = unix.Kill(child, unix.SIGKILL)
		}
		deadline = time.Now().Add(patience)
	}
}

// machine lists the links, named namespaces and mounts outside every lab.
func machine() []string {
	links, _ := filepath.Glob("/sys/class/net/*")
	namespaces, _ := filepath.Glob("/run/netns/*")
	mounts, _ := os.ReadFile("/proc/self/mounts")
	return slices.Concat(links, namespaces, strings.Split(string(mounts), "\n"))
}

// readable checks a killed command's result folder, if it had got as far as to have one.
func readable(dir string) error {
	if stored, _ := filepath.Glob(filepath.Join(dir, "[jr]*.json*")); len(stored) == 0 {
		return nil
	}
	_, err := reports.Open(dir)
	return err
}
