package reports

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/internal/atomicfile"
)

// ours lists the files of a result folder, each with how it begins. A name alone proves nothing,
// since many tools write a junit.xml. The files that give the start time come last, so that they
// are still there if a move is cut short.
var ours = []struct {
	name   string
	begins *regexp.Regexp
}{
	{"findings.md", regexp.MustCompile(`\A\n*    (Exploration of|From|\d+\.) `)},
	{"sweep.md", regexp.MustCompile(`\A\n*    Sweep of `)},
	{pageFile, regexp.MustCompile(`reconverge report</title>`)},
	{noteFile, regexp.MustCompile(`\A## Fix .*\s+In the scenario `)},
	{checklistFile, regexp.MustCompile(`\A# Network convergence: `)},
	{junitFile, regexp.MustCompile(`<testsuites name="reconverge" `)},
	{journalFile, resultBegins},
	{resultFile, resultBegins},
}

var (
	resultBegins = regexp.MustCompile(`\{\s*"format": ?\d+,\s*"started":`)
	findingName  = regexp.MustCompile(`^\d{2,}-.*\.yaml$`)
)

const findingsDir = "findings"

// earlierFiles lists the files that reconverge has written in dir. It refuses another's file that the
// next result would replace.
func earlierFiles(dir string) (names []string, changed time.Time, err error) {
	for _, file := range ours {
		path := filepath.Join(dir, file.name)
		_ = os.Remove(atomicfile.Staging(path))
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		var head []byte
		if info.Mode().IsRegular() {
			if head, err = readHead(path); err != nil {
				return nil, changed, err
			}
		}
		if !file.begins.Match(head) {
			return nil, changed, fmt.Errorf("its %s was not written by reconverge, and is left as it is; name another folder", file.name)
		}
		names, changed = append(names, file.name), info.ModTime()
	}
	return names, changed, nil
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4096))
}

// earlierEntries lists what belongs to a result in its subfolders, which may hold other things too.
func earlierEntries(dir string, r *Result, explored bool) (names []string) {
	for _, run := range r.Runs {
		for _, name := range []string{filepath.Join(evidenceDir, run.ID), run.Evidence} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	entries, _ := os.ReadDir(filepath.Join(dir, findingsDir)) // most results have none
	for _, entry := range entries {
		if explored && findingName.MatchString(entry.Name()) {
			names = append(names, filepath.Join(findingsDir, entry.Name()))
		}
	}
	return names
}

// moveAside moves the result in dir to a folder of its own, which it returns.
func moveAside(dir string) (string, error) {
	found, started, err := earlierFiles(dir)
	if err != nil || found == nil {
		return "", err
	}
	if r, err := load(dir); err == nil {
		started, found = r.Started, append(earlierEntries(dir, r, slices.Contains(found, "findings.md")), found...)
	} else if _, err := os.Lstat(filepath.Join(dir, evidenceDir)); err == nil {
		return "", fmt.Errorf("it holds a result that cannot be read, so nothing tells which of %s/ is that result's; name another folder", evidenceDir)
	}
	if err := os.MkdirAll(filepath.Join(dir, earlierDir), 0o777); err != nil {
		return "", err
	}
	base := filepath.Join(dir, earlierDir, started.UTC().Format("2006-01-02T15-04-05Z"))
	aside := base
	for n := 2; ; n++ {
		err := os.Mkdir(aside, 0o777)
		if err == nil {
			break
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		aside = fmt.Sprintf("%s-%d", base, n)
	}
	for _, name := range found {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(aside, name)), 0o777); err != nil {
			return "", err
		}
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil {
			return "", err
		}
		if parent := filepath.Dir(name); parent != "." {
			_ = unix.Rmdir(filepath.Join(dir, parent)) // it stays while it holds anything
		}
	}
	return aside, nil
}
