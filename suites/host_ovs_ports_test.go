package suites_test

import (
	"fmt"
	"strings"
	"testing"
)

// slowRevalidators has a step give a workload the datapath number of another tenant's, whose cached flows last 0.7 s longer.
const slowRevalidators = `
lab: {layout: [3, 2], tenants: 2, target: node-1}
steps:
  - command: {run: ovs-appctl revalidator/pause}
  - remove-workload: {late: 1ms}
  - together:
      - %s
      - command: {run: "sleep 0.7; ovs-appctl revalidator/resume"}
  - converge
`

const inheritedNumber = "takes the old one's number in the datapath"

func TestTheCachedFlowsOfAnOldPortAreNotBlamedOnTheNetwork(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]string{"w6": "add-workload: {tenant: 2}", "w5": "migrate: {name: w5, to: target}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario := writeFile(t, "slow.yaml", fmt.Sprintf(slowRevalidators, step))
			results(t, "run", scenario, "--impl", "l2pop").expect(t, 0, "1 passed")
			if full() { // without the lab's wait, it leaks
				results(t, "run", scenario, "--impl", "../docs/findings/bare-l2pop.yaml").expect(t, 1, "isolate: ", "reached "+name)
			}
		})
	}
}

func TestABriefLeakOfTheNetworksOwnOutlastsTheWaitForTheCache(t *testing.T) {
	t.Parallel()
	// The agent is down, so the new port stays on the old tenant's VLAN until the scenario's command takes it off.
	o := results(t, "run", "--impl", writeFile(t, "careless.yaml", `
extends: l2pop
workloads:
  attach:
    - run: |
        l2popctl attach --id=$RC_WORKLOAD_ID --workload=$RC_WORKLOAD --tenant=$RC_TENANT --mac=$RC_WORKLOAD_MAC \
          --ip=$RC_WORKLOAD_IP --node=$RC_NODE_NAME --link=$RC_HOST_LINK
        [ ! -e /run/careless ] || ovs-vsctl set Port $RC_HOST_LINK tag=$(ovs-vsctl get Port tap3 tag)
        rm -f /run/careless
`), writeFile(t, "swap.yaml", `
lab: {layout: [3, 2], tenants: 2, target: node-1}
steps:
  - kill: {keep-down: true}
  - command: {run: touch /run/careless}
  - remove-workload
  - together:
      - add-workload: {tenant: 2}
      - command: {run: "while [ -e /run/careless ]; do sleep 0.01; done; sleep 1; ovs-vsctl set Port tap6 tag=4095"}
  - start
  - converge
`))
	if o.expect(t, 1, "isolate: ", "reached w6 on node-1 (tenant 2)"); strings.Contains(o.output, inheritedNumber) {
		t.Errorf("OVS is blamed:\n%s", o.output)
	}
}

func TestALeakToAPortThatIsPluggedWhileItIsWatchedNamesTheOldPort(t *testing.T) {
	t.Parallel()
	results(t, "run", "../docs/findings/ovs-port-number.yaml", "--impl", "l2pop").
		expect(t, 1, "isolate: ", "OVS had just deleted tap1 and added tap2", inheritedNumber)
}
