package suites_test

import (
	"fmt"
	"testing"
)

func TestStepsOnLinksRulesAndMemoryLand(t *testing.T) {
	chain(t, plain, plainLab,
		landing{step: "command: ip rule add from 10.7.0.0/16 lookup 7; ip rule add fwmark 1 lookup 8; ip route add 10.7.0.0/16 via 198.18.0.3"},
		landing{"flush: rules", "2 entries are gone"},
		landing{step: `check: test "$(ip rule | wc -l)" = 3`},
		landing{`link-down: "{uplink}"`, "from up to down"},
		converges,
		landing{step: "heal"},
		landing{step: `check: test -z "$(ip route show 10.7.0.0/16)"`},
		converges,
		landing{`link-down: {link: "{tunnel}", for: 100ms}`, "vx0 on node-1 went from up to down"},
		landing{"out-of-memory", "sleep, the largest process of agent on node-1, died"},
		converges,
	)
}

func TestFlushingRulesThatNobodyHasIsSkipped(t *testing.T) {
	t.Parallel()
	if o, run := verdictOf(t, plain, " [flush: rules, converge]"); run.Verdict != "skip" {
		t.Errorf("got:\n%s", o.output)
	}
}

func TestAUsedAddressWithANewMAC(t *testing.T) {
	chain(t, "l2pop", "{nodes: 2, target: node-1}",
		landing{step: "remove-workload"},
		landing{"add-workload: {on: peer, ip-of: removed, mac: new}", "announced 02:78:"},
		converges, matches,
	)
}

func TestAnAnnouncementThatTheLabLosesIsNotBlamedOnTheNetwork(t *testing.T) {
	const cut = "lab: {nodes: 2, target: node-1}\nsteps: [{partition: {on: target, from: others, direction: out}}, remove-workload, %s, heal, converge]"
	used := writeFile(t, "used.yaml", fmt.Sprintf(cut, "add-workload: {ip-of: removed, mac: new}"))
	results(t, "run", used, "--impl", "l2pop").expect(t, 3, "remember the old one; heal first")
	unused := writeFile(t, "unused.yaml", fmt.Sprintf(cut, "add-workload: {mac: new}"))
	results(t, "run", unused, "--impl", "l2pop").expect(t, 0)
}

func TestANodeTakesOverFromOneThatIsOff(t *testing.T) {
	chain(t, "hostsubnet", "{nodes: 3, workloads: 1, target: node-1}",
		landing{step: "power-off: {on: node-2}"},
		landing{"unregister: {on: node-2}", "is gone"},
		landing{"reboot: {ip-of: node-2}", `node-2 will boot with 198\.18\.0\.5.*node-1 is on as node-1 with 198\.18\.0\.3`},
		landing{"edit-lease: {subnet-of: node-2}", "the lease of node-1 went from"},
		landing{step: "recreate-lost"},
		converges,
		landing{step: "heal"},
		converges, matches,
	)
}

func TestANewAddressOnTheUplink(t *testing.T) {
	for _, reference := range references {
		t.Run(reference, func(t *testing.T) {
			chain(t, reference, plainLab, landing{`change-address: {link: "{uplink}"}`, `went from 198\.18\.0\.2 to 198\.18\.0\.4`}, converges, matches)
		})
	}
}
