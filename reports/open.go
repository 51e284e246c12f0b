package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/evidence"
	"github.com/reconverge/reconverge/reports/internal/journal"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// Stored is a result folder that has been read.
type Stored struct {
	// Result may be edited, to judge its runs again, before it goes to Merge.
	Result *Result
	dir    string
}

// Open reads a result folder, and changes nothing in it. If the command that wrote it was killed,
// the result has the runs that had finished, and an error for each other job. If that command is
// still running, the error wraps ErrBusy.
func Open(dir string) (*Stored, error) {
	held, err := lock(dir, unix.LOCK_SH)
	if err != nil {
		return nil, fmt.Errorf("cannot read the results in %s: %w", dir, err)
	}
	defer held.Close()
	if info, err := held.Stat(); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name the folder that holds %s", dir, resultFile)
	}
	r, err := load(dir)
	if err != nil {
		return nil, err
	}
	return &Stored{Result: r, dir: dir}, nil
}

// History reads a run's history. The error wraps fs.ErrNotExist if the run has none.
func (s *Stored) History(run Run) (*history.History, error) {
	var h *history.History
	err := inEvidence(s.dir, run, func(dir fs.FS) (err error) {
		h, err = evidence.ReadHistory(dir)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: run %s: %w", s.dir, run.ID, err)
	}
	return h, nil
}

// Logs reads what a run's programs printed, as far as it was kept. The error wraps fs.ErrNotExist if the run has no evidence.
func (s *Stored) Logs(run Run) (lines []history.LogLine, err error) {
	err = inEvidence(s.dir, run, func(dir fs.FS) (err error) {
		lines, err = evidence.ReadLogs(dir)
		return err
	})
	return lines, err
}

// inEvidence calls use with a run's folder. Result folders are passed around, so neither a path
// nor a symbolic link in one may lead out of it.
func inEvidence(dir string, run Run, use func(fs.FS) error) error {
	if run.Evidence == "" {
		return fs.ErrNotExist
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	own, err := root.OpenRoot(run.Evidence)
	if err != nil {
		return err
	}
	defer own.Close()
	return use(own.FS())
}

func load(dir string) (*Result, error) {
	file := filepath.Join(dir, resultFile)
	finished := func() ([]Run, error) { return nil, nil }
	data, err := os.ReadFile(file)
	killed := errors.Is(err, fs.ErrNotExist)
	if killed {
		file = filepath.Join(dir, journalFile)
		if data, finished, err = journal.Read(file); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is not a result folder: it has no %s", dir, resultFile)
		}
	}
	if err != nil {
		return nil, err
	}
	r, err := decode(file, data)
	if err != nil {
		return nil, err
	}
	runs := r.Runs
	if killed {
		lines, err := finished()
		if err != nil {
			return nil, err
		}
		runs = nil
		for _, run := range lines {
			if run.Verdict == "" {
				r.Planned, r.Runs = append(r.Planned, run.ID), append(r.Runs, run)
			} else {
				runs = append(runs, run)
			}
		}
		if info, err := os.Stat(file); err == nil {
			r.DurationMS = max(0, float64(info.ModTime().Sub(r.Started).Milliseconds()))
		}
	}
	if err := validate(r, runs); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return assemble(dir, *r, runs), nil
}

func decode(file string, data []byte) (*Result, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var version struct{ Format int }
	var r Result
	if err = json.Unmarshal(data, &version); err == nil {
		if version.Format > Format {
			return nil, fmt.Errorf("%s: format %d is from a newer reconverge; this one reads up to format %d", file, version.Format, Format)
		}
		if version.Format < 1 {
			return nil, fmt.Errorf("%s is not a result of reconverge: it has no format", file)
		}
		err = json.Unmarshal(data, &r)
	}
	if err == nil {
		return &r, nil
	}
	var offset int64
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = e.Offset
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = e.Offset
	} else {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return nil, fmt.Errorf("%s:%d: %w", file, 1+bytes.Count(data[:offset], []byte("\n")), err)
}

func validate(r *Result, runs []Run) error {
	if s := r.Shard; s != nil && (s.Index < 1 || s.Index > s.Of) {
		return fmt.Errorf("there is no shard %d of %d", s.Index, s.Of)
	}
	seen := map[string]bool{}
	for _, run := range runs {
		switch {
		case !validID(run.ID):
			return fmt.Errorf("%q is not a run id", run.ID)
		case seen[run.ID]:
			return fmt.Errorf("run %q is there twice", run.ID)
		case !result.Valid(run.Verdict):
			return fmt.Errorf("run %q: %q is not a verdict", run.ID, run.Verdict)
		case run.Evidence != "" && (path.Dir(run.Evidence) != evidenceDir || !validID(path.Base(run.Evidence))):
			return fmt.Errorf("run %q: its evidence %q is not a folder in %s/", run.ID, run.Evidence, evidenceDir)
		}
		seen[run.ID] = true
	}
	return nil
}
