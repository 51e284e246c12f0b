package reports_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func timedRun(id, scenario string, convergedMS float64) reports.Run {
	run := sampleRun(id, scenario, "l2pop", reports.Pass)
	run.ConvergedMS, run.Checks[1].ConvergedMS = convergedMS, convergedMS
	return run
}

func TestThePageOfRepeats(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, sampleHeader(timedRun("a", "flaky", 200), timedRun("b", "flaky", 900), sampleRun("c", "flaky", "l2pop", reports.Fail),
		sampleRun("d", "flaky", "l2pop", reports.Error), timedRun("e", "flaky", 400)))
	b := openPage(t, dir, 2)
	contains(t, b.text(".cell"), "FAIL converge", "1 of 4 failed (25%), 1 more not judged", "median 0.4s · p95 0.9s · worst 0.9s")
	equal(t, b.eval(`[...document.querySelectorAll(".repeats a")].map((a) => a.className)`), "pass,pass,fail,error,pass")
	contains(t, b.text(".repeats"), "run 3 of 5")
	b.follow(".repeats", 1)
	contains(t, b.text(".repeats, .headline"), "run 2 of 5", "converged in 0.9s")
}

func TestThePageListsThePassesClosestToTheirBounds(t *testing.T) {
	dir, gap := t.TempDir(), timedRun("d", "gap", 0)
	gap.Times = reports.Times{BoundMS: 100, OutageMS: 70}
	gap.Checks = append(gap.Checks, reports.Check{Step: 3, Invariant: history.Hitless, Verdict: reports.Pass, Times: gap.Times})
	store(t, dir, sampleHeader(timedRun("a", "quick", 200), timedRun("b", "slow", 1000), timedRun("c", "slow", 4500), gap,
		sampleRun("e", "broken", "l2pop", reports.Fail)))
	b := openPage(t, dir, 4)
	equal(t, b.text(".closest tr"), strings.Join([]string{
		"slow l2pop 90% converged in 4.5s of 5s, with 0.5s to spare",
		"gap l2pop 70% longest gap 0.07s of 0.1s, with 0.03s to spare",
		"quick l2pop 4% converged in 0.2s of 5s, with 4.8s to spare",
	}, "\n"))
	contains(t, b.text(".cell"), "PASS gap 0.07s bound 0.1s")
	b.follow(".closest", 2)
	contains(t, b.text(".headline"), "converged in 4.5s")
}

func TestThePageOfABaseline(t *testing.T) {
	dir := t.TempDir()
	before := sampleHeader(timedRun("a", "slow", 200), timedRun("b", "broken", 200), sampleRun("c", "mended", "l2pop", reports.Fail), timedRun("d", "dropped", 200))
	f, err := reports.Create(dir, sampleHeader())
	check(t, err)
	for _, run := range []reports.Run{timedRun("a", "slow", 900), sampleRun("b", "broken", "l2pop", reports.Fail), timedRun("c", "mended", 200)} {
		record(t, f, run)
	}
	f.Compare(&before)
	_, err = f.Finish()
	check(t, err)

	b := openPage(t, dir, 1)
	contains(t, b.text(".baseline tr"), "BROKE broken l2pop converge: 8 of 30", "SLOWER slow l2pop converged in 0.9s, was 0.2s", "UNJUDGED dropped", "FIXED mended")
	equal(t, b.text(".cell em"), "slower\nbroke\nfixed")
	b.follow(".baseline", 0)
	equal(t, b.text("#run-title"), "slow")
}

func TestThePageOfAVerification(t *testing.T) {
	dir := t.TempDir()
	var runs []reports.Run
	for i := range 3 {
		runs = append(runs, sampleRun(fmt.Sprint("b", i), "ovs/restart", "old", reports.Fail), sampleRun(fmt.Sprint("f", i), "ovs/restart", "new", reports.Pass))
	}
	header := sampleHeader(runs...)
	header.Verification = &reports.Verification{
		Answer: reports.Verified, Reason: "only the broken build fails", Scenario: "ovs/restart", P: 0.05,
		Broken: reports.Side{Impl: "old", Judged: 3, Failed: 3}, Fixed: reports.Side{Impl: "new", Judged: 3},
	}
	store(t, dir, header)
	b := openPage(t, dir, 0)
	equal(t, b.text(".top.pass .decision"), "VERIFIED 6 of 6 planned runs judged: only the broken build fails.")
	equal(t, b.text(".verdicts thead th"), "Scenario\nold broken build, which must fail\nnew fixed build, which must pass")
	contains(t, b.text(".cell"), "3 of 3 failed", "0 of 3 failed")
	equal(t, b.text(".findings"), "")
	b.follow(".repeats", 4)
	contains(t, b.text(".story .title"), "FAIL ovs/restart old run 3 of 3")
}

func TestThePageOfWaivedRuns(t *testing.T) {
	dir := t.TempDir()
	narrow, broad, other := sampleRun("a", "narrow", "l2pop", reports.Known), sampleRun("b", "broad", "l2pop", reports.Known), sampleRun("c", "other", "l2pop", reports.Fail)
	narrow.Checks[1].Verdict, narrow.Untested, broad.Broad = reports.Fail, []string{"add a workload"}, true
	other.Near, other.Entries = []string{"known.yaml:3 names another step"}, "- scenario: other\n  impl: l2pop\n"
	other.File = &reports.ScenarioFile{Path: "other.yaml", SHA256: strings.Repeat("4c", 32), Shadows: true}
	other.Failures = []reports.Failure{
		{Invariant: history.Survive, Reason: "agent on node-1 died", Step: 2, BeganMS: 1600, Waiver: "it panics"},
		{Invariant: other.Invariant, Reason: other.Reason, Step: 2},
	}
	store(t, dir, sampleHeader(narrow, broad, other))

	b := openPage(t, dir, 2)
	equal(t, b.text("#run-title"), "other (file)")
	equal(t, b.answer("File"), "other.yaml, sha256 "+other.File.SHA256)
	equal(t, b.answer("Nearly known"), other.Near[0])
	contains(t, b.answer("Also broke"), "agent on node-1 died")
	equal(t, b.text(".lane.wrong .label"), "2 survive KNOWN\n3 converge FAIL")
	b.click("[data-answer=Accept] summary")
	equal(t, b.eval(`document.querySelector("[data-answer=Accept] pre").innerText`), other.Entries)
	equal(t, b.text(".cell em"), "broad waiver\nfrom a file")

	b.follow(".caveats", 0)
	equal(t, b.answer("Waived")+"; "+b.answer("Not run"), "fixed in the next release; add a workload")
	equal(t, b.text(".story .title .badge, .lane.wrong .label"), "KNOWN\n3 converge KNOWN")
	contains(t, b.answer("Paths"), "8 pairs")
	b.follow(".verdicts", 1)
	contains(t, b.answer("Waived"), "broad")
}

func TestThePageOfErrors(t *testing.T) {
	dir := t.TempDir()
	unbuilt, stuck, damaged := sampleRun("a", "unbuilt", "l2pop", reports.Error), sampleRun("b", "stuck", "l2pop", reports.Error), timedRun("c", "damaged", 200)
	f, err := reports.Create(dir, sampleHeader(unbuilt, stuck, damaged, timedRun("d", "unfinished", 0)))
	check(t, err)
	e, err := f.Evidence(stuck.ID)
	check(t, err)
	h := sampleHistory(stuck)
	h.Steps, h.Checks = h.Steps[:3], h.Checks[:1]
	h.Steps[2].Problem = &history.Problem{Text: "ovs-vswitchd did not get ready"}
	check(t, e.Close(h))
	stuck.Evidence = e.Path()
	for _, run := range []reports.Run{unbuilt, stuck, damaged} {
		record(t, f, run)
	}
	check(t, os.WriteFile(filepath.Join(dir, "evidence/c/history.json.gz"), []byte("damaged in transit"), 0o666))
	_, err = f.Finish()
	check(t, err)

	b := openPage(t, dir, 0)
	equal(t, b.text("h1"), "INCOMPLETE")
	contains(t, b.text(".findings tr"), "ERROR unbuilt l2pop set-up: ovs-vswitchd on node-2 did not start", "ERROR unfinished l2pop the command ended")
	equal(t, b.text(".bench"), "")
	b.follow(".findings", 1)
	equal(t, b.answer("Step")+", "+b.answer("Time"), "2. restart OVS on node-1, the step ended at 1.680s")
	equal(t, b.text(".lane.wrong"), "2 restart OVS on node-1 ERROR ovs-vswitchd did not get ready")
	b.follow(".verdicts", 2)
	contains(t, b.text("#run .notice, .log"), "could not be read", "the canary flow")
}

func TestThePageInPrintAndInTheDark(t *testing.T) {
	b := openPage(t, realResult(t), realHitless)
	b.follow(".findings", realCrash)
	background := func(media, scheme string) string {
		b.emulate(media, scheme)
		return b.eval(`getComputedStyle(document.querySelector(".card")).backgroundColor`)
	}
	light := background("screen", "light")
	if background("screen", "dark") == light {
		t.Error("the dark page is the same as the light one")
	}
	equal(t, background("print", "dark"), light)

	// Paper does not scroll. This is A4, less its margins.
	b.resize(703, 1032)
	equal(t, b.eval(`[...document.querySelectorAll("html, main *")].filter((e) =>
		/auto|scroll/.test(getComputedStyle(e).overflow) && e.scrollHeight > e.clientHeight + 1 ||
		e.matches("html, .card, .lab") && e.scrollWidth > e.clientWidth + 1).map((e) => e.className || e.tagName)`), "")
	contains(t, b.text("h1, .findings, #run"), "FAIL", "a broadcast of w3", "survive FAIL", "Who reaches whom", "panic: runtime error", "evidence/crash")
	equal(t, b.text("#theme, select, input, #accounts"), "")
	if lines := strings.Count(b.text(".log > div"), "\n") + 1; lines < 10 || lines > 30 {
		t.Errorf("%d log lines are printed", lines)
	}
	if pages := bytes.Count(b.call("Page.printToPDF", `{"paperWidth":8.27,"paperHeight":11.69}`).Data, []byte("/Type /Page\n")); pages < 1 || pages > 3 {
		t.Errorf("it takes %d pages", pages)
	}
	b.follow(".findings", realNoLoop)
	contains(t, b.text("[data-answer=Paths] .columns"), "a broadcast arrived more than once")
}
