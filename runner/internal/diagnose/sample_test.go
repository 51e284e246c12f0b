package diagnose

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

const (
	faultAt = 10 * time.Second
	endAt   = 20 * time.Second
)

// sample is a history in which the path from w2 to w1 has gone down for good after a fault on w1's node.
// Its two snapshots are alike until a test changes one.
type sample struct {
	history.History
	// n makes names, addresses and port numbers differ from one sample to the next.
	n int
}

func (s *sample) node() string   { return fmt.Sprint("node-", s.n) }
func (s *sample) peer() string   { return fmt.Sprint("node-", s.n+1) }
func (s *sample) tunnel() string { return fmt.Sprintf("vxlan-c612%04x", s.n+1) }

// after is the faulted node's last state, and bridge its bridge's.
func (s *sample) after() *history.HostState { return &s.Snapshots[1].Hosts[0] }
func (s *sample) bridge() *history.Bridge   { return &s.after().Bridges[0] }

func newSample(n int) *sample {
	s := &sample{n: n}
	s.Lab.Period = 10 * time.Millisecond
	s.Hosts = []history.Host{{ID: s.node(), Underlay: fmt.Sprint("198.18.0.", n)}, {ID: s.peer(), Underlay: fmt.Sprint("198.18.0.", n+1)}}
	s.Endpoints = []history.Endpoint{{Name: "w1", Node: s.node(), Address: "10.0.0.1"}, {Name: "w2", Node: s.peer(), Address: "10.0.0.2"}}
	s.Paths = []history.Path{{From: 1, To: 0, Kind: history.UDP, Opened: time.Second, Spans: []history.Span{
		{Fate: history.Delivered, First: time.Second, Arrived: time.Second, Last: faultAt, Probes: 900},
		{Fate: history.Lost, First: faultAt + s.Lab.Period, Last: endAt, Probes: 1000},
	}}}
	s.Steps = []history.Step{
		{Index: 0, Text: "build the lab", End: 5 * time.Second},
		{Index: 1, Name: "restart", Text: "restart agent on " + s.node(), Hosts: []string{s.node()}, Start: faultAt, Acted: faultAt, End: faultAt + time.Second},
		{Index: 2, Text: "converge", Start: faultAt + time.Second, End: endAt},
	}
	s.Checks = []history.Check{
		{Step: 0, Invariant: history.Converge, Baseline: true, Since: time.Second, Clock: time.Second, End: 4 * time.Second, Bound: 15 * time.Second},
		{Step: 2, Invariant: history.Converge, Since: faultAt, Clock: faultAt, End: endAt, Bound: 5 * time.Second},
	}
	s.Snapshots = []history.Snapshot{
		{At: 5 * time.Second, Hosts: []history.HostState{s.state(n, 1)}},
		{At: endAt, Step: 2, Hosts: []history.HostState{s.state(n, 1)}},
	}
	s.Examination, s.End = &history.Examination{}, &history.End{At: endAt}
	return s
}

// state numbers the node's ports from first, and gives its workload's VLAN the number vlan.
func (s *sample) state(first, vlan int) history.HostState {
	gateway := func(name string) history.Link {
		return history.Link{Name: name, Up: true, MTU: 1450, Addresses: []string{fmt.Sprintf("10.1.%d.1/24", s.n)}}
	}
	return history.HostState{
		ID: s.node(), Name: s.node(),
		Stack: history.Stack{Links: []history.Link{gateway("lbr0"), gateway("tun0")}, Routes: []history.Route{{To: "10.0.0.0/8", Link: "tun0"}}},
		Bridges: []history.Bridge{{
			Name: "br-tun",
			Ports: []history.Port{
				{Name: "tap1", Number: first, Tag: vlan},
				{Name: s.tunnel(), Number: first + 1, Type: "vxlan", Options: map[string]string{"remote_ip": s.Hosts[1].Underlay}},
			},
			Flows: []string{
				fmt.Sprintf("cookie=0x%x, priority=1,in_port=%d actions=goto_table:4", first, first+1),
				fmt.Sprintf("priority=1,in_port=%d,dl_vlan=%d actions=output:%d", first, vlan, first+1),
				"priority=0 actions=drop",
				fmt.Sprintf("table=4, priority=1,tun_id=0x1 actions=mod_vlan_vid:%d,output:%d", vlan, first),
			},
		}},
	}
}

// trace adds one of a packet that comes out of the tunnel, and meets the given flows.
func (s *sample) trace(ending history.Ending, lookups ...history.Lookup) {
	s.Examination.Traces = append(s.Examination.Traces, history.Trace{From: 1, To: 0, Packet: "udp", Ending: ending, Hops: []history.Hop{{
		Host: s.node(), Device: "br-tun", Fields: fmt.Sprintf("udp,tun_id=0x1,in_port=%d", s.bridge().Ports[1].Number), Lookups: lookups,
	}}})
}

var defaultDrop = history.Lookup{Actions: []string{"drop"}}

func (s *sample) loseTunnelFlow() {
	s.bridge().Flows = s.bridge().Flows[1:]
	s.trace(history.Dropped, defaultDrop)
}

func (s *sample) said(at time.Duration, service, text string) {
	s.Examination.Said = append(s.Examination.Said, history.Saying{At: at, Host: s.node(), Service: service, Text: text})
}

// swapPorts has w1's port replace another, and a packet leak just after that.
func (s *sample) swapPorts() {
	s.after().Links = append(s.after().Links, history.Link{Name: fmt.Sprint("tap", s.n+8), Index: 9, Peer: 2})
	s.Snapshots[1].Workloads = []history.WorkloadState{{Name: "w1", Node: s.node(), Stack: history.Stack{Links: []history.Link{{Index: 2, Peer: 9}}}}}
	s.said(faultAt+2*time.Second, "ovs-vswitchd", fmt.Sprintf("00072|bridge|INFO|bridge br-int: deleted interface tap%d on port 2", s.n+7))
	s.said(faultAt+2010*time.Millisecond, "ovs-vswitchd", fmt.Sprintf("00073|bridge|INFO|bridge br-int: added interface tap%d on port 6", s.n+8))
	s.Leaks = []history.Sighting{{At: faultAt + 2050*time.Millisecond}}
}

// recover brings the path back after a gap, and asks whether that was hitless.
func (s *sample) recover(after time.Duration) {
	s.Paths[0].Spans[1].Last = faultAt + after
	back := faultAt + after + s.Lab.Period
	s.Paths[0].Spans = append(s.Paths[0].Spans, history.Span{Fate: history.Delivered, First: back, Arrived: back, Last: endAt, Probes: 100})
	s.Checks[1].Invariant, s.Checks[1].Bound = history.Hitless, 100*time.Millisecond
}

func (s *sample) causes() string {
	var lines []string
	for _, c := range Causes(&s.History, judge.Whole(&s.History)) {
		lines = append(lines, c.Text)
	}
	return strings.Join(lines, "\n")
}
