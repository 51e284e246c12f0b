package suites_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// PostgreSQL runs as a user of its own, so each of these tests needs root.

// shortBound spares a defective agent the 45s that Neutron's slowest timer needs. That timer concerns
// new ports; the old workloads come back at the agent's next poll, or never.
const shortBound = "--within=15s"

// patched is the Neutron whose agent outlives every OVS restart, so that no new start hides a defect.
const patched = "neutron,patch=ovsdbapp-sleep"

// It passes or, if the agent dies, is known. That depends on the phase of its poll.
func TestStockNeutronRecoversFromAnOVSRestart(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	o := results(t, "run", "ovs/restart-l2pop", "--impl", "neutron", "--known", "../known-issues/neutron.yaml")
	o.expect(t, 0, " ovs/restart-l2pop")

	if notes := strings.Join(o.result.Implementations[0].Notes, "\n"); strings.Contains(notes, "MAX_SLEEP") {
		t.Errorf("the agent is patched: %q", notes)
	}
	if notes := o.result.Runs[0].Waiver + strings.Join(o.result.Runs[0].Notes, "\n"); strings.Contains(notes, "by itself") != strings.Contains(notes, "1988457") {
		t.Errorf("the exits and the known issue do not go together: %q", notes)
	}
}

func TestNeutronRunsFromADebian13Root(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(cache, "reconverge", "neutron26")
	maker := exec.Command("../scripts/debian-root", "trixie", root, "python3-neutron", "python3-psycopg2", "rabbitmq-server", "postgresql")
	if output, err := maker.CombinedOutput(); err != nil {
		t.Fatalf("scripts/debian-root: %v\n%s", err, output)
	}
	results(t, "run", "ovs/restart-l2pop", "--impl", "neutron,root="+root).expect(t, 0, "PASS ovs/restart-l2pop")
}

func TestNeutronWithStaleOfportsIsCaughtAndExplained(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	o := results(t, "run", "ovs/restart-l2pop", "--impl", patched+",defect=stale-ofports", shortBound)
	o.expect(t, 1)
	if notes := strings.Join(o.result.Implementations[0].Notes, "\n"); !strings.Contains(notes, "MAX_SLEEP") {
		t.Errorf("no note tells of the patch: %q", notes)
	}

	run := o.result.Runs[0]
	if run.Invariant != "converge" {
		t.Errorf("the invariant that broke is %q, not converge", run.Invariant)
	}
	lines := strings.SplitAfter(o.output, "\n")
	first := strings.Join(lines[:min(10, len(lines))], "")
	// Neutron names a tunnel port after its peer's address, in hexadecimal.
	for _, want := range []string{`node-\d`, "br-tun", "table 0", "vxlan-c612[0-9a-f]{4}"} {
		if !regexp.MustCompile(want).MatchString(first) {
			t.Errorf("the first ten lines lack %s:\n%s", want, first)
		}
	}
}

func TestNeutronFixIsVerified(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	const broken, fixed = patched + ",defect=stale-ofports", patched

	results(t, "verify", "ovs/restart-l2pop", "--broken", broken, "--fixed", fixed).expect(t, 0, "VERIFIED ovs/restart-l2pop")
	results(t, "verify", "ovs/restart-l2pop", "--broken", fixed, "--fixed", broken, "--runs", "1").expect(t, 1, "NOT FIXED")
}

func TestNeutronWithoutL2populationSurvivesStaleOfports(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	results(t, "run", "ovs/restart", "--impl", patched+",l2pop=off,defect=stale-ofports").expect(t, 0, "PASS ovs/restart")
}

func TestNeutronFailsOnlyAsKnown(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	results(t, "run", "--impl", "neutron", "--known", "../known-issues/neutron.yaml", "--strict").expect(t, 0)
}

func TestNeutronsRoutersFailOver(t *testing.T) {
	onlyInFull(t)
	needRoot(t)
	for _, impl := range []string{"neutron-l3", "neutron-ovn"} {
		results(t, "run", "gateway/failover", "policy/deny-survives-restart", "--impl", impl, "--known", "../known-issues/"+impl+".yaml").expect(t, 0)
	}
}
