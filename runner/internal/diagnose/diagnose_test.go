package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

var failures = []struct {
	name   string
	damage func(*sample)
	// first is how the first cause begins in sample 1.
	first string
}{
	{"a lost flow", (*sample).loseTunnelFlow,
		"dropped on node-1, br-tun table 0: no flow for in_port=vxlan-c6120002, the tunnel from node-2 (there was one before the fault)"},
	{"a flow that never was", func(s *sample) {
		s.loseTunnelFlow()
		s.Snapshots[0].Hosts[0].Bridges[0].Flows = s.bridge().Flows
	}, "dropped on node-1, br-tun table 0: no flow for in_port=vxlan-c6120002, the tunnel from node-2\n"},
	{"no flows", func(s *sample) {
		s.bridge().Flows = nil
		s.trace(history.Dropped, history.Lookup{Missed: true})
	}, "dropped on node-1, br-tun table 0: the bridge has no flows at all (it had 4 before the fault)"},
	{"a new flow that drops", func(s *sample) {
		s.bridge().Flows = append(s.bridge().Flows, "priority=60000 actions=drop")
		s.trace(history.Dropped, history.Lookup{Priority: 60000, Actions: []string{"drop"}})
	}, "dropped on node-1, br-tun table 0: by the flow priority=60000 actions=drop (which was not there before the fault)"},
	{"a stale port number", func(s *sample) {
		s.bridge().Ports[1].Number = 40
		s.trace(history.Dropped, defaultDrop)
	}, "dropped on node-1, br-tun table 0: the flow for vxlan-c6120002 still uses the old port number 2; the port is number 40 now"},
	{"a tunnel that OVS could not open", func(s *sample) {
		s.loseTunnelFlow()
		s.bridge().Ports[1].Number = -1
		s.said(faultAt, "ovs-vswitchd", "could not add network device "+s.tunnel()+" to ofproto (File exists)")
	}, `on node-1, OVS could not open vxlan-c6120002 of br-tun, the tunnel to node-2 (198.18.0.2): "could not add`},
	{"a peer that the node never heard of", func(s *sample) {
		s.Paths = append(s.Paths, history.Path{From: 0, To: 1, Kind: history.UDP, Opened: faultAt, Closed: faultAt + 1})
		s.Examination.Switches = []history.Switch{{Host: s.node(), Flows: []history.DatedFlow{{Installed: time.Second}}}}
		s.bridge().Ports = s.bridge().Ports[:1]
		s.Examination.Traces = []history.Trace{{From: 1, To: 0, Ending: history.NoTunnel, Hops: []history.Hop{{Host: s.node(), Text: "no tunnel port takes it"}}}}
	}, `dropped on node-1: no tunnel port takes it; no tunnel or flow of node-1 leads to node-2 (198.18.0.2); node-1 has missed "restart agent`},
	{"a bridge that OVS could not create", func(s *sample) {
		s.after().Unread, s.bridge().Ports = "ovs-ofctl failed", []history.Port{{Name: "br-tun", Number: -1}}
		s.said(faultAt, "ovs-vswitchd", "failed to create bridge br-tun")
	}, `on node-1, br-tun is in the database, but OVS has not created it: "failed to create bridge br-tun"`},
	{"a lease that a node does not follow", func(s *sample) {
		s.Checks[1].Invariant = history.Match
		s.Snapshots[1].Hosts = append(s.Snapshots[1].Hosts, history.HostState{ID: s.peer(), Name: s.peer()})
		s.Snapshots[1].Workloads = []history.WorkloadState{{Name: "w2", Node: s.peer()}}
		s.Snapshots[1].Rows = []history.Row{
			{Kind: "subnet", Key: "10.1.1.0/24", Owner: s.node(), Value: s.Hosts[0].Underlay},
			{Kind: "subnet", Key: "10.1.2.0/24", Owner: s.peer(), Value: "198.18.9.9"},
		}
		s.Examination.Switches = []history.Switch{{Host: s.node(), Flows: []history.DatedFlow{{Installed: time.Second}}}}
	}, "node-1 does not send 10.1.2.0/24 of node-2 to 198.18.9.9; its flows did not change after the fault"},
	{"a lost route", func(s *sample) {
		s.after().Routes = nil
		s.Examination.Traces = []history.Trace{{From: 0, To: 1, Ending: history.Unrouted, Hops: []history.Hop{{Host: s.node(), Text: s.node() + " has no route to 10.0.0.2"}}}}
	}, "dropped on node-1: node-1 has no route to 10.0.0.2 (it had the route to 10.0.0.0/8 on tun0 before the fault)"},
	{"links that disagree, which explains a lost flow", func(s *sample) {
		s.after().Links[1].Addresses = []string{"10.1.200.1/24"}
		s.loseTunnelFlow()
	}, "lbr0 on node-1 kept 10.1.1.1/24 from before the fault, while tun0 has 10.1.200.1/24\ndropped on node-1"},
	{"a link that left its lease", func(s *sample) {
		s.Snapshots[1].Rows = []history.Row{{Kind: "gateway", Key: "tun0", Owner: s.node(), Value: s.after().Links[1].Addresses[0]}}
		s.after().Links[1].Addresses = []string{"10.1.200.1/24"}
	}, "tun0 on node-1 has 10.1.200.1/24, while lbr0 and the lease have 10.1.1.1/24"},
	{"a subnet with two owners", func(s *sample) {
		s.Snapshots[0].Rows = []history.Row{{Kind: "subnet", Key: "10.1.1.0/24", Owner: s.node()}}
		s.Snapshots[1].Rows = append([]history.Row{{Kind: "subnet", Key: "10.1.1.0/24", Owner: s.peer()}}, s.Snapshots[0].Rows...)
	}, "the control plane gave the subnet 10.1.1.0/24 to node-2, though node-1 has had it since before the fault"},
	{"a service that gave up", func(s *sample) {
		s.loseTunnelFlow()
		s.Services = []history.ServiceEvent{{At: faultAt + 2*time.Second, Host: s.node(), Service: "agent", What: history.GaveUp}}
		s.said(faultAt+time.Second, "agent", "cannot read node.yaml")
		s.said(faultAt+time.Second, "agent", "bye")
	}, `agent on node-1 kept exiting, and was given up: "cannot read node.yaml"`},
	{"a failed operation", func(s *sample) {
		s.Steps[1].Problem = &history.Problem{Text: "exited", Invariant: history.Converge, Log: []string{"error: no port tap" + fmt.Sprint(s.n), "done"}}
	}, `"restart agent on node-1" failed because its program said: "error: no port tap1"`},
	{"an operation that failed in JSON", func(s *sample) {
		s.Steps[1].Problem = &history.Problem{Text: "exited", Invariant: history.Converge, Log: []string{"{", `"msg": "it has no eth0"`, "}"}}
	}, `"restart agent on node-1" failed because its program said: "\"msg\": \"it has no eth0\""`},
	{"flows that were installed again", func(s *sample) {
		s.recover(time.Second)
		dated := history.Switch{Host: s.node(), Bridge: "br-tun"}
		for _, flow := range s.bridge().Flows {
			dated.Flows = append(dated.Flows, history.DatedFlow{Installed: faultAt + time.Second, Flow: flow})
		}
		s.Examination.Switches = []history.Switch{dated}
		s.said(faultAt+5*time.Millisecond, "ovs-vswitchd", "00042|connmgr|INFO|br-tun<->unix#9: 4 flow_mods in the last 0 s (4 deletes)")
	}, `on node-1, 4 of the 4 flows of br-tun were deleted and installed again, the last 1s after "restart agent on node-1" began; OVS logged their deletion 5ms after`},
	{"a leak that is still open", func(s *sample) {
		s.Leaks = []history.Sighting{{At: faultAt + 2*time.Second}}
		s.Services = []history.ServiceEvent{{At: faultAt, Host: s.node(), Service: "agent", What: history.Started}}
		s.bridge().Flows = append(s.bridge().Flows, "priority=50 actions=NORMAL")
		s.trace(history.Arrived, history.Lookup{Priority: 50, Actions: []string{"NORMAL"}})
		s.Examination.Traces[0].Forbidden = true
	}, "let through on node-1, br-tun table 0: the flow priority=50 actions=NORMAL (which was not there before the fault)"},
	{"a loop through standalone bridges", func(s *sample) {
		s.Duplicates = []history.Sighting{{At: faultAt + 2*time.Second}}
		s.Services = []history.ServiceEvent{{At: faultAt, Host: s.node(), Role: "vswitchd", What: history.Ready, PID: 7}}
		s.Examination.Switches = []history.Switch{{Host: s.node(), Bridge: "br-tun"}, {Host: s.node(), Bridge: "br-int", Secure: true}}
	}, "on node-1, the fail mode of br-tun is standalone"},
	{"a leak through an old port's number", func(s *sample) { s.swapPorts() }, "on node-1, OVS had just deleted tap8 and added tap9. "},
	{"nothing to see", func(s *sample) { s.trace(history.Arrived, defaultDrop) },
		"the cause was not found: routes, neighbours and flows let the udp from w2 on node-2 to w1 on node-1 through"},
}

func TestTheFirstCause(t *testing.T) {
	for _, c := range failures {
		s := newSample(1)
		c.damage(s)
		stored, _ := json.Marshal(s.History)
		if got := s.causes() + "\n"; !strings.HasPrefix(got, c.first) {
			t.Errorf("%s:\ngot  %swant %s", c.name, got, c.first)
		}
		Evidence(&s.History)
		if now, _ := json.Marshal(s.History); string(now) != string(stored) {
			t.Errorf("%s: the diagnosis changed the history", c.name)
		}
	}
}

func TestASignatureTellsCausesApartAndNotLabs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, seen := rapid.IntRange(2, 30).Draw(t, "sample"), map[string]string{}
		for _, c := range failures {
			one, other := newSample(1), newSample(n)
			c.damage(one)
			c.damage(other)
			signature := Signature(&one.History)
			if got := Signature(&other.History); got != signature || got == "" {
				t.Errorf("%s: %q, and in another lab %q", c.name, signature, got)
			}
			if seen[signature] != "" {
				t.Errorf("%s and %s share %q", seen[signature], c.name, signature)
			}
			seen[signature] = c.name
		}
	})
}

func TestRenumberingCookiesAndLearnedFlowsAreNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSample(1)
		*s.after() = s.state(rapid.IntRange(1, 20).Draw(t, "first port"), rapid.IntRange(1, 4094).Draw(t, "VLAN"))
		s.bridge().Flows = append(rapid.Permutation(s.bridge().Flows).Draw(t, "order"), "table=20, hard_timeout=300, dl_dst=02:00:00:00:00:01 actions=output:1")
		if got := s.causes(); got != "the cause was not found" {
			t.Errorf("the causes are:\n%s", got)
		}
	})
}

func TestATagThatChangesAloneIsAChange(t *testing.T) {
	s := newSample(1)
	s.bridge().Ports[0].Tag = 4095
	if want := "the cause was not found\nchanged on node-1: the port tap1 of br-tun has the tag 4095, and had 1"; s.causes() != want {
		t.Errorf("the causes are:\n%s", s.causes())
	}
}

func TestOnlyTheImplementationIsDiagnosed(t *testing.T) {
	passed, broken := newSample(1), newSample(1)
	passed.recover(20 * time.Millisecond)
	broken.Steps[1].Problem = &history.Problem{Text: "it did nothing"}
	for _, h := range []*history.History{{}, &passed.History, &broken.History} {
		if causes := Causes(h, judge.Whole(h)); len(causes) > 0 || Signature(h) != "" {
			t.Errorf("the causes are %v", causes)
		}
	}
}

func TestALateSummaryOfOVSIsDatedBack(t *testing.T) {
	s := newSample(1)
	s.bridge().Flows = nil
	s.trace(history.Dropped, history.Lookup{Missed: true})
	s.said(faultAt+2*time.Second, "ovs-vswitchd", "58|connmgr|INFO|br-tun<->unix#1: 9 flow_mods in the 4 s starting 10 s ago (6 adds, 3 deletes)")
	s.said(faultAt+11*time.Second, "ovs-vswitchd", "63|connmgr|INFO|br-tun<->unix#5: 1 flow_mods 10 s ago (1 deletes)")
	if got := s.causes(); !strings.Contains(got, `OVS logged "1 deletes"`) {
		t.Errorf("the causes are:\n%s", got)
	}
}

func TestAnOldPortsNumberExplainsNoOtherLeak(t *testing.T) {
	for name, change := range map[string]func(*sample){
		"the lab waited for the port": func(s *sample) { s.Paths[0].Opened = s.Leaks[0].At - time.Millisecond },
		"the leak lasts":              func(s *sample) { s.Leaks = append(s.Leaks, history.Sighting{At: s.Leaks[0].At + time.Second}) },
		"the leak comes later":        func(s *sample) { s.Leaks[0].At += time.Second },
		"the port is another's":       func(s *sample) { s.Snapshots[1].Workloads[0].Links[0].Peer++ },
		"no port went":                func(s *sample) { s.Examination.Said = s.Examination.Said[1:] },
		"the port went afterwards":    func(s *sample) { slices.Reverse(s.Examination.Said) },
	} {
		s := newSample(1)
		s.swapPorts()
		change(s)
		if got := s.causes(); !strings.HasPrefix(got, "the cause was not found") {
			t.Errorf("%s: the causes are:\n%s", name, got)
		}
	}
}

func TestEvidenceNamesPorts(t *testing.T) {
	s := newSample(1)
	s.loseTunnelFlow()
	const lost = "table=0,priority=1,in_port=vxlan-c6120002 actions=goto_table:4"
	files := Evidence(&s.History)
	if !strings.Contains(files["state-before.txt"], lost) || strings.Contains(files["state-after.txt"], lost) ||
		!strings.Contains(files["changes.txt"], "- "+lost) || !strings.Contains(files["traces.txt"], "table 0: priority=0 actions=drop") {
		t.Errorf("the evidence is %v", files)
	}
}
