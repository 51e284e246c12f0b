package suites_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/suites"
)

// references are the implementations that the project wrote itself.
var references = []string{"hostsubnet", "l2pop"}

// breaks holds the invariant by which each defect is caught.
var breaks = map[string]history.Invariant{
	"duplicate-host-ip":     history.Unique,
	"bridge-kept":           history.Match,
	"lbr0-only-check":       history.Match,
	"wipe-before-validate":  history.Converge,
	"allocator-forgets":     history.Unique,
	"forward-before-policy": history.Isolate,
	"plugged-once":          history.Converge,
	"lease-read-once":       history.Match,
	"late-delete":           history.Converge,
	"addresses-leak":        history.Match,
	"mac-unchecked":         history.Converge,
	"mtu-kept":              history.Match,
	"route-unchecked":       history.Converge,
	"fragment-mode-lost":    history.Converge,
	"outputs-appended":      history.Intact,
	"ports-kept":            history.NoLeak,
	"rule-appended":         history.NoLeak,
	"departure-unchecked":   history.Survive,
	"tunnels-inherited":     history.Match,
	"stale-ofports":         history.Converge,
	"flows-unwatched":       history.Converge,
	"standalone-bridges":    history.NoLoop,
	"patch-port-cached":     history.Converge,
	"flush-on-start":        history.Hitless,
	"entries-asked-once":    history.Converge,
	"watch-from-now":        history.Converge,
	"no-heartbeat":          history.Converge,
	"unplug-not-idempotent": history.Converge,
}

// claim is a manifest's word that a scenario catches a defect.
type claim struct{ reference, defect, scenario string }

func (c claim) impl() string { return c.reference + ",defect=" + c.defect }

// dir is the result folder of the claim's run.
func (c claim) dir() string { return filepath.Join(scratch, "defects", c.defect, c.scenario) }

// claims lists each defect's first scenario and its founding ones or, with all, every one.
func claims(all bool) (list []claim) {
	founding := map[string]bool{}
	for _, scenario := range suites.All() {
		founding[scenario.ID] = slices.Contains(scenario.Labels, "founding")
	}
	for _, builtin := range fixtures.Builtins() {
		for _, defect := range builtin.Defects {
			for i, id := range defect.CaughtBy {
				if slices.Contains(references, builtin.Name) && (all || i == 0 || founding[id]) {
					list = append(list, claim{builtin.Name, defect.Name, id})
				}
			}
		}
	}
	return list
}

// defectRuns runs the claims once for all tests, and returns a run for each, in their order. A command
// that left no result stands as an error.
var defectRuns = sync.OnceValue(func() []reports.Run {
	list := claims(full())
	runs := make([]reports.Run, len(list))
	var labs errgroup.Group
	labs.SetLimit(3)
	for i, c := range list {
		labs.Go(func() error {
			o, err := executeInto(c.dir(), "run", c.scenario, "--impl", c.impl())
			if err == nil && len(o.result.Runs) == 1 {
				runs[i] = o.result.Runs[0]
			} else {
				runs[i] = reports.Run{Scenario: c.scenario, Impl: c.impl(), Verdict: reports.Error, Reason: fmt.Sprint(err, "\n", o.output)}
			}
			return nil
		})
	}
	_ = labs.Wait()
	return runs
})

func TestEachDefectIsCaughtForItsInvariant(t *testing.T) {
	for i, c := range claims(full()) {
		run := defectRuns()[i]
		t.Run(c.defect+"/"+c.scenario, func(t *testing.T) {
			if run.Verdict != reports.Fail || run.Invariant != breaks[c.defect] {
				t.Errorf("want a failure of %s, got:\n%s", breaks[c.defect], strings.Join(run.Lines(), "\n"))
			}
			validateJUnit(t, c.dir())
		})
	}
}

// skipped lists what does not apply to each reference, so that a skip cannot stand in for a pass.
var skipped = map[string][]string{
	"hostsubnet": {
		"ovs/restart-l2pop", "ovs/flows-lost-everywhere", "node/reboot-without-control", "control/address-moved", "host/firewall-flushed",
		"host/tunnel-mac-changed",
		"docker/restart", "docker/full-cure",
	},
	"l2pop": {
		"identity/duplicate-host-ip", "lease/edit-while-stopped", "lease/delete-and-readd-node", "lease/deleted-while-running",
		"crash/between-lbr0-and-tun0", "host/gateway-address-changed", "host/mac-changed", "host/routes-flushed",
		"host/firewall-flushed", "host/tunnel-mac-changed", "host/mtu-reconfigured", "docker/restart", "docker/full-cure",
	},
}

// worthRunning reports whether a scenario is run on a reference. Outside make test-full, l2pop gets
// only those that hostsubnet skips and those that claim one of its defects.
func worthRunning(reference, id string) bool {
	return full() || reference == "hostsubnet" || slices.Contains(skipped["hostsubnet"], id) ||
		slices.ContainsFunc(claims(true), func(c claim) bool { return c.reference == reference && c.scenario == id })
}

// referencesPass runs the scenarios that have one of the labels. Each must pass, or skip where that is listed.
func referencesPass(t *testing.T, labels []string, args ...string) {
	containers := slices.Contains(args, "docker")
	for _, reference := range references {
		t.Run(reference, func(t *testing.T) {
			var ids []string
			for _, scenario := range suites.All() {
				labelled := slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(scenario.Labels, label) })
				if labelled && worthRunning(reference, scenario.ID) {
					ids = append(ids, scenario.ID)
				}
			}
			o := results(t, slices.Concat([]string{"run", "--impl", reference}, ids, args)...)
			if o.code != 0 || len(o.result.Runs) != len(ids) || containers != (o.result.Runtime == "docker") {
				t.Errorf("the exit code is %d, with %d runs of %d in the runtime %q", o.code, len(o.result.Runs), len(ids), o.result.Runtime)
			}
			if containers {
				o.expect(t, 0, "docker/restart", "docker/full-cure")
			}
			for _, run := range o.result.Runs {
				want := reports.Pass
				offers := slices.Contains([]string{"gateway", "nat", "service", "policy"}, strings.Split(run.Scenario, "/")[0])
				if offers || slices.Contains(skipped[reference], run.Scenario) && (!containers || !strings.HasPrefix(run.Scenario, "docker/")) {
					want = reports.Skip
				}
				if run.Verdict != want {
					t.Errorf("want %s, got:\n%s", want, strings.Join(run.Lines(), "\n"))
				}
			}
		})
	}
}

func TestTheReferencesPassTheWholeSuite(t *testing.T) {
	referencesPass(t, []string{"conformance"})
}

// As in Neutron, the stale cache does harm only with l2population.
func TestOtherSettingsOfL2popSurviveARestartOfOVS(t *testing.T) {
	o := results(t, "run", "ovs/restart", "--impl", "l2pop,l2pop=off,defect=stale-ofports", "--impl", "l2pop,tunnel=gre")
	o.expect(t, 0, "2 passed")
}
