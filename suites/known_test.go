package suites_test

import (
	"testing"

	"github.com/reconverge/reconverge/reports"
)

func TestASecondBugFailsAShippedGate(t *testing.T) {
	t.Parallel()
	// The file's name makes it the implementation that the entries are about.
	crashing := writeFile(t, "cni.yaml", `extends: cni
groups:
  - name: node
    services:
      - name: exporter
        run: |
          echo started
          echo >>/var/lib/starts
          [ "$(wc -l </var/lib/starts)" != 2 ] || kill -SEGV $$
          exec sleep 600
        ready: {log: ^started}
`)
	o := results(t, "run", "node/reboot-leaks-nothing", "--impl", "cni", "--impl", crashing, "--within", "3s", "--known", "../known-issues/cni.yaml")
	o.expect(t, 1, "KNOWN node/reboot-leaks-nothing  cni", "survive: exporter on node-1", "also: match: the address")
	if runs := o.result.Runs; runs[0].Verdict != reports.Known || runs[0].Broad || runs[1].Verdict != reports.Fail {
		t.Errorf("got %s and %s:\n%s", runs[0].Verdict, runs[1].Verdict, o.output)
	}
}

func TestAScenarioGoesOnAfterAKnownGap(t *testing.T) {
	t.Parallel()
	scenario := writeFile(t, "twice.yaml", `lab: {nodes: 2, workloads: 1}
steps:
  - command: ip link set cni0 down; sleep 1; ip link set cni0 up
  - hitless
  - command: {on: peer, run: ip link set cni0 down}
  - converge: {within: 500ms}
`)
	known := writeFile(t, "known.yaml", "issues: [{scenario: twice, impl: cni, invariant: hitless, step: command, paths: {touching: target}, reason: slow}]")
	o := results(t, "run", scenario, "--impl", "cni", "--known", known)
	o.expect(t, 1, "\n  converge: ", "also: hitless: a gap of", "(known)", "to accept: - {scenario: twice, impl: cni, invariant: converge, step: command,")
}
