package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// batch is a command's jobs on their way into a result folder.
type batch struct {
	pool     pool.Pool
	progress *progress
	// out is the folder that is really used.
	out string
}

// begin opens the result folder. It fails before any lab starts if the results could not be kept.
// jobs are those known so far. impls adds the implementations of those that will be made later.
func (f *labFlags) begin(cmd *cobra.Command, impls []*fixtures.Implementation, jobs []pool.Job) (*batch, error) {
	self := make(chan reports.Component, 1)
	go func() { self <- harness() }() // hashing the executable takes as long as all the rest
	if err := f.chooseDatapath(cmd, impls); err != nil {
		return nil, err
	}
	header := reports.Result{
		Started: time.Now(), Command: os.Args, Kernel: kernel(),
		Datapath: string(f.settings.Datapath), Runtime: string(f.settings.Runtime),
	}
	header.Strict, header.Properties, header.Shard, header.Verification = f.strict, f.properties, f.split, f.unanswered
	if f.split == nil && f.shard.Of > 0 {
		header.Shard = &reports.Shard{Index: f.shard.Index, Of: f.shard.Of}
	}
	for i := range jobs {
		job := jobs[i].Blank()
		header.Planned, header.Runs, impls = append(header.Planned, job.ID), append(header.Runs, job), append(impls, jobs[i].Impl)
	}
	var err error
	if header.Implementations, err = identify(impls); err != nil {
		return nil, err
	}
	header.Harness = <-self

	b := &batch{out: f.out}
	folder, err := reports.Create(b.out, header)
	// Runs that are started side by side should not have to name their folders.
	for n := 2; errors.Is(err, reports.ErrBusy) && !f.set.Changed("out") && n < 100; n++ {
		b.out = fmt.Sprintf("%s-%d", f.out, n)
		folder, err = reports.Create(b.out, header)
	}
	if err != nil {
		return nil, err
	}
	folder.Compare(f.baseline)
	b.progress = newProgress(cmd.OutOrStdout())
	if earlier := folder.Earlier(); earlier != "" {
		b.progress.print(movedAside(earlier))
	}
	b.pool = pool.Pool{Parallel: f.parallel, Folder: folder, Progress: b.progress, Known: f.known.Testing(header.Implementations)}
	if f.pause {
		b.pool.Parallel, b.pool.Pause = 1, b.pause
	}
	return b, nil
}

func movedAside(to string) string { return "The earlier results are now in " + to }

// finish writes the reports, and prints their summary. stored is the pool's error, and is returned with its own.
func (b *batch) finish(stored error) (*reports.Result, error) {
	b.progress.close()
	result, err := b.pool.Folder.Finish()
	b.progress.print(append([]string{""}, result.Summary()...)...)
	if err == nil {
		b.progress.print("Reports: " + b.out)
	}
	return result, errors.Join(stored, err)
}

// conclude makes a command's error of its exit code. Results that could not be stored are no success.
func conclude(code int, unstored error) error {
	if unstored != nil && code == 0 {
		code = exitError
	}
	return exit{code, unstored}
}

func kernel() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // it cannot fail
	return unix.ByteSliceToString(name.Release[:])
}
