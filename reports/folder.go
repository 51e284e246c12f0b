package reports

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/internal/atomicfile"
	"github.com/reconverge/reconverge/reports/internal/checklist"
	"github.com/reconverge/reconverge/reports/internal/journal"
	"github.com/reconverge/reconverge/reports/internal/junit"
	"github.com/reconverge/reconverge/reports/internal/page"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	resultFile    = "result.json"
	junitFile     = "junit.xml"
	checklistFile = "checklist.md"
	noteFile      = "verify.md"
	pageFile      = "report.html"
	journalFile   = "journal.jsonl"
	evidenceDir   = "evidence"
	earlierDir    = "earlier"
)

// ErrBusy means that a command that is still running writes to the folder.
var ErrBusy = errors.New("another reconverge is still writing there")

var errFinished = errors.New("the result folder is finished")

// Folder is a result folder that is being written. It is safe for concurrent use.
type Folder struct {
	dir     string
	earlier string
	lock    *os.File
	header  Result

	mu             sync.Mutex
	journal        *journal.Journal // nil once finished
	runs           []Run
	planned, added map[string]bool
	baseline       *Result
	uncopied       error             // the first evidence that Merge could not copy
	ovsVersions    map[string]string // by run id, from Evidence.Close until Add
}

// Create starts a result folder, and holds it until Finish or the end of the process. An earlier
// result in dir is moved aside. Other files stay; if one has a report's name, the folder is refused.
//
// The header needs no Runs. Any that it has only describe planned jobs (ID, Scenario, Impl, Repeat,
// Conditions), so that a job that never finishes is reported under its name and not its id. If its
// DurationMS is zero, Finish measures it.
func Create(dir string, header Result) (*Folder, error) {
	header.Format = Format
	if header.Started.IsZero() {
		header.Started = time.Now()
	}
	f := &Folder{dir: dir, header: header, planned: map[string]bool{}, added: map[string]bool{}, ovsVersions: map[string]string{}}
	for _, id := range header.Planned {
		f.planned[id] = true
	}
	if err := f.claim(); err != nil {
		if f.lock != nil {
			_ = f.lock.Close()
		}
		return nil, fmt.Errorf("cannot write results to %s: %w", dir, err)
	}
	return f, nil
}

func (f *Folder) claim() (err error) {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	if err := unix.Access(f.dir, unix.W_OK|unix.X_OK); err != nil {
		return err
	}
	if f.lock, err = lock(f.dir, unix.LOCK_EX); err != nil {
		return err
	}
	if f.earlier, err = moveAside(f.dir); err != nil {
		return err
	}
	if f.journal, err = journal.Create(filepath.Join(f.dir, journalFile), &f.header); err != nil {
		return err
	}
	f.syncNames()
	return nil
}

// lock locks the directory itself, so that there is no lock file to be left behind.
func lock(dir string, how int) (*os.File, error) {
	d, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Any other error is a file system that cannot lock a directory, such as NFS, and is still usable.
	if err := unix.Flock(int(d.Fd()), how|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		_ = d.Close()
		return nil, ErrBusy
	}
	return d, nil
}

// syncNames makes the folder's entries survive a loss of power, where the file system can.
func (f *Folder) syncNames() { _ = f.lock.Sync() }

// Earlier is where the result that was in the folder before has gone, or empty if there was none.
func (f *Folder) Earlier() string { return f.earlier }

// Plan adds jobs that were not known at the start, described as in Create's header. It passes over
// those that are planned already.
func (f *Folder) Plan(jobs ...Run) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.journal == nil {
		return errFinished
	}
	var fresh []Run
	for _, job := range jobs {
		if !validID(job.ID) {
			return fmt.Errorf("the run id %q cannot be a folder's name", job.ID)
		}
		if !f.planned[job.ID] {
			job.Verdict = ""
			f.planned[job.ID], fresh = true, append(fresh, job)
			f.header.Planned, f.header.Runs = append(f.header.Planned, job.ID), append(f.header.Runs, job)
		}
	}
	if err := f.journal.Append(fresh...); err != nil {
		return fmt.Errorf("recording the planned jobs: %w", err)
	}
	return nil
}

// Add records a finished run, and returns once it is on the disk. If the disk refuses it, the
// error says so and the run is still part of what Finish returns and writes.
func (f *Folder) Add(run Run) error {
	if !validID(run.ID) {
		return fmt.Errorf("the run id %q cannot be a folder's name", run.ID)
	}
	if !result.Valid(run.Verdict) {
		return fmt.Errorf("run %s: %q is not a verdict", run.ID, run.Verdict)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.journal == nil {
		return errFinished
	}
	run.OVSVersion = cmp.Or(run.OVSVersion, f.ovsVersions[run.ID])
	delete(f.ovsVersions, run.ID)
	// A second run under one id must not replace the first, which may be a failure.
	run.ID = claimID(f.added, run.ID)
	f.runs = append(f.runs, run)
	if err := f.journal.Append(run); err != nil {
		return fmt.Errorf("recording run %s: %w", run.ID, err)
	}
	return nil
}

// Compare makes the reports show what broke or got slower since an earlier result.
func (f *Folder) Compare(baseline *Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.baseline = baseline
}

// Conclude makes the reports those of a verification, and adds verify.md to them.
func (f *Folder) Conclude(v *Verification) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.header.Verification = v
}

// Finish writes the reports and releases the folder. A planned job that was never added counts as
// an error. The result is returned even if some of the files could not be written.
func (f *Folder) Finish() (*Result, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := assemble(f.dir, f.header, f.runs)
	if r.DurationMS == 0 {
		r.DurationMS = float64(time.Since(r.Started).Microseconds()) / 1000
	}
	if f.baseline != nil {
		r.Baseline = result.Compare(r, f.baseline)
	}
	if f.journal == nil {
		return r, errFinished
	}
	f.journal.Close()
	f.journal = nil
	defer f.lock.Close()

	write := func(name string, render func(io.Writer, *Result) error) error {
		return atomicfile.Write(filepath.Join(f.dir, name), func(w io.Writer) error { return render(w, r) })
	}
	err := write(resultFile, writeJSON)
	if err == nil {
		f.syncNames()
		err = os.Remove(filepath.Join(f.dir, journalFile))
	} else {
		err = fmt.Errorf("%w (the finished runs are kept in %s, which `reconverge report` reads)", err, journalFile)
	}
	if r.Verification != nil {
		err = errors.Join(err, write(noteFile, checklist.WriteNote))
	}
	return r, errors.Join(err,
		write(junitFile, junit.Write),
		write(checklistFile, checklist.Write),
		write(pageFile, func(w io.Writer, r *Result) error {
			return page.Write(w, r, func(run *Run, use func(fs.FS) error) error { return inEvidence(f.dir, *run, use) })
		}),
		f.uncopied,
	)
}

func writeJSON(w io.Writer, r *Result) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(r)
}
