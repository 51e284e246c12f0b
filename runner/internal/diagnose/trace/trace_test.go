package trace

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

// twoNodes is a lab on the kernel datapath, with a workload on each node. Its switches join the
// workload's port, number 1, and the tunnel, number 2.
type twoNodes struct {
	history.Snapshot
	// answer, if it returns actions or an error, takes the place of a switch's own.
	answer    func(host, flow string) (string, error)
	questions int
}

func newTwoNodes() *twoNodes {
	lab := &twoNodes{answer: func(_, _ string) (string, error) { return "", nil }}
	for n := 1; n <= 2; n++ {
		id := fmt.Sprint("node-", n)
		lab.Hosts = append(lab.Hosts, history.HostState{
			ID: id,
			Stack: history.Stack{Links: []history.Link{
				{Name: "eth0", Index: 2, Type: "veth", Peer: 100 + n, MTU: 1500, Up: true, Addresses: []string{fmt.Sprintf("198.18.0.%d/16", n)}},
				{Name: "tap", Index: 5, Type: "veth", Peer: 2, Away: true, MTU: 1450, Up: true},
			}},
			Bridges: []history.Bridge{{Name: "br0", Ports: []history.Port{{Name: "tap"}, {Name: "vx"}}}},
		})
		lab.Workloads = append(lab.Workloads, history.WorkloadState{Name: fmt.Sprint("w", n), Node: id, Stack: history.Stack{
			Links: []history.Link{{
				Name: "eth0", Index: 2, Type: "veth", Peer: 5, Away: true, MTU: 1450, Up: true,
				MAC: fmt.Sprint("02:00:00:00:00:0", n), Addresses: []string{fmt.Sprintf("10.0.0.%d/24", n)},
			}},
		}})
	}
	return lab
}

func (lab *twoNodes) Route(at Place, q Question) (Route, error) {
	links := (&Tracer{State: &lab.Snapshot}).stack(at).Links
	if subnet := netip.MustParsePrefix(links[0].Addresses[0]); subnet.Contains(q.To) {
		return Route{Link: links[0].Name, Source: subnet.Addr()}, nil
	}
	return Route{}, ErrRefused
}

func (lab *twoNodes) Appctl(host string, args ...string) (string, error) {
	if args[0] == "dpif/show" {
		return "  br0:\n    tap 1/1: (system)\n    vx 2/2: (vxlan: key=flow)\n", nil
	}
	lab.questions++
	actions, err := lab.answer(host, args[1])
	port := map[bool]int{false: 1, true: 2}[strings.HasPrefix(args[1], "tunnel(")]
	if actions == "" {
		actions = map[int]string{1: toPeer(host), 2: "1"}[port]
	}
	return fmt.Sprintf("Flow: in_port=%d,dl_src=%s\n\nbridge(\"br0\")\n 0. priority 1\n    NORMAL\n\nDatapath actions: %s\n",
		port, get(get(args[1], "eth"), "src"), actions), err
}

func toPeer(host string) string {
	return fmt.Sprintf("set(tunnel(tun_id=0x1,dst=198.18.0.%d,ttl=64,flags(key))),2", map[string]int{"node-1": 2, "node-2": 1}[host])
}

// on makes one host's switch treat the packets whose description holds a text otherwise.
func (lab *twoNodes) on(host, text, actions string, err error) {
	lab.answer = func(asked, flow string) (string, error) {
		if asked == host && strings.Contains(flow, text) {
			return actions, err
		}
		return "", nil
	}
}

func TestWhereAProbeEnds(t *testing.T) {
	for _, c := range []struct {
		name   string
		kind   history.Kind
		damage func(*twoNodes)
		ending history.Ending
		// want is the packet, and the last hop's host and text.
		want string
	}{
		{"a sound lab", history.ICMP, func(*twoNodes) {}, history.Arrived, "icmp reply node-1 w1 takes it"},
		{"ARP is dropped", history.UDP, func(l *twoNodes) { l.on("node-2", "op=1", "drop", nil) }, history.Dropped, "ARP request for 10.0.0.2 node-2"},
		{"its reply is dropped", history.UDP, func(l *twoNodes) { l.on("node-1", "op=2", "drop", nil) }, history.Dropped, "ARP reply node-1"},
		{"only a neighbour entry hides that", history.UDP, func(l *twoNodes) {
			l.on("node-2", "op=1", "drop", nil)
			l.Workloads[0].Neighbours = []history.Neighbour{{Address: "10.0.0.2", MAC: "02:00:00:00:00:02", Link: "eth0"}}
		}, history.Dropped, "ARP request for 10.0.0.2 node-2"},
		{"a permanent entry needs no ARP", history.UDP, func(l *twoNodes) {
			l.on("node-2", "op=1", "drop", nil)
			l.Workloads[0].Neighbours = []history.Neighbour{{Address: "10.0.0.2", MAC: "02:00:00:00:00:02", Link: "eth0", Permanent: true}}
		}, history.Arrived, "udp node-2"},
		{"flows answer ARP", history.UDP, func(l *twoNodes) {
			l.on("node-1", "op=1", "set(eth(dst=02:00:00:00:00:01)),set(arp(sip=10.0.0.2,tip=10.0.0.1,op=2/0xff,sha=02:00:00:00:00:02)),1", nil)
		}, history.Arrived, "udp node-2"},
		{"TCP's answer is dropped", history.NewTCP, func(l *twoNodes) { l.on("node-2", "tcp(src=7471", "drop", nil) }, history.Dropped, "tcp reply node-2"},
		{"a stale neighbour", history.UDP, func(l *twoNodes) {
			l.Workloads[0].Neighbours = []history.Neighbour{{Address: "10.0.0.2", MAC: "02:00:00:00:00:99", Link: "eth0"}}
		}, history.Misaddressed, "udp node-2 it is addressed to the MAC 02:00:00:00:00:99, but eth0 of w2 has 02:00:00:00:00:02"},
		{"no route", history.UDP, func(l *twoNodes) { l.Workloads[0].Links[0].Addresses[0] = "10.9.0.1/24" }, history.Unrouted, "udp node-1 w1 has no route to 10.0.0.2"},
		{"a small underlay", history.FullMTU, func(l *twoNodes) { l.Hosts[1].Links[0].MTU = 1480 }, history.TooLarge,
			"udp of 1450 bytes node-2 eth0 has the MTU 1480, too small for 1500 bytes"},
		{"the receiver is unplugged", history.UDP, func(l *twoNodes) {
			l.Hosts[1].Bridges[0].Ports = nil
			l.on("node-2", "", "drop", nil)
		}, history.Unplugged, "ARP request for 10.0.0.2 node-2 tap (the link of w2) is on no bridge"},
		{"the kernel's datapath outlives the bridge", history.UDP, func(l *twoNodes) {
			l.Hosts[0].Bridges, l.Hosts[0].Links[1].Master = nil, "ovs-system"
		}, history.Unplugged, "ARP request for 10.0.0.2 node-1 tap (the link of w1) is on no bridge"},
		{"a Linux bridge leads nowhere", history.UDP, func(l *twoNodes) {
			l.Hosts[0].Links[1].Master = "lbr0"
			l.Hosts[0].Links = append(l.Hosts[0].Links, history.Link{Name: "lbr0", Type: "bridge", Up: true, MTU: 1450})
		}, history.Misdirected, "ARP request for 10.0.0.2 node-1 no port of lbr0 leads to w2"},
		{"a tunnel to nobody", history.UDP, func(l *twoNodes) { l.on("node-1", "", "set(tunnel(dst=198.18.0.9)),2", nil) }, history.Misdirected,
			"ARP request for 10.0.0.2 node-1 it goes only to 198.18.0.9 (which no host has)"},
		{"no tunnel port", history.UDP, func(l *twoNodes) { l.on("node-2", "", "", errors.New("no OpenFlow tunnel port for this packet")) }, history.NoTunnel,
			"ARP request for 10.0.0.2 node-2 no tunnel port takes packets from node-1"},
		{"a frozen switch", history.UDP, func(l *twoNodes) { l.Hosts[1].Unread, l.Hosts[1].Bridges = "node-2: OVS is not running", nil }, history.Unfollowed,
			"ARP request for 10.0.0.2 node-2 OVS is not running"},
		{"a leak", history.Denied, func(*twoNodes) {}, history.Arrived, "udp node-2 w2 takes it"},
		{"a broadcast that arrives twice", history.Broadcast, func(l *twoNodes) { l.on("node-2", "", "1,1", nil) }, history.Multiplied, "udp node-2 this is one of 2 ways"},
		{"a loop", history.Broadcast, func(l *twoNodes) {
			l.answer = func(host, _ string) (string, error) { return toPeer(host) + ",2,2", nil }
		}, history.Multiplied, "udp node-2 it has been here before"},
	} {
		t.Run(c.name, func(t *testing.T) {
			lab := newTwoNodes()
			c.damage(lab)
			tracer := Tracer{Lab: lab, State: &lab.Snapshot, Endpoints: []history.Endpoint{
				{Name: "w1", Node: "node-1", Address: "10.0.0.1", MTU: 1450},
				{Name: "w2", Node: "node-2", Address: "10.0.0.2", MAC: "02:00:00:00:00:02"},
			}}
			traces := tracer.Follow(Probe{From: 0, To: 1, Kind: c.kind, Port: 7471})
			last := traces[len(traces)-1]
			hop := last.Hops[len(last.Hops)-1]
			if got := strings.Join([]string{last.Packet, hop.Host, hop.Text}, " "); last.Ending != c.ending || !strings.HasPrefix(got, c.want) {
				t.Errorf("got %s: %s\nwant %s: %s", last.Ending, got, c.ending, c.want)
			}
			if lab.questions > maxQuestions {
				t.Errorf("OVS was asked %d times", lab.questions)
			}
		})
	}
}
