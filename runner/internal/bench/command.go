package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"

	"github.com/reconverge/reconverge/reports"
)

// outcome is a "reconverge run" in which everything passed.
type outcome struct {
	took time.Duration
	runs []reports.Run
}

// run executes "reconverge run". watch, if set, is called with its process every so often.
func (b *bench) run(watch func(pid int), args ...string) (outcome, error) {
	out, err := os.MkdirTemp(b.dir, "out-")
	if err != nil {
		return outcome{}, err
	}
	var output bytes.Buffer
	cmd := exec.Command(b.binary, append([]string{"run", "--out", out}, args...)...)
	cmd.Env = append(os.Environ(), b.env...)
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return outcome{}, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-time.After(50 * time.Millisecond):
			if watch != nil {
				watch(cmd.Process.Pid)
			}
		case err := <-ended:
			took := time.Since(began)
			if err != nil {
				return outcome{}, fmt.Errorf("%s: %w\n%s", cmd, err, &output)
			}
			stored, err := reports.Open(out)
			if err != nil {
				return outcome{}, err
			}
			return outcome{took, stored.Result.Runs}, nil
		}
	}
}

// write stores an input of the command, and returns its path.
func (b *bench) write(name string, content []byte) (string, error) {
	path := filepath.Join(b.dir, name)
	return path, os.WriteFile(path, content, 0o755)
}

// footprint is what the harness itself has used: the command and its sandbox, without the lab's programs.
type footprint struct {
	sandbox int
	// peak is each process's largest resident size in bytes, and busy its processor time in seconds.
	peak, busy [2]float64
}

func (f *footprint) watch(command int) {
	if _, err := procfs.NewProc(f.sandbox); err != nil {
		all, _ := procfs.AllProcs()
		for _, p := range all {
			if stat, err := p.Stat(); err == nil && stat.PPID == command {
				f.sandbox = p.PID
			}
		}
	}
	for i, pid := range []int{command, f.sandbox} {
		// One that has just ended reads as zero.
		if p, err := procfs.NewProc(pid); err == nil {
			status, _ := p.NewStatus()
			stat, _ := p.Stat()
			f.peak[i], f.busy[i] = max(f.peak[i], float64(status.VmHWM)), max(f.busy[i], stat.CPUTime())
		}
	}
}

func (f *footprint) megabytes() float64 { return (f.peak[0] + f.peak[1]) / 1e6 }
func (f *footprint) seconds() float64   { return f.busy[0] + f.busy[1] }
