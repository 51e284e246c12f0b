package suites_test

import (
	"os"
	"path/filepath"
	"testing"
)

// The plain manifest's VXLAN device is the kernel's, on port 4789, so each of these labs also has one beside OVS.
const besideOVS = `
ovs: true
boot:
  - name: links
    run: |
      ip link add br0 up type bridge
      ip link add vx0 up master br0 type vxlan id 1 dstport 4789 dev "$RC_UNDERLAY_LINK" remote "198.18.0.$((4 - RC_INDEX))"`

func TestOVSIsSetUpAsOVSCtlDoesIt(t *testing.T) {
	const get = `get() { ovs-vsctl get Open_vSwitch . "$1" | tr -d '"'; }; `
	sameID := shows("target", get+`[ "$(get external_ids:system-id)" = "$(cat /var/lib/id)" ] && [ "$(get external_ids:hostname)" = node-1 ]`)
	chain(t, "hostsubnet", plainLab,
		shows("target", `cp /etc/openvswitch/system-id.conf /var/lib/id; grep -E '^[0-9a-f-]{36}$' /var/lib/id`), sameID,
		shows("target", `ovs-vsctl set-manager punix:/run/manager.sock; until ovsdb-client list-dbs unix:/run/manager.sock; do sleep 0.01; done`),
		landing{step: "lose-database"}, sameID,
		shows("target", `ovs-vsctl set Open_vSwitch . external_ids:system-id=mine`),
		landing{step: "restart-ovs"}, shows("target", get+`[ "$(get external_ids:system-id)" = mine ]`),
		shows("target", `echo configured >/etc/openvswitch/system-id.conf`),
		landing{step: "restart-ovs"}, shows("target", get+`[ "$(get external_ids:system-id)" = configured ]`),

		// A database of another schema is converted, and keeps its content.
		landing{step: "stop: {service: ovsdb}"},
		shows("target", `sed 's/"version": "[0-9.]*"/"version": "1.0.0"/' $(ls /usr/share/openvswitch/vswitch.ovsschema /usr/local/share/openvswitch/vswitch.ovsschema | tail -n 1) >/run/old
			ovsdb-tool transact /etc/openvswitch/conf.db '["Open_vSwitch", {"op": "update", "table": "Open_vSwitch", "where": [], "row": {"system_type": "kept"}}]'
			ovsdb-tool convert /etc/openvswitch/conf.db /run/old
			[ "$(ovsdb-tool needs-conversion)" = yes ]`),
		landing{step: "start: {service: ovsdb}"},
		shows("target", get+`[ "$(ovsdb-client get-schema-version)" = "$(ovsdb-tool schema-version)" ] && [ "$(get system_type)" = kept ]`),
		converges,
	)
}

// ovs-vswitchd tries its database after 1, 3, 7 and 15 s, so it finds it 7 s late, which is past the bound.
// It takes a whole processor meanwhile, so no other lab runs beside this one.
func TestTheSwitchsBackOffIsNotTheImplementations(t *testing.T) {
	onlyInFull(t)
	scenario := writeFile(t, "back-off.yaml", "steps:\n  - stop: {service: ovsdb, for: 8s}\n  - converge\n")
	results(t, "run", scenario, "--impl", "l2pop").expect(t, 0, "1 passed")
}

func TestOVSIsWorkedAroundOnlyWhereItHasTheBug(t *testing.T) {
	for version, want := range map[string]struct{ spare, arp bool }{"3.1.2": {true, true}, "3.1.3": {false, true}, "4.0.0": {false, false}} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			impl := onPlain(t, besideOVS+`
mounts: [{from: "${RC_DIR}/bin", to: /usr/local/sbin}]`)
			// It comes first on the PATH, and passes the installed OVS off as another version.
			tool := "#!/bin/sh\n[ \"$1\" != --version ] || exec echo 'ovsdb-tool (Open vSwitch) " + version + "'\n" +
				"PATH=/usr/local/bin:/usr/bin:/bin exec ovsdb-tool \"$@\"\n"
			bin := filepath.Join(filepath.Dir(impl), "bin")
			if err := os.Mkdir(bin, 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(bin, "ovsdb-tool"), []byte(tool), 0o755); err != nil {
				t.Fatal(err)
			}
			spare := "ovs-vsctl list-ports br-phy | grep spare"
			if !want.spare {
				spare = "! " + spare
			}
			notes := notesOf(t, impl, shows("target", spare), landing{step: "blackhole: {network: underlay}"}, landing{step: "heal"})
			if mentions(notes, "idle tunnel ports") != want.spare || mentions(notes, "gratuitous ARP") != want.arp {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}

// A cached flow that is changed behind the revalidators' backs stays so, as it does after the bug.
func TestAWrongCachedFlowOfAnOldOVSIsNotBlamedOnTheNetwork(t *testing.T) {
	t.Parallel()
	o := results(t, "run", "--impl", "l2pop", "--datapath", "userspace", writeFile(t, "cached.yaml", `
lab: {nodes: 2, workloads: 1, tenants: 1}
steps:
  - command:
      run: |
        ovs-appctl dpctl/dump-flows -m | grep tnl_push | grep 0x0800 | sed 's/, packets:.*//' >/run/flows
        test -s /run/flows
        while read -r flow; do ovs-appctl dpctl/mod-flow "$flow" drop; done </run/flows
  - converge: {within: 2s}
`))
	if mentions(o.result.Runs[0].Notes, "idle tunnel ports") {
		o.expect(t, 3, "still down 2s after", "until the lab dropped the cached flows of OVS")
	} else {
		o.expect(t, 1, "still down 2s after")
	}
}

func TestAWrongCachedFlowOfAnOldOVSDoesNotSpoilTheBaseline(t *testing.T) {
	t.Parallel()
	manifest := writeFile(t, "cached.yaml", `
extends: l2pop
settle: 3s
groups:
  - name: node
    services:
      - name: spoiler
        run: |
          until ovs-appctl dpctl/dump-flows -m | grep tnl_push | grep 0x0800 | sed 's/, packets:.*//' | grep tos=0/ >/run/flows; do sleep 0.1; done
          while read -r flow; do ovs-appctl dpctl/mod-flow "$flow" drop; done </run/flows
          exec sleep 600
`)
	o := results(t, "run", "ovs/restart", "--impl", manifest, "--datapath", "userspace", "--nodes", "2", "--workloads", "1")
	if o.expect(t, 0); mentions(o.result.Runs[0].Notes, "idle tunnel ports") {
		o.expect(t, 0, "1 passed", "stuck in the baseline")
	}
}

func TestABuildUnderUsrLocalFindsTheLabsSwitchAndNotTheMachines(t *testing.T) {
	inPrivateMachine(t, `
		mount -t tmpfs tmpfs /usr/local
		mkdir -p /usr/local/var/run/openvswitch
		touch /usr/local/var/run/openvswitch/machines.pid
		reconverge shell --impl l2pop --nodes 2 --workloads 1 sh -ec '
			ovs-vsctl --db=unix:$OVS_RUNDIR/db.sock br-exists br-int
			ovs-vsctl --db=unix:/usr/local/var/run/openvswitch/db.sock br-exists br-int
			test -e /usr/local/var/run/openvswitch/machines.pid || echo "only the" lab'
	`).expect(t, 0, "only the lab")
}
