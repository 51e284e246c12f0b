package suites_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reconverge/reconverge/reports"
)

// landing is a step in YAML, and a regular expression for what it must say that it saw.
type landing struct{ step, saw string }

// shows is a step that looks for a fault's effect by other means than the fault's own.
func shows(on, script string) landing {
	return landing{step: fmt.Sprintf("command: {on: %s, run: %q}", on, script)}
}

var (
	converges = landing{step: "converge: {hold: 50ms}"}
	matches   = landing{step: "match"}
)

// chain runs steps in one lab, which must pass, and checks what each saw.
func chain(t *testing.T, impl, lab string, steps ...landing) {
	t.Helper()
	t.Parallel()
	text := "lab: " + lab + "\nsteps:\n"
	for _, s := range steps {
		text += "  - " + s.step + "\n"
	}
	o := results(t, "run", writeFile(t, "chain.yaml", text), "--impl", impl)
	stored, err := reports.Open(o.dir)
	if err != nil {
		t.Fatal(err)
	}
	h, err := stored.History(o.result.Runs[0])
	if err != nil {
		t.Fatal(err)
	}
	o.expect(t, 0)
	for i, step := range h.Steps[1:] {
		t.Logf("%6.2fs %s: %s", step.Start.Seconds(), step.Text, step.Outcome)
		if !regexp.MustCompile(steps[i].saw).MatchString(step.Outcome) {
			t.Errorf("%s saw %q, which does not match %q", steps[i].step, step.Outcome, steps[i].saw)
		}
	}
}

const (
	plain    = "testdata/plain.yaml"
	plainLab = "{nodes: 2, workloads: 1, target: node-1}"
	// knock opens a TCP connection to a port of the control host on which nothing listens.
	knock = `timeout 0.3 bash -c ": >/dev/tcp/$RC_GROUP_CONTROL_IP/9" 2>&1 `
)

func TestNetworkFaultsLand(t *testing.T) {
	chain(t, plain, plainLab,
		landing{"blackhole", "a test frame was dropped"}, converges, landing{"heal", `frames dropped: [1-9]`}, converges,
		landing{"blackhole: {direction: out}", "test frame"}, converges, landing{"heal", `dropped: [1-9]`}, converges,
		landing{"refuse", "a test packet was refused"}, converges, landing{"heal", `packets refused: [1-9]`}, converges,
		landing{"shrink-mtu: {to: 1200}", "test frame"},
		landing{step: "down: {paths: {classes: [cross], kinds: [full-mtu]}}"}, converges, landing{"heal", `dropped: [1-9]`},
		landing{"lose-packets: {percent: 50, for: 300ms}", `dropped: [1-9]`},
		landing{"flap: {down: 20ms, up: 20ms}", "the carrier went"}, landing{step: "wait: 200ms"}, landing{"heal", `flaps: ([2-9]|\d\d)`},
		converges,
		// A cut outlasts a reboot, and lands on a network on which nothing is being sent.
		shows("target", knock+"| grep -q refused"),
		landing{"blackhole: {network: management}", "test frame"}, landing{"reboot", "w1 has"},
		shows("target", "! "+knock+"| grep -q refused"), landing{"heal", "management network of node-1 is whole"},
		shows("target", knock+"| grep -q refused"),
		landing{"refuse: {on: control, network: management}", "refused"}, landing{"reboot", "w1 has"},
		shows("target", knock+"| grep -q refused"), landing{"heal", `packets refused: [1-9]`},
		converges,
	)
}

func TestFaultsOfBothNetworksOverlap(t *testing.T) {
	chain(t, plain, plainLab,
		shows("peer", knock+"| grep -q refused"), landing{"blackhole: {direction: in}", "test frame"}, landing{"blackhole: {on: peer, network: management}", "test frame"},
		landing{"heal: {on: target}", "underlay network of node-1 is whole"}, converges,
		shows("peer", "! "+knock+"| grep -q refused"), landing{"heal", "management network of node-2 is whole"}, converges,
	)
}

func TestSwitchesThatStartedDuringACutFindEachOther(t *testing.T) {
	chain(t, "hostsubnet", plainLab,
		landing{step: "blackhole"}, landing{step: "restart-ovs: {on: node}"}, landing{step: "wait: 3s"}, landing{step: "heal"}, converges,
	)
}

func TestHostFaultsLand(t *testing.T) {
	chain(t, plain, plainLab,
		// A fault lands only on a link that has carried packets, and on routes that lead somewhere.
		shows("target", `ip link add near0 up master idle0 type veth peer far0; ip link set far0 up
			ip netns add far; ip link set far0 netns far up; ip -n far address add 192.0.2.2/24 dev far0
			timeout 2 bash -c ': >/dev/tcp/192.0.2.2/9' 2>&1 | grep -q refused`),
		landing{"change-mac: {link: '{gateway}', to: '02:00:00:00:00:07'}", "idle0 on node-1 went from"},
		landing{"change-mtu: {link: '{gateway}', to: 1300}", "to MTU 1300"},
		landing{"change-address: {link: '{gateway}'}", "from 192.0.2.1/24 to 203.0.113.1/24"},
		shows("target", `ip address show idle0 | tr -d '\n' | grep -q 'mtu 1300.*02:00:00:00:00:07.*203.0.113.1'`),
		shows("target", "ip neighbour add 203.0.113.2 lladdr 02:00:00:00:00:08 dev idle0; ip route add 10.7.0.0/16 via 198.18.0.3"),
		landing{"flush: neighbours", "entries are gone"}, landing{"flush: routes", "^2 entries"},
		shows("target", `test -z "$(ip neighbour show dev idle0)"; test "$(ip route | wc -l)" = 2`),
		shows("target", "nft 'add table ip t; add chain ip t c { type filter hook output priority 0; }; add rule ip t c ct state new accept'; "+knock+"|| true"),
		landing{step: "wait: 100ms"}, landing{"flush: conntrack", "entries are gone"}, landing{"flush: firewall", "^1 entries"},
		shows("target", `test -z "$(nft list ruleset)"`),
		landing{"recreate-link: {link: idle0}", "replaced"}, landing{"recreate-link: {link: vx0}", "replaced"},
		shows("target", `test -z "$(ip -4 address show idle0)"; ip -d link show vx0 | grep -q 'vxlan id 1'; ip link set vx0 up master br0`),
		landing{"delete-link: {link: idle0}", "is gone"}, landing{"recreate-link: {link: eth1}", "replaced"},
		shows("target", "! ip link show idle0 && ! ip link show idle1 && "+knock+"| grep -q refused"),

		shows("all", "mkdir /var/lib/x; echo 12345 | tee /var/lib/x/a /var/lib/x/b"),
		landing{"truncate-file: {on: all, path: /var/lib/x/a, size: -2}", "cut short on control"},
		landing{"delete-file: {on: all, path: /var/lib/x/b*}", "gone from node-2: /var/lib/x/b"},
		shows("all", `test "$(cat /var/lib/x/*)" = 1234`),
		landing{"fill-disk", "no space left"}, shows("target", "! echo 1 >/var/lib/x/c"),
		landing{"command: {on: peer, run: touch /run/held, undo: rm /run/held}", ""},
		landing{"heal: {on: target}", "has room again"}, shows("target", "head -c 20M /dev/zero >/var/lib/x/c"),
		shows("peer", "test -e /run/held"), landing{step: "heal"}, shows("peer", "test ! -e /run/held"),
		landing{"operate: {name: mark, subnet: 10.5.0.0/24}", "mark succeeded"}, shows("control", "grep -qx 'node-1 10.5.0.0/24' /run/mark"),

		shows("target", "touch /run/gone"), landing{"reboot: {name: '{id}.test', empty: true}", "is on as node-1.test"},
		shows("target", "test ! -e /run/gone; test -e /var/lib/x/a; grep -q 'red node-1.test' /etc/agent.conf; ! ip link | grep -q tap"),
		landing{"recreate-lost", "w1 has 10.9.0.10/16"}, converges,
	)
}

func TestServiceFaultsLand(t *testing.T) {
	// Another root file system: the hosts' own, by the name that it has in a lab, and one more file.
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{"usr/second": {}})
	for _, folder := range []string{"bin", "sbin", "lib", "lib64", "share"} {
		err = errors.Join(err, os.Symlink("/reconverge/root/usr/"+folder, filepath.Join(root, "usr", folder)))
	}
	if err != nil {
		t.Fatal(err)
	}
	build := writeFile(t, "agent", "second")
	chain(t, plain, plainLab,
		landing{"stop: {service: bus|store}", `^store on control \(pid \d+\) ended$`},
		landing{"pause: {on: [target, peer]}", "is frozen.*is frozen"}, landing{"resume: {on: peer}", "agent on node-2 goes on"},
		landing{"heal", "^agent on node-1 goes on; store on control is ready"},
		landing{"kill: {keep-down: true}", `died$`}, landing{"rename", "node-1 is now node-1.example.test; agent on node-1 is ready"},
		landing{"kill: {on: control, for: 50ms}", "store on control .* died; store on control is ready"},
		landing{"together: [kill, restart: {service: store}, stop: {on: peer, for: 50ms}]", "(is ready.*){3}"},
		landing{fmt.Sprintf("restart: {options: {colour: blue, build: %q, root: %q}}", build, root), "is ready"},
		shows("target", "grep -q blue /etc/agent.conf; grep -q second /run/build; test -e /usr/second"),
		shows("peer", "grep -q red /etc/agent.conf; test ! -e /usr/second"),
		landing{"restart: {on: peer, no-wait: true}", "runs as pid"},
		landing{"power-off: {on: control}", "control is off, with 1 services"}, landing{"reboot", "is off.*is on.*w1 has"},
		landing{"power-on: {on: control}", "control is on"}, shows("target", "grep -q second /run/build; test -e /usr/second"),
		converges,
	)
}

func TestOVSFaultsLand(t *testing.T) {
	chain(t, "l2pop", "{nodes: 2, workloads: 1, target: node-1}",
		landing{"stop: {service: vswitchd}", "ovs-vswitchd on node-1 .* ended"}, landing{"heal", "is ready"},
		landing{"kill: {service: ovsdb}", "ovsdb-server on node-1 .* died.*is ready"}, converges,
		landing{"renumber-ports: {bridge: br-tun}", "ports on node-1 have new numbers"}, landing{step: "restart"}, converges,
		landing{"recreate-link: {link: '{uplink}'}", "eth0 .* is replaced"},
		landing{"drop-connections", "connections of node-1 lead nowhere"}, landing{"compact-store", "succeeded"},
		landing{"recreate-workload: {to: peer, keep-ip: true}", "w1 is gone; w1 has 10.2.0.10/16"},
		landing{"add-workload", "w3 has"}, converges, matches,
	)
}

func TestNodeFaultsLand(t *testing.T) {
	chain(t, "hostsubnet", "{nodes: 2, workloads: 1, target: node-1}",
		landing{"lose-database", "the database of node-1 is deleted"}, converges,
		landing{"reboot: {ip: new}", "is on as node-1 with 198.18.0.4; w1 has"}, converges,
		landing{"remove-node", "node-1 is gone"},
		landing{"add-node: {ip-of: target, name-of: target}", "node-3 is on as node-1 with 198.18.0.4; w3 has"}, converges, matches,
		landing{"reboot: {on: newest, name: other}", "it was refused"}, landing{"retire-old-name: {on: newest}", "is removed.*w3 has"},
		converges, matches,
	)
}

func TestWorkIsPutOffWhileAFaultIsInItsWay(t *testing.T) {
	chain(t, "l2pop", "{nodes: 2, workloads: 1, target: node-1}",
		landing{"together: [churn: {on: node}, restart: {service: controller}]", "is ready"},
		landing{"remove-workload: {on: node, count: 2}", "(is gone.*){4}"}, converges,
		landing{"stop: {on: control}", "server on control .* store on control"},
		landing{"together: [restart, add-workload: {on: peer, name: late}]", "adding late is put off"}, converges,
		landing{"heal", "late has"}, converges, matches,
	)
}

func TestAnOwnSwitchWaitsForItsJob(t *testing.T) {
	manifest := writeFile(t, "own.yaml", `
extends: l2pop
groups:
  - name: node
    boot:
      - {name: early, run: "sleep 0.1; test ! -e /run/openvswitch/ovs-vswitchd.pid; touch /run/early"}
      - {name: late, run: ovs-appctl version}
    services:
      - name: switch
        role: vswitchd
        after: [early]
        run: test -e /run/early; exec ovs-vswitchd --pidfile --disable-system -vsyslog:off
        restart: never
`)
	chain(t, manifest, "{nodes: 2, workloads: 1}", landing{"reboot", "is on.* has 10.2"}, converges)
}

func TestAFaultWaitsForAServiceThatIsBetweenTwoStarts(t *testing.T) {
	t.Parallel()
	manifest := writeFile(t, "slow.yaml", "extends: l2pop\ngroups: [{name: node, services: [{name: extra, run: 'echo $$ >/run/pid; exec sleep 600', restart-delay: 1s}]}]\n")
	const exits = "  - command: {on: target, run: kill $(cat /run/pid)}\n  - wait: 300ms\n"
	scenario := writeFile(t, "twice.yaml", "lab: {nodes: 2, workloads: 1, tenants: 1}\nsteps:\n"+
		exits+"  - kill: {service: extra}\n"+
		exits+"  - pause: {service: extra, for: 100ms}\n"+
		exits+"  - kill: {service: extra, for: 100ms}\n  - converge\n")
	results(t, "run", "--impl", manifest, scenario).expect(t, 0, "1 passed")
}

func TestAFaultWithNothingToActOnIsAnError(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		"heal":                                        "no fault is active",
		"resume":                                      "is not paused",
		"start":                                       "is running already",
		"power-on":                                    "is on already",
		"stop, kill: {keep-down: true}":               "is not running",
		"power-off, flap":                             "is switched off",
		"restart: {options: {colour: red}}":           "has those options already",
		"flush: firewall":                             "nothing to flush",
		"change-mtu: {link: eth0, to: 1500}":          "has MTU 1500 already",
		"delete-link: {link: missing}":                "missing on node-1",
		"delete-file: /var/lib/missing":               "has no /var/lib/missing",
		"delete-file: /usr/bin/env":                   "is not the host's own",
		"truncate-file: /etc/resolv.conf":             "long enough",
		"operate: broken":                             "exited with status 1",
		"remove-workload: {count: 2}":                 "has 1 workloads",
		"add-workload: {ip: 10.9.0.10}":               "w1 still has 10.9.0.10",
		"add-workload: {ip-of: removed}":              "has been removed",
		"add-node: {ip: 198.18.0.2}":                  "node-1 has the address",
		"together: [reboot, flush: routes]":           "no other step can act on node-1",
		"command: {run: 'true', undo: 'false'}, heal": "exited with status 1",
	}
	args, expected := []string{"run", "--impl", plain}, map[string]string{}
	for steps, reason := range cases {
		id := fmt.Sprint("case-", len(expected))
		expected[id] = reason
		args = append(args, writeFile(t, id+".yaml", fmt.Sprintf("lab: %s\nsteps: [%s, converge]", plainLab, steps)))
	}
	o := results(t, args...)
	if o.expect(t, 3); len(o.result.Runs) != len(cases) {
		t.Errorf("%d of %d scenarios ran", len(o.result.Runs), len(cases))
	}
	for _, run := range o.result.Runs {
		if run.Verdict != reports.Error || !strings.Contains(run.Reason, expected[run.Scenario]) {
			t.Errorf("got %s (%s), want an error with %q", run.Verdict, run.Reason, expected[run.Scenario])
		}
	}
}
