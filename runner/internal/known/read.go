// Package known reads the files that list accepted failures, and waives the runs that they list.
package known

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports/history"
)

// format is the newest version of the file format.
const format = 1

type file struct {
	Format int     `yaml:"format"`
	Issues []issue `yaml:"issues"`
}

// issue is an entry as it is written.
type issue struct {
	Scenario  string            `yaml:"scenario,required"`
	Impl      string            `yaml:"impl,required"`
	Invariant history.Invariant `yaml:"invariant" enum:"converge,hitless,isolate,unique,match,noloop,intact,survive,noleak,check"`
	Skip      bool              `yaml:"skip"`
	Matches   string            `yaml:"matches"`
	Note      string            `yaml:"note"`
	Reason    string            `yaml:"reason,required"`
	Owner     string            `yaml:"owner"`
	Report    string            `yaml:"report"`
	Expires   string            `yaml:"expires"`
	Ceiling   time.Duration     `yaml:"ceiling"`
}

// entry is an issue that has been checked.
type entry struct {
	issue
	// place is its file and line.
	place   string
	impl    spec
	matches *regexp.Regexp
	note    *regexp.Regexp
	expired bool
}

// List is the entries of some files. It never changes, and a nil one lists nothing.
type List struct{ entries []entry }

// Read reads known-issue files. Whether an entry has expired is decided now, for the whole command.
func Read(paths ...string) (*List, error) {
	list := &List{}
	for _, path := range paths {
		root, err := yamlfile.Read(path)
		if err != nil {
			return nil, err
		}
		entries, err := decode(root, time.Now())
		if err != nil {
			return nil, err
		}
		list.entries = append(list.entries, entries...)
	}
	return list, nil
}

func decode(root yamlfile.Node, now time.Time) (entries []entry, err error) {
	// A newer file may have keys that this build does not know, so its version is looked at first.
	if at := root.At("format"); at.Kind() == yamlfile.Scalar {
		if version, err := strconv.Atoi(at.Text()); err == nil && version != format {
			return nil, at.Errorf("this build of reconverge reads known-issue files of format %d, not %d", format, version)
		}
	}
	if root.Kind() == yamlfile.List {
		return nil, root.Errorf(`the list must stand under the key "issues"`)
	}
	var f file
	if err := root.Decode(&f); err != nil {
		return nil, err
	}
	for i, written := range f.Issues {
		at := root.At("issues", i)
		if err := written.check(at); err != nil {
			return nil, err
		}
		e, err := written.compile(at, now)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (i issue) check(at yamlfile.Node) error {
	for _, key := range []string{"scenario", "impl", "reason"} {
		if strings.TrimSpace(at.At(key).Text()) == "" {
			return at.At(key).Errorf("%s is empty", key)
		}
	}
	if _, err := path.Match(i.Scenario, ""); err != nil {
		return at.At("scenario").Errorf("scenario: %w", err)
	}
	hasCeiling := at.At("ceiling").Kind() != yamlfile.Null
	switch {
	case i.Skip && i.Invariant != "":
		return at.At("invariant").Errorf("an entry lists a failure or a skip; give invariant or skip, not both")
	case !i.Skip && i.Invariant == "":
		return at.Errorf(`the key "invariant" is missing; for a skip, write skip: true`)
	case hasCeiling && i.Invariant != history.Converge && i.Invariant != history.Hitless:
		return at.At("ceiling").Errorf("only converge and hitless measure a time that a ceiling could limit")
	case hasCeiling && i.Ceiling == 0:
		return at.At("ceiling").Errorf("ceiling must be longer than 0")
	}
	return nil
}

func (i issue) compile(at yamlfile.Node, now time.Time) (e entry, err error) {
	name, line := at.Position()
	e = entry{issue: i, place: fmt.Sprintf("%s:%d", name, line)}
	if e.impl, err = parseSpec(i.Impl); err != nil {
		return e, at.At("impl").Errorf("impl: %w", err)
	}
	if e.matches, err = regexp.Compile(i.Matches); err != nil {
		return e, at.At("matches").Errorf("matches: %w", err)
	}
	if e.note, err = regexp.Compile(i.Note); err != nil {
		return e, at.At("note").Errorf("note: %w", err)
	}
	if i.Expires != "" {
		day, err := time.Parse(time.DateOnly, i.Expires)
		if err != nil {
			return e, at.At("expires").Errorf("expires: expected a date like 2030-12-31, found %.60q", i.Expires)
		}
		e.expired = !now.Before(day.AddDate(0, 0, 1))
	}
	return e, nil
}
