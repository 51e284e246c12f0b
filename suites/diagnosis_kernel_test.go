package suites_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// kernelCauses holds what the first cause must say of the faults under testdata/overlays. They are model-labelled:
// each file begins with its true cause, which was written down before the fault first ran.
var kernelCauses = map[string]string{
	"vtep/entry-deleted":        `node-2: vtep0 has no forwarding entry .* node-1's VTEP \(there was one`,
	"vtep/mac-changed":          `node-2: vtep0 has the MAC \S+ \(it had 02:00:0a:f4:02:00`,
	"vtep/forward-policy":       `node-2: the policy of ip filter FORWARD drops`,
	"vtep/rule-of-a-vpn":        `the routing rule 5270: .* of node-2 .* on vpn0`,
	"vtep/forwarding-off":       `node-3: .*ip_forward is 0`,
	"vtep/ingress-rule":         `node-3: the rule ".*4789 drop" in netdev early ingress .*was not there`,
	"vtep/masquerade":           `node-3: the rule ".*masquerade" in ip nat POSTROUTING .*was not there`,
	"vtep/small-mtu":            `node-3: vtep0 has the MTU 1200`,
	"vtep/connection-kept":      `a tracked connection of node-3 sends .* to 10.244.3.77`,
	"vtep/workload-flow-kept":   `a tracked connection of node-3 sends .* to 10.244.3.77`,
	"vtep/set-drop":             `node-3: the rule .* in ip f c .*was not there`,
	"vtep/tc-drop":              `node-3: .*tc on vtep0 .*it had none`,
	"vtep/underlay-prohibited":  `node-3 refuses packets for 198.18.0.1 .*\(prohibit\)`,
	"frr-evpn/bridge-down":      `node-3: br1 is down`,
	"frr-evpn/bridge-filter":    `node-3: the rule "ether type ip drop" in bridge f c`,
	"frr-evpn/port-closed":      `node-2: the rule ".*4789 drop" in inet guard input`,
	"frr-evpn/tunnel-unplugged": `node-2: vni1 is on no bridge`,
	"frr-evpn/wrong-source":     `node-2: vni1 sends from 198.18.250.250, which node-2 does not have`,
	"frr-evpn/tunnel-down":      `vni1 on node-3 is down`,
	"frr-evpn/not-advertised":   `vni1 on node-3 has lost all its forwarding entries, and .* node-3's VTEP`,
	"frr-evpn/other-bridge":     `node-3: \S+ .*is on br2 \(it was on br1`,
	"swarm/neighbours-deleted":  `node-2: vxlan0 in the namespace \S+ has no neighbour entry .*there was one`,
	"swarm/tunnel-down":         `node-2: vxlan0 in the namespace \S+ is down`,
	"swarm/stale-entry":         `node-2: the forwarding entry of vxlan0 .* leads to 198.18.250.250 \(which no host has\)`,
	"swarm/tunnel-deleted":      `node-3: .*vxlan0 in the namespace .*is gone`,
	"swarm/underlay-neighbour":  `on node-3, the neighbour entry .* has the MAC 02:00:00:00:99:99`,
}

func TestTheFirstCauseIsTheTrueOneOnKernelOverlays(t *testing.T) {
	onlyInFull(t)
	for fault, want := range kernelCauses {
		t.Run(fault, func(t *testing.T) {
			impl := filepath.Dir(fault)
			if impl == "swarm" {
				needRoot(t)
			}
			o := results(t, "run", "testdata/overlays/"+fault+".yaml", "--impl", impl)
			o.expect(t, 1)
			if run := o.result.Runs[0]; len(run.Diagnosis) == 0 || !regexp.MustCompile(want).MatchString(run.Diagnosis[0].Text) {
				t.Errorf("the first cause does not match %s:\n%s", want, strings.Join(run.Lines(), "\n"))
			}
		})
	}
}
