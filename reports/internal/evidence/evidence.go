// Package evidence writes and reads what is in one run's folder: its history, logs and other files.
package evidence

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/atomicfile"
)

const (
	historyFile  = "history.json.gz"
	historyLimit = 1 << 30
	fileLimit    = 16 << 20
)

// WriteFile stores data in dir under name, which may have folders in it. Data past the limit is
// cut, and the cut is marked in a file beside it, since a mark inside would spoil a capture.
func WriteFile(dir, name string, data []byte) error {
	if !filepath.IsLocal(name) || filepath.Clean(name) == historyFile {
		return fmt.Errorf("%q cannot be the name of an evidence file", name)
	}
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if len(data) > fileLimit {
		mark := fmt.Appendf(nil, "%s was cut: only the first %d of its %d bytes were kept.\n", name, fileLimit, len(data))
		if err := write(path+".cut", mark); err != nil {
			return err
		}
		data = data[:fileLimit]
	}
	return write(path, data)
}

func write(path string, data []byte) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteHistory stores h in dir.
func WriteHistory(dir string, h *history.History) error {
	versioned := *h
	versioned.Format = history.Format
	return atomicfile.Write(filepath.Join(dir, historyFile), func(w io.Writer) error {
		z := gzip.NewWriter(w)
		if err := json.NewEncoder(z).Encode(&versioned); err != nil {
			return err
		}
		return z.Close()
	})
}

// ReadHistory reads the history in a run's folder. The paths and checks of what it returns refer
// only to endpoints and paths that exist.
func ReadHistory(dir fs.FS) (*history.History, error) {
	f, err := dir.Open(historyFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h, err := decode(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", historyFile, err)
	}
	return h, nil
}

func decode(r io.Reader) (*history.History, error) {
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(z, historyLimit+1))
	if err != nil {
		return nil, err
	}
	if len(data) > historyLimit {
		return nil, errors.New("larger than the limit of 1 GiB")
	}
	// Unmarshal goes on past a field of another type, so a newer format is recognised whatever changed.
	var h history.History
	err = json.Unmarshal(data, &h)
	switch {
	case h.Format > history.Format:
		return nil, fmt.Errorf("format %d is from a newer reconverge; this one reads up to format %d", h.Format, history.Format)
	case err != nil:
		return nil, err
	case h.Format < 1:
		return nil, errors.New("not a history: it has no format")
	}
	if err := validate(&h); err != nil {
		return nil, err
	}
	if h.Format == 1 {
		err = migrate(&h, data)
	}
	return &h, err
}

func validate(h *history.History) error {
	for i, p := range h.Paths {
		if min(p.From, p.To) < 0 || max(p.From, p.To) >= len(h.Endpoints) {
			return fmt.Errorf("path %d has an endpoint that does not exist", i)
		}
	}
	missing := func(p int) bool { return p < 0 || p >= len(h.Paths) }
	for i, c := range h.Checks {
		if slices.ContainsFunc(slices.Concat(c.Down, c.Ignored), missing) {
			return fmt.Errorf("check %d names a path that does not exist", i)
		}
	}
	for i, excuse := range h.Excuses {
		if slices.ContainsFunc(excuse.Paths, missing) || excuse.Step < 0 || excuse.Step >= len(h.Steps) {
			return fmt.Errorf("excuse %d names a path or step that does not exist", i)
		}
	}
	return nil
}
