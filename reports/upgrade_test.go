package reports_test

import (
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

func upgraded(id, digest string, verdict reports.Verdict, turns ...reports.Turn) reports.Run {
	run := sampleRun(id, "upgrade/rolling", "l2pop", verdict)
	run.Turns, run.Upgrade = turns, &reports.Upgrade{
		From: reports.Release{Name: "l2pop", Digest: "0a0a", Components: []reports.Component{{Name: "/usr/bin/agent", Version: "1.0", SHA256: "1a"}}},
		To:   reports.Release{Name: "l2pop,root=new", Digest: digest, Components: []reports.Component{{Name: "/usr/bin/agent", Version: "2.0", SHA256: "2a"}}},
	}
	return run
}

func turn(host string, gap float64, recovered bool) reports.Turn {
	return reports.Turn{Host: host, Text: "upgrade " + host, GapMS: gap, Recovered: recovered, Replaced: []string{"agent"}}
}

func TestEveryReportNamesBothBuildsAndEachTurn(t *testing.T) {
	dir := t.TempDir()
	pass := upgraded("a", "0b0b", reports.Pass, turn("node-1", 1400, true), turn("node-2", 300, true), turn("control", 0, true))
	fail := upgraded("b", "0b0b", reports.Fail, turn("node-1", 900, true), turn("node-2", 200, false))
	store(t, dir, sampleHeader(pass, fail))
	builds := []string{"old build: l2pop (digest 0a0a), agent 1.0", "new build: l2pop,root=new (digest 0b0b), agent 2.0"}
	for _, text := range []string{strings.Join(pass.Lines(), "\n"), strings.Join(fail.Lines(), "\n"), read(t, dir, "junit.xml"), read(t, dir, "report.html")} {
		contains(t, text, append(builds, "upgrade node-1: a gap of ", "; replaced agent")...)
	}
	contains(t, read(t, dir, "checklist.md"), "| upgraded to | `l2pop,root=new` | `0b0b` |", "| upgraded to /usr/bin/agent | `2.0` | `2a` |",
		"| upgrade node-1 | a gap of 1.4s | agent |", "| upgrade node-2 | not seen to recover, after a gap of 0.2s |", "| upgrade control | no gap seen |")
	junit := read(t, dir, "junit.xml")
	contains(t, junit, `name="upgrade/rolling.node-1.gap_ms" value="1400.0"`, `name="upgraded to.sha256" value="0b0b"`)
	equal(t, strings.Contains(junit, "node-2.gap_ms"), false)
	equal(t, open(t, dir).Result.Runs[0].Upgrade.To.Digest, "0b0b")
}

func TestUpgradesToTwoBuildsAreNoRepeats(t *testing.T) {
	to := func(minute int, digest string) *reports.Stored {
		return stored(t, minute, upgraded("a", digest, reports.Pass), nil)
	}
	equal(t, len(merge(t, t.TempDir(), to(0, "0b0b"), to(1, "0b0b")).Runs), 2)
	if _, err := reports.Merge(t.TempDir(), to(0, "0b0b"), to(1, "0c0c")); err == nil || !strings.Contains(err.Error(), "was upgraded to") {
		t.Errorf("got %v", err)
	}
}
