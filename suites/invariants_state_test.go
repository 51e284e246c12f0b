package suites_test

import (
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// verdictOf runs steps in a lab of two nodes.
func verdictOf(t *testing.T, impl, steps string) (outcome, reports.Run) {
	t.Helper()
	o := results(t, "run", writeFile(t, "steps.yaml", "lab: "+plainLab+"\nsteps:\n"+steps), "--impl", impl)
	return o, o.result.Runs[0]
}

func TestAnAgentMustSurviveThoughPacketsFlow(t *testing.T) {
	for ailment, reason := range map[string]string{"polls": "", "aborts": "was killed by SIGABRT", "quits": "stays dead", "spins": "spins at rest"} {
		t.Run(ailment, func(t *testing.T) {
			if ailment != "spins" { // which needs a processor to itself
				t.Parallel()
			}
			o, run := verdictOf(t, "testdata/ailing.yaml,ailment="+ailment, " [restart, converge]")
			if reason == "" {
				o.expect(t, 0)
			} else if o.expect(t, 1, reason); run.Invariant != history.Survive {
				t.Errorf("it broke %q", run.Invariant)
			}
		})
	}
}

func TestAScenariosOwnCheck(t *testing.T) {
	for steps, want := range map[string]reports.Verdict{
		`[command: "(sleep 0.3; touch /run/late) >/dev/null 2>&1 &", check: test -e /run/late, converge]`: reports.Pass,
		`[command: "touch /run/one", check: {on: node, run: test -e /run/one, within: 300ms}, converge]`:  reports.Fail,
		`[check: no-such-program, converge]`: reports.Error,
	} {
		t.Run(string(want), func(t *testing.T) {
			t.Parallel()
			if o, run := verdictOf(t, plain, " "+steps); run.Verdict != want || want == reports.Fail && run.Invariant != history.OwnCheck {
				t.Errorf("got %s of %q:\n%s", run.Verdict, run.Invariant, o.output)
			}
		})
	}
}

func TestWhatIsStaleInTheKernelIsFoundWithoutState(t *testing.T) {
	t.Parallel()
	o, _ := verdictOf(t, plain, `
  - add-workload: {name: gone, ip: 10.9.9.9, mac: "02:00:00:00:09:09"}
  - command: |
      ip neighbour add 10.9.9.9 lladdr 02:00:00:00:09:09 dev idle0
      ip rule add from 10.9.9.9 lookup 7
      bridge fdb add 02:00:00:00:09:09 dev idle1 dst 192.0.2.7
  - converge: {hold: 50ms}
  - match: {if-listed: true}
  - remove-workload: {name: gone}
  - match: {if-listed: true, within: 200ms}
  - converge`)
	o.expect(t, 1, "gone has gone", "neighbour entry 10.9.9.9", "routing rule", "forwarding entry", "left out: match, because the manifest lists no state")
}
