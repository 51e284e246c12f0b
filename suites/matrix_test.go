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

// breaks holds the invariant by which each defect is caught.
var breaks = map[string]history.Invariant{
	"addresses-forgotten":   history.Unique,
	"addresses-leak":        history.Match,
	"allocator-forgets":     history.Unique,
	"attach-unconfirmed":    history.Converge,
	"bridge-kept":           history.Match,
	"bridge-rebuilt":        history.Converge,
	"cache-trusted":         history.Survive,
	"carrier-latched":       history.Converge,
	"connections-forgotten": history.Converge,
	"connections-kept":      history.NoLeak,
	"conntrack-kept":        history.Converge,
	"del-needs-sandbox":     history.Converge,
	"delete-after-add":      history.Converge,
	"deleted-by-address":    history.Converge,
	"departure-unchecked":   history.Survive,
	"duplicate-host-ip":     history.Unique,
	"empty-checkpoint":      history.Converge,
	"entries-asked-once":    history.Converge,
	"first-page-only":       history.Converge,
	"flood-lost":            history.Converge,
	"flows-idle-out":        history.Converge,
	"flows-leased":          history.Hitless,
	"flows-unwatched":       history.Converge,
	"flush-after-crash":     history.Hitless,
	"flush-on-start":        history.Hitless,
	"forward-before-policy": history.Isolate,
	"fragment-mode-lost":    history.Converge,
	"freed-before-deleted":  history.Unique,
	"header-counted":        history.Converge,
	"host-ip-cached":        history.Converge,
	"host-ip-held":          history.Converge,
	"iface-id-lost":         history.OwnCheck,
	"journal-unchecked":     history.Converge,
	"late-clean-up":         history.Converge,
	"late-delete":           history.Converge,
	"late-withdrawal":       history.Converge,
	"lbr0-only-check":       history.Match,
	"lease-read-once":       history.Match,
	"links-unwatched":       history.Converge,
	"log-discarded":         history.Converge,
	"mac-cached":            history.Converge,
	"mac-unannounced":       history.Converge,
	"mac-unchecked":         history.Converge,
	"member-trusted":        history.Converge,
	"monitor-not-renewed":   history.Converge,
	"mtu-kept":              history.Match,
	"no-back-off":           history.Survive,
	"no-heartbeat":          history.Converge,
	"normal-until-synced":   history.NoLoop,
	"old-name-kept":         history.Unique,
	"older-store-ignored":   history.Converge,
	"outage-as-empty":       history.Converge,
	"outputs-appended":      history.Intact,
	"patch-port-cached":     history.Converge,
	"plugged-once":          history.Converge,
	"ports-inherited":       history.Match,
	"ports-kept":            history.NoLeak,
	"reread-only-adds":      history.Match,
	"restart-handled-once":  history.Converge,
	"resync-on-reconnect":   history.Hitless,
	"resync-unretried":      history.Converge,
	"retries-not-reset":     history.Converge,
	"route-unchecked":       history.Converge,
	"routes-swept":          history.Converge,
	"rule-appended":         history.NoLeak,
	"session-lapses":        history.Survive,
	"stale-ofports":         history.Converge,
	"stale-sweep":           history.Converge,
	"standalone-bridges":    history.NoLoop,
	"store-in-run":          history.Converge,
	"switch-given-up":       history.Converge,
	"switch-probed-once":    history.Converge,
	"tcp-before-policy":     history.Isolate,
	"tenant-cached":         history.Isolate,
	"timeout-as-empty":      history.Hitless,
	"tombstones-kept":       history.Converge,
	"tunnel-not-remade":     history.Converge,
	"tunnels-inherited":     history.Match,
	"tunnels-kept":          history.NoLeak,
	"unplug-not-idempotent": history.Converge,
	"updates-dropped":       history.Converge,
	"uplink-cached":         history.Converge,
	"vlans-reused":          history.Isolate,
	"watch-from-now":        history.Converge,
	"watch-resumed":         history.Converge,
	"wipe-before-validate":  history.Converge,
}

// orBreaks holds what a defect may break first instead.
var orBreaks = map[string][]history.Invariant{
	"addresses-forgotten": {history.Isolate, history.Converge}, // the two workloads with one address are probed before unique is asked
	"allocator-forgets":   {history.Isolate},                   // if the address that two workloads get is another tenant's
	"lease-read-once":     {history.Converge},                  // in a scenario that checks the paths before the state
}

// seenAs holds what the failure must say of the defects that only one kind of probe sees.
var seenAs = map[string]string{
	"connections-forgotten": "(only tcp-held)",
	"conntrack-kept":        "(only udp-flow)",
	"header-counted":        "(only tcp-bulk)",
	"routes-swept":          "(only management)",
	"tcp-before-policy":     "as TCP",
}

// quickDefects has a defect for each invariant. make test runs only these.
var quickDefects = []string{
	"stale-ofports", "bridge-kept", "duplicate-host-ip", "forward-before-policy", "standalone-bridges",
	"flush-on-start", "outputs-appended", "ports-kept", "departure-unchecked", "iface-id-lost",
}

// claim is a manifest's word that a scenario catches a defect.
type claim struct{ reference, defect, scenario string }

func (c claim) impl() string { return c.reference + ",defect=" + c.defect }

// dir is the result folder of the claim's run.
func (c claim) dir() string { return filepath.Join(scratch, "defects", c.defect, c.scenario) }

func (c claim) expectCaught(t *testing.T, run reports.Run) {
	t.Helper()
	lines := strings.Join(run.Lines(), "\n")
	expected := run.Invariant == breaks[c.defect] || slices.Contains(orBreaks[c.defect], run.Invariant)
	if run.Verdict != reports.Fail || !expected || !strings.Contains(lines, seenAs[c.defect]) {
		t.Errorf("want a failure of %s %s, got:\n%s", breaks[c.defect], seenAs[c.defect], lines)
	}
}

// labelled reports whether a built-in scenario has one of the labels.
func labelled(id string, labels ...string) bool {
	for _, scenario := range suites.All() {
		if scenario.ID == id {
			return slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(scenario.Labels, label) })
		}
	}
	return false
}

// everyClaim lists the scenarios that catch each defect of the references. A defect that no built-in
// one catches has a file of its name in testdata/defects.
func everyClaim() (list []claim) {
	for _, builtin := range fixtures.Builtins() {
		for _, defect := range builtin.Defects {
			scenarios := defect.CaughtBy
			if len(scenarios) == 0 {
				scenarios = []string{"testdata/defects/" + defect.Name + ".yaml"}
			}
			for _, scenario := range scenarios {
				if slices.Contains(references, builtin.Name) {
					list = append(list, claim{builtin.Name, defect.Name, scenario})
				}
			}
		}
	}
	return list
}

// claims lists those that need no Docker: the first of each defect or, with all, every one.
func claims(all bool) []claim {
	list := slices.DeleteFunc(everyClaim(), func(c claim) bool { return labelled(c.scenario, "docker") })
	if all {
		return list
	}
	return slices.CompactFunc(list, func(a, b claim) bool { return a.defect == b.defect })
}

// emptiesTables leaves a bridge without flows for a second. After that, Debian 12's OVS keeps a wrong cached flow in
// about one run of twelve, which nothing can be judged by.
var emptiesTables = claim{"l2pop", "flush-after-crash", "agent/crash-hitless"}

// matrix lists the claims that this run of the tests tries on the machine's own OVS.
func matrix() []claim {
	if full() {
		return slices.DeleteFunc(claims(true), func(c claim) bool { return c == emptiesTables })
	}
	return slices.DeleteFunc(claims(false), func(c claim) bool { return !slices.Contains(quickDefects, c.defect) })
}

// defectRuns runs the matrix once for all tests, and returns a run for each, in their order. A command
// that left no result stands as an error.
var defectRuns = sync.OnceValue(func() []reports.Run {
	list := matrix()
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

func TestEmptiedTablesAreCaughtWhereTheCacheIsSound(t *testing.T) {
	c := emptiesTables
	c.expectCaught(t, results(t, "run", c.scenario, "--impl", c.impl()+",root="+debian13(t)).result.Runs[0])
}

func TestEachDefectIsCaughtForItsInvariant(t *testing.T) {
	for i, c := range matrix() {
		run := defectRuns()[i]
		t.Run(c.defect+"/"+c.scenario, func(t *testing.T) {
			c.expectCaught(t, run)
			validateJUnit(t, c.dir())
		})
	}
}
