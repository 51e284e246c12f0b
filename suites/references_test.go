package suites_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/suites"
)

var references = []string{"hostsubnet", "l2pop"}

// has lists what each reference's manifest must go on declaring. A scenario is skipped only for what a
// manifest lacks, so this keeps a skip from standing in for a pass.
var has = map[string][]fixtures.Need{
	"hostsubnet": {
		"pool", "path:host", "link:bridge", "link:gateway", "option:mtu=1300",
		"operation:register-node", "operation:edit-lease", "operation:force-lease", "operation:delete-lease",
	},
	"l2pop": {"feature:l2population", "feature:broadcast", "mobile-ip", "chosen-mac"},
}

var bothHave = []fixtures.Need{
	"ovs", "state", "tenants", "chosen-ip", "group:control", "path:local", "path:cross",
	"role:agent", "role:controller", "role:store", "config:agent", "operation:remove-node", "operation:compact-store",
}

func TestTheReferencesDeclareWhatTheyHave(t *testing.T) {
	for _, reference := range references {
		impl, err := fixtures.Load(reference)
		if err != nil {
			t.Fatal(err)
		}
		for _, need := range slices.Concat(bothHave, has[reference]) {
			if lacking := impl.Lacks(need); lacking != "" {
				t.Errorf("%s lacks %s", reference, lacking)
			}
		}
	}
}

// writesNothing names the scenario whose crash point a reference never reaches, since that host keeps no file for a workload.
var writesNothing = map[string]string{"hostsubnet": "crash/store-amid-saving", "l2pop": "crash/amid-saving"}

// maySkip accepts a skip for what the manifest lacks, unless the scenario catches a defect of that
// reference. Of those that a lab decides, it accepts only the one in writesNothing.
func maySkip(reference string, run reports.Run, containers bool) bool {
	if labelled(run.Scenario, "docker") {
		return !containers
	}
	if labelled(run.Scenario, "quorum") { // they have one control host by default
		return true
	}
	if containers && run.Scenario == "workload/migrate" {
		return strings.Contains(run.Reason, "needs --runtime namespace")
	}
	if run.Scenario == writesNothing[reference] {
		return strings.Contains(run.Reason, "would prove nothing")
	}
	claimed := slices.ContainsFunc(everyClaim(), func(c claim) bool { return c.reference == reference && c.scenario == run.Scenario })
	return strings.HasPrefix(run.Reason, "the manifest lacks ") && !claimed
}

// referencesPass runs a selection of scenarios on each reference. Each must pass, unless it may skip.
func referencesPass(t *testing.T, args ...string) {
	containers := slices.Contains(args, "docker")
	for _, reference := range references {
		t.Run(reference, func(t *testing.T) {
			o := results(t, append([]string{"run", "--impl", reference}, args...)...)
			if o.code != 0 || containers != (o.result.Runtime == "docker") {
				t.Errorf("the exit code is %d, in the runtime %q", o.code, o.result.Runtime)
			}
			for _, run := range o.result.Runs {
				if run.Verdict != reports.Pass && (run.Verdict != reports.Skip || !maySkip(reference, run, containers)) {
					t.Errorf("want a pass, got:\n%s", strings.Join(run.Lines(), "\n"))
				}
			}
		})
	}
}

func TestTheReferencesPassTheFilesThatCatchTheirDefects(t *testing.T) {
	t.Parallel()
	for _, c := range matrix() {
		if filepath.Ext(c.scenario) == ".yaml" {
			results(t, "run", c.scenario, "--impl", c.reference).expect(t, 0, "1 passed")
		}
	}
}

// sample is what make test runs beside smoke.
var sample = []string{"crash/between-lbr0-and-tun0", "disk/full", "workload/late-removal"}

func TestTheReferencesPassTheSuite(t *testing.T) {
	var ids []string
	for _, scenario := range suites.All() {
		if full() || labelled(scenario.ID, "smoke") || slices.Contains(sample, scenario.ID) {
			ids = append(ids, scenario.ID)
		}
	}
	referencesPass(t, ids...)
}

// As in Neutron, the stale cache does harm only with l2population.
func TestOtherSettingsOfL2popSurviveARestartOfOVS(t *testing.T) {
	t.Parallel()
	o := results(t, "run", "ovs/restart", "--impl", "l2pop,l2pop=off,defect=stale-ofports", "--impl", "l2pop,tunnel=gre")
	o.expect(t, 0, "2 passed")
}

func TestHostsubnetKeepsItsOffers(t *testing.T) {
	args := []string{"run", "--impl", "hostsubnet,proxy=on", "service/backend-replaced"}
	if full() {
		args = append(args, "service/*", "policy/*", "host/*", "node/*", "ovs/restart*", "--label-filter", "!slow")
	}
	results(t, args...).expect(t, 0, "PASS service/backend-replaced")
}

func TestVTEPPassesWhatApplies(t *testing.T) {
	onlyInFull(t)
	results(t, "run", "--impl", "vtep").expect(t, 0, "PASS host/tunnel-mac-changed")
}

func TestATunnelsMACMustBePutRight(t *testing.T) {
	t.Parallel()
	o := results(t, "run", "host/tunnel-mac-changed", "--impl", "vtep", "--impl", "vtep,defect=vtep-mac-unchecked", "--nodes", "2", "--within", "2s")
	o.expect(t, 1, "1 passed, 1 failed", "still down")
	if run := o.result.Runs[0]; run.Impl != "vtep" || run.Verdict != reports.Pass {
		t.Errorf("want a pass of vtep, got:\n%s", o.output)
	}
}
