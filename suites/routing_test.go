package suites_test

import "testing"

func TestFRR(t *testing.T) {
	if !full() {
		gate(t, "frr-evpn", "routing/rib-restart", "--nodes", "2", "--hold", "100ms")
		return
	}
	gate(t, "frr-evpn", "--label-filter", "conformance && !docker")
	gate(t, "frr-evpn,graceful-restart=on", "routing/*")
}

func TestEachRoutingScenarioFails(t *testing.T) {
	onlyInFull(t)
	const routed = "testdata/frr-routed.yaml,graceful-restart=on"
	for _, c := range []struct{ scenario, impl, says string }{
		{"routing/speaker-restart", "frr-evpn,defect=config-fed-once", "has no forwarding entry"},
		{"routing/rib-restart", "frr-evpn,defect=zebra-alone", "has no forwarding entry"},
		{"routing/speaker-restart-graceful", "frr-evpn,graceful-restart=on", "hitless: a gap"},
		// The routes outlast the restart, and go only with zebra's sweep.
		{"routing/rib-restart-graceful", routed + ",defect=zebra-alone", "still down"},
	} {
		t.Run(c.scenario, func(t *testing.T) { results(t, "run", c.scenario, "--impl", c.impl).expect(t, 1, c.says) })
	}
}

func TestAGracefulRestartThatWorksPasses(t *testing.T) {
	onlyInFull(t)
	results(t, "run", "routing/*-graceful", "--impl", "testdata/frr-routed.yaml,graceful-restart=on").expect(t, 0, "2 passed")
}
