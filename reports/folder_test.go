package reports_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func names(t testing.TB, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	var list []string
	for _, e := range entries {
		list = append(list, e.Name())
	}
	return strings.Join(list, " ")
}

func open(t testing.TB, dir string) *reports.Stored {
	t.Helper()
	s, err := reports.Open(dir)
	check(t, err)
	return s
}

func verdicts(r *reports.Result) string {
	var list []string
	for _, run := range r.Runs {
		list = append(list, run.ID+":"+string(run.Verdict))
	}
	return strings.Join(list, " ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func TestRunsAreReportedInPlannedOrderAndNoneIsLost(t *testing.T) {
	dir, runs := t.TempDir(), sampleRuns()
	f, err := reports.Create(dir, sampleHeader(runs...))
	check(t, err)
	var wg sync.WaitGroup
	for _, run := range slices.Backward(runs[1:]) {
		wg.Go(func() { record(t, f, run) })
	}
	wg.Wait()
	record(t, f, sampleRun("b", "unplanned", "l2pop", reports.Pass))
	r, err := f.Finish()
	check(t, err)

	equal(t, verdicts(r), "a:error b:fail c:skip d:error e:known b.2:pass")
	equal(t, r.Runs[0].Scenario, "ovs/restart-l2pop")
	equal(t, r.Runs[1].OVSVersion, "3.1.0")
	equal(t, verdicts(open(t, dir).Result), verdicts(r))
	equal(t, names(t, dir), "checklist.md evidence junit.xml report.html result.json")
}

func TestEarlierResultsAreMovedAsideAndOtherFilesStay(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o666))
	check(t, os.WriteFile(filepath.Join(dir, ".junit.xml.partial"), nil, 0o666))
	for _, want := range []string{"", "2026-03-04T05-06-07Z", "2026-03-04T05-06-07Z-2"} {
		f, err := reports.Create(dir, sampleHeader())
		check(t, err)
		if want == "" {
			equal(t, f.Earlier(), "")
			equal(t, names(t, dir), "journal.jsonl notes.txt")
		} else {
			equal(t, f.Earlier(), filepath.Join(dir, "earlier", want))
			equal(t, names(t, dir), "earlier journal.jsonl notes.txt")
			earlier := open(t, f.Earlier())
			_, err := earlier.History(earlier.Result.Runs[0])
			check(t, err)
		}
		record(t, f, sampleRuns()[0])
		_, err = f.Finish()
		check(t, err)
	}
}

func TestAnotherToolsFileUnderAReportsNameIsLeftAlone(t *testing.T) {
	for name, content := range map[string]string{
		"junit.xml": `<testsuites><testsuite name="pytest"/></testsuites>`, "result.json": `{"format": 1, "passed": true}`,
		"report.html": "<title>Coverage</title>", "findings.md": "# Findings", "checklist.md": "",
	} {
		dir := t.TempDir()
		f, err := reports.Create(dir, sampleHeader())
		check(t, err)
		_, err = f.Finish()
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
		before := names(t, dir)

		if _, err := reports.Create(dir, sampleHeader()); err == nil || !strings.Contains(err.Error(), name+" was not written by reconverge") {
			t.Errorf("%s: got %v", name, err)
		}
		equal(t, names(t, dir), before)
		equal(t, read(t, dir, name), content)
	}
}

func TestWhatOthersKeepInEvidenceAndFindingsStays(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"evidence/audit", "findings/01-mine.yaml"} {
		check(t, os.MkdirAll(filepath.Join(dir, name), 0o777))
	}
	for range 2 {
		f, err := reports.Create(dir, sampleHeader())
		check(t, err)
		equal(t, names(t, filepath.Join(dir, "evidence")), "audit")
		equal(t, names(t, filepath.Join(dir, "findings")), "01-mine.yaml")
		record(t, f, sampleRuns()[0])
		_, err = f.Finish()
		check(t, err)
	}
}

func TestAFolderInUseIsRefused(t *testing.T) {
	dir := t.TempDir()
	f, err := reports.Create(dir, sampleHeader())
	check(t, err)
	_, createErr := reports.Create(dir, sampleHeader())
	_, openErr := reports.Open(dir)
	if !errors.Is(createErr, reports.ErrBusy) || !errors.Is(openErr, reports.ErrBusy) {
		t.Errorf("Create: %v; Open: %v", createErr, openErr)
	}
	_, err = f.Finish()
	check(t, err)
}

func TestAnUnwritableFolderIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o666))
	for _, dir := range []string{file, filepath.Join(file, "out")} {
		_, err := reports.Create(dir, sampleHeader())
		contains(t, fmt.Sprint(err), "cannot write results to "+dir)
	}
}

func TestOneReportFailingDoesNotStopTheOthers(t *testing.T) {
	dir := t.TempDir()
	f, err := reports.Create(dir, sampleHeader())
	check(t, err)
	check(t, os.Mkdir(filepath.Join(dir, "junit.xml"), 0o777))
	_, err = f.Finish()
	contains(t, fmt.Sprint(err), "junit.xml")
	equal(t, names(t, dir), "checklist.md junit.xml report.html result.json")
}

func TestEvidenceIsCappedAndTheCutMarked(t *testing.T) {
	dir := t.TempDir()
	f, err := reports.Create(dir, sampleHeader())
	check(t, err)
	e, err := f.Evidence("a")
	check(t, err)
	for i := range 3000 {
		e.Log(history.LogLine{At: 1500 * milli, Host: "..", Service: "a/b", Text: fmt.Appendf(nil, "line %d %s", i, strings.Repeat("x", 1000))})
	}
	check(t, e.WriteFile("captures/big.pcap", make([]byte, 17<<20)))
	if e.WriteFile("../outside", nil) == nil {
		t.Error("a file outside the run's folder was accepted")
	}
	check(t, e.Close(nil))

	log := read(t, dir, e.Path(), "logs", "%2E.", "a%2Fb.log")
	contains(t, log, "[   1.500000] line 0 x", "line 2999 x", fmt.Sprintf("%d lines cut here", 3000-strings.Count(log, "] line ")))
	if len(log) > 1100<<10 {
		t.Errorf("the log has %d bytes", len(log))
	}
	equal(t, len(read(t, dir, e.Path(), "captures/big.pcap")), 16<<20)
	contains(t, read(t, dir, e.Path(), "captures/big.pcap.cut"), "was cut")
}
