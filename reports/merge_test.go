package reports_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
)

// stored writes a folder with one run, begun some minutes after the sample's start, and opens it.
func stored(t *testing.T, minute int, run reports.Run, edit func(*reports.Result)) *reports.Stored {
	header, dir := sampleHeader(run), t.TempDir()
	header.Started = header.Started.Add(time.Duration(minute) * time.Minute)
	if edit != nil {
		edit(&header)
	}
	store(t, dir, header)
	return open(t, dir)
}

func shard(index, of int) func(*reports.Result) {
	return func(r *reports.Result) { r.Shard = &reports.Shard{Index: index, Of: of} }
}

func merge(t *testing.T, dir string, sources ...*reports.Stored) *reports.Result {
	f, err := reports.Merge(dir, sources...)
	check(t, err)
	r, err := f.Finish()
	check(t, err)
	return r
}

func TestTheSameJobTwiceBecomesARepeatWithItsOwnEvidence(t *testing.T) {
	dir := t.TempDir()
	r := merge(t, dir,
		stored(t, 0, sampleRun("a", "s", "i", reports.Pass), nil),
		stored(t, 1, sampleRun("a", "s", "i", reports.Fail), func(r *reports.Result) { r.Kernel = "6.8.0" }))
	equal(t, verdicts(r), "a:pass a.2:fail")
	equal(t, r.Runs[1].Repeat, 2)
	equal(t, r.Kernel, "6.1.0, 6.8.0")
	contains(t, read(t, dir, "checklist.md"), "1 of 2 failed (50%)")
	for i, spans := range []int{3, 2} {
		h, err := open(t, dir).History(r.Runs[i])
		check(t, err)
		equal(t, len(h.Paths[10].Spans), spans)
	}
}

func TestAFolderCanBeRenderedAgainInPlace(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, sampleHeader(sampleRuns()...))
	s := open(t, dir)
	s.Result.Runs[1].Verdict = reports.Known
	r := merge(t, dir, s)
	equal(t, verdicts(r), "a:pass b:known c:skip d:error e:known")
	contains(t, read(t, dir, r.Runs[1].Evidence, "logs/node-1/agent.log"), "in run b")
	equal(t, open(t, filepath.Join(dir, "earlier/2026-03-04T05-06-07Z")).Result.Runs[1].Verdict, reports.Fail)
}

func TestMergeRefusesWhatWouldMislead(t *testing.T) {
	a, b := sampleRun("a", "s", "i", reports.Pass), sampleRun("b", "t", "i", reports.Pass)
	whole, first, second := stored(t, 0, a, nil), stored(t, 1, a, shard(1, 2)), stored(t, 2, b, shard(2, 2))
	for want, sources := range map[string][]*reports.Stored{
		"is a different build":        {whole, stored(t, 3, b, func(r *reports.Result) { r.Implementations[0].Digest = "other" })},
		"hold the same runs":          {whole, whole},
		"shard 2 of 2 is missing":     {first},
		"shard 1 of 2 is there twice": {first, second, stored(t, 4, a, shard(1, 2))},
		"the same --datapath":         {first, stored(t, 7, b, func(r *reports.Result) { shard(2, 2)(r); r.Datapath = "kernel" })},
		"the same --runtime":          {first, stored(t, 8, b, func(r *reports.Result) { shard(2, 2)(r); r.Runtime = "docker" })},
		"is one of 3":                 {first, stored(t, 5, b, shard(2, 3))},
		"not shards of one command":   {first, stored(t, 6, a, shard(2, 2))},
	} {
		dir := t.TempDir()
		_, err := reports.Merge(dir, sources...)
		contains(t, fmt.Sprint(err), want)
		equal(t, names(t, dir), "")
	}
	if r := merge(t, t.TempDir(), first, second); r.Shard != nil || verdicts(r) != "a:pass b:pass" {
		t.Errorf("shard %v, runs %s", r.Shard, verdicts(r))
	}
}

func TestABaselineShowsWhatBrokeOrGotSlower(t *testing.T) {
	run := func(scenario string, verdict reports.Verdict, converged float64) reports.Run {
		r := sampleRun(scenario, scenario, "i", verdict)
		r.ConvergedMS = converged
		return r
	}
	before := sampleHeader(run("steady", reports.Pass, 200), run("slow", reports.Pass, 200), run("broken", reports.Pass, 200),
		run("mended", reports.Fail, 0), run("dropped", reports.Pass, 200))
	dir := t.TempDir()
	f, err := reports.Create(dir, sampleHeader())
	check(t, err)
	for _, r := range []reports.Run{run("steady", reports.Pass, 220), run("slow", reports.Pass, 230), run("broken", reports.Fail, 0), run("mended", reports.Pass, 200)} {
		check(t, f.Add(r))
	}
	f.Compare(&before)
	r, err := f.Finish()
	check(t, err)
	for _, text := range []string{strings.Join(r.Summary(), "\n"), read(t, dir, "checklist.md"), read(t, dir, "report.html")} {
		contains(t, text, "4 scenarios compared, 1 broke, 1 slower, 1 unjudged, 1 fixed", "converged in 0.23s, was 0.2s")
	}
}

// The folder in testdata is what the first release wrote. It is never regenerated.
func TestFormat1StaysReadable(t *testing.T) {
	for dir, want := range map[string]string{
		"testdata/format-1":        "a:pass b:fail c:skip d:error e:known",
		"testdata/format-1-killed": "a:error b:fail",
	} {
		s := open(t, dir)
		equal(t, verdicts(s.Result), want)
		run := s.Result.Runs[1]
		equal(t, run.Times, reports.Times{BoundMS: 5000, OutageMS: 5200, ResolutionMS: 10})
		equal(t, run.Diagnosis[0].Device, "br-tun")
		h, err := s.History(run)
		check(t, err)
		equal(t, len(h.Paths), 30)
		equal(t, h.Checks[1].Clock, 1680*milli)
		equal(t, h.Paths[10].Spans[1].First, 1500*milli)
		equal(t, verdicts(merge(t, t.TempDir(), s)), want)
	}
}

func TestOpenExplainsWhatItCannotRead(t *testing.T) {
	good := read(t, "testdata/format-1/result.json")
	for content, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"): "<nil>",
		`{"format": 2, "runs": "reshaped"}`:               "format 2 is from a newer reconverge",
		`{"name": "something else"}`:                      "not a result of reconverge",
		"{\n\"format\": 1,\n,":                            "result.json:3:",
		strings.Replace(good, `"skip"`, `"maybe"`, 1):     `"maybe" is not a verdict`,
		strings.Replace(good, "evidence/a", "../a", 1):    "is not a folder in evidence/",
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "result.json"), []byte(content), 0o666))
		_, err := reports.Open(dir)
		contains(t, fmt.Sprint(err), want)
	}
	_, err := reports.Open(t.TempDir())
	contains(t, fmt.Sprint(err), "is not a result folder")
}
