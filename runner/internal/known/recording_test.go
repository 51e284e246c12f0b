package known

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
)

var (
	recordFrom = flag.String("record", "", "result folders, with commas between them, that have runs of the shipped entries which lack a recording")
	recordAs   = flag.String("as", "", "the scenario to judge those runs as, where a rare bug showed in another")
)

// recording is what a real run left, as far as a verdict needs it. It holds no verdict, so it follows the judge's wording.
type recording struct {
	// Scenario is the id that it is judged under, and Ran that of its run.
	Scenario, Ran string
	Build         reports.Implementation
	History       *history.History
	// Logs has only the lines that an entry names.
	Logs []history.LogLine
}

func readRecording(path string) (r recording) {
	if err := json.NewDecoder(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))).Decode(&r); err != nil {
		panic(err)
	}
	return r
}

func (r recording) write(path string) error {
	var data bytes.Buffer
	z := must(gzip.NewWriterLevel(&data, gzip.BestCompression))
	return cmp.Or(json.NewEncoder(z).Encode(r), z.Close(), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data.Bytes(), 0o644))
}

// judged is the run that a gate would make of it, and what its entries were compared with.
func (r recording) judged(list *List) facts {
	run := &reports.Run{Scenario: r.Scenario, Impl: r.Build.Name, Conditions: r.History.Lab.Conditions}
	judge.New(r.History).Fill(run)
	failures.Fill(run, r.History)
	list = list.Testing([]reports.Implementation{r.Build})
	list.Apply(run, r.Logs)
	in := list.facts(run)
	in.logs = r.Logs
	return in
}

// accepted is the first failure of a run that the entry accepts, or nil.
func (e entry) accepted(in facts) *reports.Failure {
	for i := range in.run.Failures {
		f := &in.run.Failures[i]
		if e.coversScenario(in.run.Scenario) && e.noted(in.run) && slices.ContainsFunc(symptomsOf(f), func(s symptom) bool { return e.differences(s, in) == nil }) {
			return f
		}
	}
	return nil
}

// edited returns a copy with an edit of its history.
func (r recording) edited(edit func(*history.History)) recording {
	h, end := *r.History, *r.History.End
	h.End, h.Paths, h.Steps, h.Checks = &end, slices.Clone(h.Paths), slices.Clone(h.Steps), slices.Clone(h.Checks)
	h.Services, h.Duplicates, h.Snapshots = slices.Clone(h.Services), slices.Clone(h.Duplicates), slices.Clone(h.Snapshots)
	for i := range h.Snapshots {
		h.Snapshots[i].Hosts = slices.Clone(h.Snapshots[i].Hosts)
	}
	edit(&h)
	r.History = &h
	return r
}

// trimmed leaves out those large parts without which the same is accepted.
func (r recording) trimmed(list *List) recording {
	gist := func(r recording) (words []string) {
		run := r.judged(list).run
		for _, f := range run.Failures {
			words = append(words, fmt.Sprint(run.Verdict, f.Step, f.Violations, f.Paths, f.Waiver))
		}
		return words
	}
	flows := func(keep func(history.Snapshot) bool) func(*history.History) {
		return func(h *history.History) {
			for _, snapshot := range h.Snapshots {
				for i := range snapshot.Hosts {
					if host := &snapshot.Hosts[i]; !keep(snapshot) {
						host.Bridges = nil
					}
				}
			}
		}
	}
	want := gist(r)
	for _, trim := range []func(*history.History){
		func(h *history.History) { h.Crowding, h.Stalls = nil, nil },
		func(h *history.History) { h.Examination = nil },
		flows(func(s history.Snapshot) bool { return s.Step > 0 }),
		flows(func(history.Snapshot) bool { return false }),
	} {
		if less := r.edited(trim); slices.Equal(gist(less), want) {
			r = less
		}
	}
	return r
}

func recordingsIn(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "*.json.gz"))) }

// record adds to dir each run of the folders of -record that shows an entry which no recording there does.
func record(t *testing.T, list *List, dir string) {
	t.Helper()
	if *recordFrom == "" {
		return
	}
	missing := slices.DeleteFunc(slices.Clone(list.entries), func(e entry) bool { return e.Skip })
	shows := func(r recording) bool {
		in, before := r.judged(list), len(missing)
		missing = slices.DeleteFunc(missing, func(e entry) bool { return in.run.Verdict == reports.Known && e.accepted(in) != nil })
		return len(missing) < before
	}
	for _, path := range recordingsIn(dir) {
		shows(readRecording(path))
	}
	for folder := range strings.SplitSeq(*recordFrom, ",") {
		stored := must(reports.Open(folder))
		for _, run := range stored.Result.Runs {
			if len(run.Failures) == 0 {
				continue
			}
			builds := stored.Result.Implementations
			r := recording{
				Scenario: cmp.Or(*recordAs, run.Scenario), Ran: run.Scenario, History: must(stored.History(run)),
				Build: builds[slices.IndexFunc(builds, func(b reports.Implementation) bool { return b.Name == run.Impl })],
				Logs:  slices.DeleteFunc(must(stored.Logs(run)), func(line history.LogLine) bool { return !list.Wants(line) }),
			}
			if !shows(r) {
				continue
			}
			r = r.trimmed(list)
			r.Build.Name = regexp.MustCompile(`root=[^,]+`).ReplaceAllString(r.Build.Name, "root=/root") // not the recorder's own path
			path := filepath.Join(dir, regexp.MustCompile(`\W+`).ReplaceAllString(r.Scenario, "-"))
			if _, err := os.Stat(path + ".json.gz"); !errors.Is(err, fs.ErrNotExist) {
				path += "-" + r.History.Lab.Started.Format("150405")
			}
			if err := r.write(path + ".json.gz"); err != nil {
				t.Fatal(err)
			}
		}
	}
}
