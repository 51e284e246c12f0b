package diagnose

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

const (
	otherMAC = "02:99:99:99:99:99"
	notSeen  = "the cause was not found: no route, neighbour, forwarding entry, flow or rule of nftables is seen to stop the "
)

var kernelFailures = []struct {
	name   string
	design design
	damage func(*overlay)
	// first is how the first cause begins.
	first string
}{
	{"flushed routes", routed, func(o *overlay) { deleteRoutes(o.on(2), "vtep0") },
		"dropped on node-2: node-2 has no route to 10.244.1.2 (it had the route to 10.244.1.0/24 via 10.244.1.0 on vtep0 before the fault); it has lost 2 routes in all"},
	{"a default route takes over", routed, func(o *overlay) {
		o.always(2, func(s *history.Stack) {
			s.Routes = append(s.Routes, history.Route{To: "0.0.0.0/0", Via: "198.18.0.254", Link: "eth0"})
		})
		deleteRoutes(o.on(2), "vtep0")
	}, "dropped on node-2: node-2 has no route to 10.244.1.2 but the one to 0.0.0.0/0 via 198.18.0.254 on eth0 (it had the route to 10.244.1.0/24 via 10.244.1.0 on vtep0 before the fault)"},
	{"a route that never came", routed, func(o *overlay) {
		o.late()
		o.always(2, func(s *history.Stack) { deleteRoutes(s, "vtep0") })
	}, "dropped on node-2: node-2 has no route to 10.244.1.2 (node-3 has the route to 10.244.1.0/24 via 10.244.1.0 on vtep0)"},
	{"only the answer has no route", routed, func(o *overlay) {
		o.kind = history.ICMP
		deleteRoutes(o.on(1), "vtep0")
	}, "dropped on node-1: node-1 has no route to 10.244.2.2 (it had the route to 10.244.2.0/24 via 10.244.2.0 on vtep0 before the fault)"},
	{"a deleted tunnel", routed, func(o *overlay) { deleteLink(o.on(2), "vtep0") },
		"dropped on node-2: vtep0 is gone, and with it the route to 10.244.1.0/24 via 10.244.1.0 on vtep0"},
	{"a tunnel that is down", routed, func(o *overlay) {
		linkNamed(*o.on(2), "vtep0").Up = false
		deleteRoutes(o.on(2), "vtep0")
	}, "dropped on node-2: vtep0 is down, and has taken with it the route to 10.244.1.0/24 via 10.244.1.0 on vtep0"},
	{"the receiver's tunnel is deleted", routed, func(o *overlay) { deleteLink(o.on(1), "vtep0") },
		"dropped on node-1: no VXLAN device takes the VNI 1 on port 4789 (vtep0 did before the fault, and is gone)"},
	{"a blackhole", routed, func(o *overlay) {
		o.on(2).Routes = append(o.on(2).Routes, history.Route{To: "10.244.1.0/25", Type: "blackhole"})
	}, "dropped on node-2: node-2 refuses packets for 10.244.1.2 by the route to 10.244.1.0/25 (blackhole) (before the fault, it took the route to 10.244.1.0/24 via 10.244.1.0 on vtep0)"},
	{"a route to the wrong node", untunnelled, func(o *overlay) {
		find(o.on(2).Routes, func(r *history.Route) bool { return r.To == subnetOf(1) }).Via = "198.18.0.9"
	}, "dropped on node-2: node-2 sends packets for 10.244.1.2 by the route to 10.244.1.0/24 via 198.18.0.9 on eth0 (before the fault, by the route to 10.244.1.0/24 via 198.18.0.1 on eth0)"},
	{"a new routing rule", routed, func(o *overlay) {
		o.on(2).Tables.Rules = []history.RoutingRule{{Priority: 5, To: subnetOf(1), Table: 52}}
		o.on(2).Tables.Routes = []history.Route{{To: "0.0.0.0/0", Link: "cni0", Table: 52}}
	}, "dropped on node-2: the routing rule 5: from all to 10.244.1.0/24 lookup 52 of node-2 gives 10.244.1.2 the route to 0.0.0.0/0 on cni0 in table 52 (before the fault, it took the route to 10.244.1.0/24 via 10.244.1.0 on vtep0)"},
	{"a lost routing rule", routed, func(o *overlay) {
		o.always(2, func(s *history.Stack) {
			find(s.Routes, func(r *history.Route) bool { return r.To == subnetOf(1) }).Table = 7
		})
		o.Snapshots[0].Hosts[1].Tables.Rules = []history.RoutingRule{{Priority: 5, Table: 7}}
	}, "dropped on node-2: node-2 has lost the routing rule 5: from all lookup 7, which led 10.244.1.2 to the route to 10.244.1.0/24 via 10.244.1.0 on vtep0 in table 7"},
	{"a lost route to a workload", proxied, func(o *overlay) { deleteRoutes(o.on(2), "veth0") },
		"dropped on node-2: veth0 (the link of w2) is on no bridge, and node-2 has no route by it (it had the route to 10.244.2.2/32 on veth0 before the fault)"},
	{"forwarding is off", routed, func(o *overlay) {
		o.on(2).Tables.Settings = map[string]int{kernel.IPForward: 0, kernel.OfLink("cni0", kernel.Forwards): 0}
	}, "dropped on node-2: node-2 does not forward packets from cni0: the sysctl net/ipv4/ip_forward is 0 (it was 1 before the fault)"},
	{"a strict check of the way back", routed, func(o *overlay) {
		o.always(1, func(s *history.Stack) {
			s.Routes = append(s.Routes, history.Route{To: "198.18.0.2/32", Link: "cni0"})
			s.Tables.Settings[kernel.OfLink("all", kernel.RPFilter)] = 0
		})
		o.on(1).Tables.Settings[kernel.OfLink("all", kernel.RPFilter)] = 1
	}, "dropped on node-1: it comes in by eth0, which is not the way back to 198.18.0.2, and the sysctl net/ipv4/conf/all/rp_filter is 1 (it was 0 before the fault)"},
	{"a lost neighbour entry", routed, func(o *overlay) { o.on(2).Neighbours = nil },
		"dropped on node-2: vtep0 has no neighbour entry for 10.244.1.0, node-1's VTEP (there was one before the fault)"},
	{"a wrong neighbour entry", routed, func(o *overlay) { o.on(2).Neighbours[0].MAC = otherMAC },
		"on node-2, the neighbour entry for 10.244.1.0 on vtep0 has the MAC 02:99:99:99:99:99, but vtep0 on node-1 has 02:00:00:00:03:01"},
	{"the receiver's tunnel has a new MAC", routed, func(o *overlay) { linkNamed(*o.on(1), "vtep0").MAC = otherMAC },
		"vtep0 on node-1 has the MAC 02:99:99:99:99:99, but on node-2 the neighbour entry for 10.244.1.0 on vtep0 still has 02:00:00:00:03:01, as it was before the fault"},
	{"the next hop has another address", untunnelled, func(o *overlay) { o.on(1).Links[0].Addresses = []string{"198.18.0.77/16"} },
		"dropped on node-2: node-2 still has the next hop 198.18.0.1, which eth0 on node-1 had before the fault; that has 198.18.0.77/16 now"},
	{"a lost forwarding entry", routed, func(o *overlay) { withdraw(o.on(2), 1) },
		"dropped on node-2: vtep0 has no forwarding entry that leads 02:00:00:00:03:01 to node-1's VTEP (there was one before the fault); node-3 has one"},
	{"an entry for a node's old address", routed, func(o *overlay) {
		o.on(1).Links[0].Addresses = []string{"198.18.0.77/16"}
		linkNamed(*o.on(1), "vtep0").VXLAN.Local = "198.18.0.77"
	}, "dropped on node-2: the forwarding entry of vtep0 for 02:00:00:00:03:01 leads to 198.18.0.1 (which no host has), and not to node-1's VTEP; it still sends to 198.18.0.1, which node-1 had before the fault"},
	{"another VNI", routed, func(o *overlay) { linkNamed(*o.on(2), "vtep0").VXLAN.VNI = 2 },
		"led astray on node-2: vtep0 has the VNI 2 on port 4789, while node-1 has the VNI 1 on port 4789, as both had before the fault"},
	{"another VNI at the receiver", routed, func(o *overlay) { linkNamed(*o.on(1), "vtep0").VXLAN.VNI = 2 },
		"dropped on node-1: no VXLAN device takes the VNI 1 on port 4789 (vtep0 did before the fault, and has the VNI 2 on port 4789 now)"},
	{"a small MTU", routed, func(o *overlay) { o.kind, linkNamed(*o.on(2), "vtep0").MTU = history.FullMTU, 1200 },
		"dropped on node-2: vtep0 has the MTU 1200, too small for 1450 bytes (it had 1450 before the fault)"},
	{"a policy", routed, func(o *overlay) { chain(o.on(1), "forward").Drops = true },
		"dropped on node-1: the policy of ip t forward drops udp for port 7471 to 10.244.1.2 (it did not before the fault)"},
	{"a lost exception", routed, func(o *overlay) {
		o.always(1, func(s *history.Stack) {
			chain(s, "forward", rule("ip saddr", "10.244.0.0/16", history.Accept)).Drops = true
		})
		o.on(1).Tables.Chains[0].Rules = nil
	}, `dropped on node-1: the policy of ip t forward drops udp for port 7471 to 10.244.1.2; the table has lost 1 rule that let packets pass, such as "ip saddr 10.244.0.0/16 accept" in ip t forward`},
	{"a new policy and a lost exception", routed, func(o *overlay) {
		chain(&o.Snapshots[0].Hosts[0].Stack, "forward", rule("ip saddr", "10.244.0.0/16", history.Accept))
		chain(o.on(1), "forward").Drops = true
	}, "dropped on node-1: the policy of ip t forward drops udp for port 7471 to 10.244.1.2 (it did not before the fault); the table has lost 1 rule"},
	{"a closed port", routed, func(o *overlay) { chain(o.on(1), "input", rule("dport", "4789", history.Drop)) },
		`dropped on node-1: the rule "dport 4789 drop" in ip t input drops udp for port 4789 to 198.18.0.1 (the rule was not there before the fault)`},
	{"a new source", routed, func(o *overlay) {
		chain(o.on(2), "postrouting", rule("oifname", "vtep0", history.Masquerade)).NAT = true
		o.Flaws = []history.Flaw{{At: endAt, Damage: history.Rewritten, Source: "10.244.2.0"}}
	}, `translated on node-2: the rule "oifname vtep0 masquerade" in ip t postrouting gives it the source 10.244.2.0 (the rule was not there before the fault)`},
	{"flushed NAT rules", routed, func(o *overlay) {
		o.Paths[0].Route = &history.OfferRoute{Destination: "10.96.0.1:80", Receivers: []int{0}}
		chain(&o.Snapshots[0].Hosts[0].Stack, "prerouting", rule("ip daddr", "10.96.0.1", history.DNAT))
	}, `node-1 has no NAT rule left (it had 1 before the fault, such as "ip daddr 10.96.0.1 dnat" in ip t prerouting)`},
	{"a tracked connection", routed, func(o *overlay) {
		o.Examination.Connections = []history.Connection{{Host: "node-1", To: "10.244.1.2:7472", NewTo: "10.244.1.9:7472"}}
	}, "a tracked connection of node-1 sends the packets from w2 for 10.244.1.2:7472 to 10.244.1.9:7472"},

	{"a lost entry for floods", bridged, func(o *overlay) {
		o.on(2).Tables.Forwarding = slices.DeleteFunc(o.on(2).Tables.Forwarding, func(e history.Forwarding) bool { return e.MAC == kernel.FloodMAC })
	}, "dropped on node-2: vni1 has no forwarding entry that floods to node-1's VTEP (there was one before the fault); node-3 has one"},
	{"a node that has left", bridged, func(o *overlay) {
		withdraw(o.on(2), 1)
		withdraw(o.on(3), 1)
		o.on(1).Tables.Forwarding = nil
	}, "vni1 on node-1 has lost all its forwarding entries, and on node-2 vni1 has no forwarding entry that floods to node-1's VTEP"},
	{"a node that is not advertised", bridged, func(o *overlay) {
		withdraw(o.on(2), 1)
		withdraw(o.on(3), 1)
	}, "dropped on node-2: vni1 has no forwarding entry that floods to node-1's VTEP (there was one before the fault); no other node has one either"},
	{"entries withdrawn for a device that is down", bridged, func(o *overlay) {
		withdraw(o.on(2), 1)
		linkNamed(*o.on(1), "vni1").Up = false
	}, "vni1 on node-1 is down (it was up before the fault), and on node-2 vni1 has no forwarding entry that floods to node-1's VTEP"},
	{"a tunnel on no bridge", bridged, func(o *overlay) { linkNamed(*o.on(2), "vni1").Master = "" },
		"dropped on node-2: vni1 is on no bridge (it was on br1 before the fault), so no port of br1 leads to w1"},
	{"a workload on no bridge", bridged, func(o *overlay) { linkNamed(*o.on(1), "veth0").Master = "" },
		"dropped on node-1: veth0 (the link of w1) is on no bridge (it was on br1 before the fault)"},
	{"a workload on another bridge", bridged, func(o *overlay) {
		add(o.on(2), link("br2", "bridge", otherMAC))
		linkNamed(*o.on(2), "veth0").Master = "br2"
	}, "dropped on node-2: veth0 is on br2 (it was on br1 before the fault)"},
	{"a deleted bridge", bridged, func(o *overlay) {
		deleteLink(o.on(2), "br1")
		linkNamed(*o.on(2), "veth0").Master, linkNamed(*o.on(2), "vni1").Master = "", ""
	}, "dropped on node-2: veth0 (the link of w2) is on no bridge (it was on br1 before the fault, which is gone)"},
	{"entries that follow a wrong local address", bridged, func(o *overlay) {
		withdraw(o.on(2), 1)
		linkNamed(*o.on(1), "vni1").VXLAN.Local = "198.18.9.9"
	}, "vni1 on node-1 has the local address 198.18.9.9, which node-1 does not have, and on node-2 vni1 has no forwarding entry"},
	{"a leak past a lost rule", routed, func(o *overlay) {
		o.kind, o.Leaks = history.Denied, []history.Sighting{{At: faultAt + 2*time.Second}}
		chain(&o.Snapshots[0].Hosts[0].Stack, "forward", rule("ip saddr", subnetOf(2), history.Drop))
	}, `let through on node-1: before the fault, the rule "ip saddr 10.244.2.0/24 drop" in ip t forward drops udp for port 7471 to 10.244.1.2, and that is gone`},
	{"a bridge's entry for the wrong port", bridged, func(o *overlay) {
		o.on(1).Tables.Forwarding = append(o.on(1).Tables.Forwarding, history.Forwarding{MAC: macOf("workload", 1), Link: "vni1"})
	}, "dropped on node-1: a forwarding entry of br1 sends 02:00:00:00:01:01 to vni1, which does not lead to w1 (which was not there before the fault)"},
	{"isolated ports", bridged, func(o *overlay) {
		linkNamed(*o.on(1), "veth0").Isolated, linkNamed(*o.on(1), "vni1").Isolated = true, true
	}, "dropped on node-1: vni1 and veth0 (the link of w1) are both isolated ports of br1 (it was not isolated before the fault)"},
	{"a bridge that asks iptables", bridged, func(o *overlay) {
		o.on(1).Tables.Settings[kernel.BridgeFilter], chain(o.on(1), "forward").Drops = 1, true
	}, "dropped on node-1: the policy of ip t forward drops udp for port 7471 to 10.5.0.1 (it did not before the fault)"},
	{"entries that came back", bridged, func(o *overlay) {
		o.recover(time.Second)
		for i := range o.on(2).Tables.Forwarding {
			o.on(2).Tables.Forwarding[i].Age = endAt - faultAt - time.Second
		}
	}, `as the gap ended, node-2 had 4 forwarding entries for node-1 and node-3 written again, 1s after "restart agent on node-1" began`},

	{"a proxy with no entry", enclosed, func(o *overlay) { o.in(2).Neighbours = nil },
		"dropped on node-2: vxlan0 in the namespace tenant has no neighbour entry for 10.0.0.1, w1 on node-1 (there was one before the fault)"},
	{"a proxy that never heard", enclosed, func(o *overlay) {
		o.late()
		o.in(2).Neighbours, o.Snapshots[0].Hosts[1].Namespaces[0].Neighbours = nil, nil
	}, "dropped on node-2: vxlan0 in the namespace tenant has no neighbour entry for 10.0.0.1, w1 on node-1 (node-3 has one)"},
	{"an entry to nobody, in a renamed namespace", enclosed, func(o *overlay) {
		o.in(2).Tables.Forwarding[0].Remote, o.Snapshots[1].Hosts[1].Namespaces[0].Name = "198.18.9.9", "renamed"
	}, "dropped on node-2: the forwarding entry of vxlan0 in the namespace renamed for 02:00:00:00:01:01 leads to 198.18.9.9 (which no host has), and not to node-1's VTEP (it led to 198.18.0.1 before the fault)"},
	{"a sender that is pinned to another VTEP", enclosed, func(o *overlay) {
		linkNamed(*o.in(1), "vxlan0").VXLAN.Learning = true
		o.on(2).Links[0].Addresses = []string{"198.18.0.77/16"}
		linkNamed(*o.in(2), "vxlan0").VXLAN.Local = ""
	}, "dropped on node-1: it comes from 198.18.0.77, and vxlan0 in the namespace tenant takes the frames of 02:00:00:00:01:02 only from 198.18.0.2"},
	{"a deleted device in a namespace", enclosed, func(o *overlay) { deleteLink(o.in(1), "vxlan0") },
		"dropped on node-1: no VXLAN device takes the VNI 4096 on port 4789 (vxlan0 in the namespace tenant did before the fault, and is gone)"},

	// What a trace cannot see, it must not claim.
	{"a rule that is not understood", routed, func(o *overlay) { chain(o.on(1), "forward", rule("ip saddr in a set", "", history.Drop)) },
		`on the way of the udp from w2 on node-2 to w1 on node-1, on node-1: the rule "[ip saddr in a set] drop" in ip t forward may apply to it (the rule was not there before the fault)`},
	{"a rule for some link's ingress", routed, func(o *overlay) { chain(o.on(2), "ingress", rule("dport", "7471", history.Drop)) },
		`on the way of the udp from w2 on node-2 to w1 on node-1, on node-2: the rule "dport 7471 drop" in netdev t ingress may apply to it (the rule was not there before the fault)`},
	{"a new program", routed, func(o *overlay) { linkNamed(*o.on(1), "vtep0").Programs = true },
		"on the way of the udp from w2 on node-2 to w1 on node-1, on node-1: XDP or a filter of tc on vtep0 may act on it (it had none before the fault)"},
	{"a program that may redirect", routed, func(o *overlay) {
		o.late()
		o.always(2, func(s *history.Stack) {
			linkNamed(*s, "veth0").Programs = true
			deleteRoutes(s, "vtep0")
		})
	}, "the cause was not found: the trace of the udp from w2 on node-2 to w1 on node-1 ends on node-2, where node-2 has no route to 10.244.1.2; but on node-2, XDP or a filter of tc on veth0 (the link of w2) may act on it"},
	{"a way that the baseline lacked too", routed, func(o *overlay) { o.always(2, func(s *history.Stack) { deleteRoutes(s, "vtep0") }) },
		"the cause was not found: the trace of the udp from w2 on node-2 to w1 on node-1 ends on node-2, where node-2 has no route to 10.244.1.2; but so it does at the baseline, when the path worked"},
	{"a routing rule for marked packets", routed, func(o *overlay) {
		o.late()
		o.always(2, func(s *history.Stack) {
			chain(s, "prerouting", history.FirewallRule{Action: history.Mark})
			s.Tables.Rules = []history.RoutingRule{{Priority: 5, Other: "fwmark 0x1", Table: 7}}
			deleteRoutes(s, "vtep0")
		})
	}, "the cause was not found: the trace of the udp from w2 on node-2 to w1 on node-1 ends on node-2, where the routing rule 5: from all fwmark 0x1 lookup 7 of node-2 may apply to it"},
	{"a later fault, after a gap that was accepted", routed, func(o *overlay) {
		o.recover(time.Second)
		o.Checks[1].End = endAt - 2*time.Second
		o.Segments = []history.Segment{{From: o.Checks[1].End}}
		o.Steps = append(o.Steps, history.Step{Index: 3, Start: endAt - time.Second, Acted: endAt - time.Second, End: endAt})
		deleteRoutes(o.on(2), "vtep0")
	}, "the cause was not found: the scenario went on"},
	{"a translated destination", routed, func(o *overlay) {
		o.always(2, func(s *history.Stack) { chain(s, "prerouting", history.FirewallRule{Action: history.DNAT}).NAT = true })
		deleteRoutes(o.on(2), "vtep0")
	}, `the cause was not found: the trace of the udp from w2 on node-2 to w1 on node-1 ends on node-2, where the rule "dnat" in ip t prerouting changes its headers`},
	{"a route that has followed its node", untunnelled, func(o *overlay) {
		o.on(1).Links[0].Addresses = []string{"198.18.0.77/16"}
		find(o.on(2).Routes, func(r *history.Route) bool { return r.To == subnetOf(1) }).Via = "198.18.0.77"
		chain(o.on(2), "forward").Drops = true
	}, "dropped on node-2: the policy of ip t forward drops udp for port 7471 to 10.244.1.2 (it did not before the fault)"},
	{"a small MTU where it does not count", bridged, func(o *overlay) {
		o.kind, linkNamed(*o.on(1), "vni1").MTU, linkNamed(*o.on(1), "br1").MTU = history.FullMTU, 1200, 1200
	}, notSeen},
	{"a bridge that answers ARP", bridged, func(o *overlay) {
		for n, m := range map[int]int{1: 2, 2: 1} {
			o.on(n).Tables.Forwarding = slices.DeleteFunc(o.on(n).Tables.Forwarding, func(e history.Forwarding) bool { return e.MAC == kernel.FloodMAC })
			o.on(n).Neighbours = []history.Neighbour{{Address: o.Endpoints[m-1].Address, MAC: macOf("workload", m), Link: "br1", Installed: true}}
			linkNamed(*o.on(n), "vni1").Suppresses = true
		}
	}, notSeen},
}

func TestTheFirstCauseInAKernel(t *testing.T) {
	for _, c := range kernelFailures {
		o := newOverlay(c.design)
		c.damage(o)
		stored, _ := json.Marshal(o.Snapshots)
		if got := o.diagnose() + "\n"; !strings.HasPrefix(got, c.first) {
			t.Errorf("%s:\ngot  %swant %s", c.name, got, c.first)
		}
		Evidence(&o.History)
		if now, _ := json.Marshal(o.Snapshots); string(now) != string(stored) {
			t.Errorf("%s: the diagnosis changed the history", c.name)
		}
	}
}

func drawOverlay(t *rapid.T) *overlay {
	o := newOverlay(rapid.SampledFrom([]design{untunnelled, proxied, routed, bridged, enclosed}).Draw(t, "design"))
	o.kind = rapid.SampledFrom([]history.Kind{history.UDP, history.ICMP, history.NewTCP, history.FullMTU}).Draw(t, "kind")
	return o
}

// stacks lists a node's namespaces in the last snapshot.
func (o *overlay) stacks(n int) []*history.Stack {
	host := &o.Snapshots[1].Hosts[n-1]
	stacks := []*history.Stack{&host.Stack}
	for i := range host.Namespaces {
		stacks = append(stacks, &host.Namespaces[i].Stack)
	}
	return stacks
}

func TestASoundKernelIsNeverBlamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := drawOverlay(t)
		for _, n := range nodes {
			for _, s := range o.stacks(n) {
				s.Tables.Forwarding = append(s.Tables.Forwarding, history.Forwarding{MAC: macOf("workload", 1), Link: "veth0", Learned: true})
				s.Neighbours = append(s.Neighbours, history.Neighbour{Address: underlayOf(1), Link: "eth0"})
				s.Links, s.Routes = rapid.Permutation(s.Links).Draw(t, "links"), rapid.Permutation(s.Routes).Draw(t, "routes")
				s.Tables.Forwarding = rapid.Permutation(s.Tables.Forwarding).Draw(t, "entries")
			}
			host := &o.Snapshots[1].Hosts[n-1]
			host.Namespaces = rapid.Permutation(host.Namespaces).Draw(t, "namespaces")
		}
		if got := o.diagnose(); !strings.HasPrefix(got, notSeen) || strings.Contains(got, "\n") {
			t.Errorf("the causes are:\n%s", got)
		}
	})
}

func dropOne[T any](t *rapid.T, list []T) []T {
	if len(list) == 0 {
		return nil
	}
	at := rapid.IntRange(0, len(list)-1).Draw(t, "which")
	return slices.Delete(list, at, at+1)
}

func TestOnlyTheNodeThatLostSomethingIsBlamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o, n := drawOverlay(t), rapid.SampledFrom(nodes).Draw(t, "node")
		s := rapid.SampledFrom(o.stacks(n)).Draw(t, "namespace")
		switch rapid.IntRange(0, 4).Draw(t, "what") {
		case 0:
			s.Routes = dropOne(t, s.Routes)
		case 1:
			s.Neighbours = dropOne(t, s.Neighbours)
		case 2:
			s.Tables.Forwarding = dropOne(t, s.Tables.Forwarding)
		case 3:
			s.Links[rapid.IntRange(0, len(s.Links)-1).Draw(t, "link")].Master = ""
		case 4:
			s.Links[rapid.IntRange(0, len(s.Links)-1).Draw(t, "link")].Up = false
		}
		got := o.diagnose()
		if first := Causes(&o.History, judge.Whole(&o.History))[0]; first.Host != o.Hosts[n-1].ID && !strings.HasPrefix(got, "the cause was not found") {
			t.Errorf("the causes are:\n%s", got)
		}
	})
}

func TestEvidenceHasTheKernelsTables(t *testing.T) {
	o := newOverlay(enclosed)
	withdraw(o.in(2), 1)
	o.diagnose()
	const entry = "forwarding entry 02:00:00:00:01:01 to 198.18.0.1 on vxlan0"
	for name, want := range map[string]string{
		"state-before.txt": entry, "state-after.txt": "namespace tenant on node-2",
		"changes.txt": "the namespace tenant of node-2\n- " + entry, "traces.txt": "vxlan0 in the namespace tenant has no forwarding entry",
	} {
		if text := Evidence(&o.History)[name]; !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, text)
		}
	}
}

func TestAGroupThatLostABucket(t *testing.T) {
	s := newSample(1)
	for i, buckets := range []string{",bucket=actions=output:2,bucket=actions=output:1", ",bucket=actions=output:2"} {
		bridge := &s.Snapshots[i].Hosts[0].Bridges[0]
		bridge.Flows, bridge.Groups = append(bridge.Flows, "priority=9 actions=group:7"), []string{"group_id=7,type=all" + buckets}
	}
	s.trace(history.Misdirected, history.Lookup{Priority: 9, Actions: []string{"group:7"}})
	if want := "the group 7 has no bucket with actions=output:tap1 (there was one before the fault)\nchanged on node-1: the group 7 of br-tun lost 1 bucket"; !strings.Contains(s.causes(), want) {
		t.Errorf("the causes are:\n%s", s.causes())
	}
}
