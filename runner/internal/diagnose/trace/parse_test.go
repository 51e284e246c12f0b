package trace

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
)

// ovnAnswer is what OVS 3.1 says of a packet that OVN sends through conntrack and then into a tunnel.
func ovnAnswer(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/ovn-conntrack.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRecirculationIsFollowedIntoATunnel(t *testing.T) {
	hops, effect := parse(ovnAnswer(t), packet{protocol: udp})
	var bridges []string
	for _, hop := range hops {
		bridges = append(bridges, hop.Device)
	}
	if !slices.Equal(bridges, []string{"br-int", "br-int", "br-phy"}) {
		t.Fatalf("the hops are %v", bridges)
	}
	if first := hops[0].Lookups[0]; first.Table != 0 || first.Priority != 100 || first.Match != "in_port=2" || !hops[0].Lookups[2].Missed {
		t.Errorf("the first lookups are %+v", hops[0].Lookups[:3])
	}
	// The last table comes after the tunnel's bridge in the text, and belongs to the bridge around it.
	if resumed := hops[1].Lookups; resumed[0].Table != 15 || resumed[len(resumed)-1].Table != 40 || len(hops[2].Lookups) != 1 {
		t.Errorf("the second pass is %+v, and then %+v", resumed, hops[2].Lookups)
	}
	want := tunnel{
		kind: "geneve", src: netip.MustParseAddr("198.18.0.2"), dst: netip.MustParseAddr("198.18.0.3"), dstMAC: "02:00:c6:12:00:03",
		key: "0x1", options: "{class=0x102,type=0x80,len=4,0x10002}",
	}
	if len(effect.outputs) != 1 || effect.outputs[0].tunnel != want || effect.beyond != "" {
		t.Errorf("the effect is %+v", effect)
	}
}

func applied(actions string, p packet) effect {
	e := effect{resumed: map[string]packet{}}
	e.apply(actions, p, 0)
	return e
}

func TestDatapathActions(t *testing.T) {
	out := applied("push_vlan(vid=7,pcp=0),1,pop_vlan,clone(set(eth(dst=02:00:00:00:00:09)),2),3", packet{dstMAC: broadcastMAC}).outputs
	if len(out) != 3 || out[0].vlan != 7 || out[1].vlan != 0 || out[1].dstMAC != "02:00:00:00:00:09" || out[2].dstMAC != broadcastMAC {
		t.Errorf("tags and clones give %+v", out)
	}
	out = applied("set(tunnel(tun_id=0x5,dst=198.18.0.3,ttl=64,tp_dst=6081,geneve({class=0x102,type=0x80,len=4,0x1}),flags(df|key))),4", packet{}).outputs
	if flow := out[0].datapathFlow(9); !strings.Contains(flow, "tun_id=0x5") || !strings.Contains(flow, "geneve({class=0x102,type=0x80,len=4,0x1})") {
		t.Errorf("the kernel's tunnel gives %s", flow)
	}
	out = applied("tnl_push(tnl_port(1),header(size=42,type=3,ipv4(src=198.18.0.2,dst=198.18.0.3),gre((flags=0x2000,proto=0x6558),key=0x2)),out_port(3)),2", packet{}).outputs
	if out[0].tunnel.kind != "gre" || out[0].tunnel.key != "0x2" {
		t.Errorf("GRE gives %+v", out)
	}
	if out = applied("check_pkt_len(size=1400,gt(1),le(2))", packet{size: 1450}).outputs; len(out) != 1 || out[0].port != 1 {
		t.Errorf("a large packet gives %+v", out)
	}
	for _, actions := range []string{"ct(commit,nat(dst=10.0.0.1)),recirc(0x1)", "userspace(pid=0,controller(reason=1))"} {
		if applied(actions, packet{}).beyond == "" {
			t.Errorf("%s is taken for a drop", actions)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(ovnAnswer(f))
	f.Add("bridge(\"b\")\n 0. No match.\n    drop\n     >> gone\nDatapath actions: set(),clone(set(arp(op=2/0xff)),1),recirc(1)\nrecirc(1) - resume")
	f.Add("  br0:\n    tap1 2/7: (system)\n    patch 1/none: (patch: peer=x)\n")
	f.Fuzz(func(t *testing.T, text string) {
		parsePorts(text)
		hops, effect := parse(text, packet{protocol: arp})
		lookups := 0
		for _, hop := range hops {
			lookups += len(hop.Lookups)
		}
		if lookups > maxLookups || lookups < len(hops) {
			t.Errorf("%d lookups in %d hops", lookups, len(hops))
		}
		for _, out := range effect.outputs {
			out.datapathFlow(out.port)
		}
	})
}

func TestTheLabsSpareTunnelsTakeNoPacket(t *testing.T) {
	ports := parsePorts("  br-phy:\n    spare-vxlan 2/3: (vxlan: dst_port=4788)\n  br0:\n    vxlan0 1/5: (vxlan: key=flow)\n")
	if len(ports) != 1 || ports[0] != (datapathPort{"vxlan0", 5, "vxlan"}) {
		t.Errorf("got %+v", ports)
	}
}
