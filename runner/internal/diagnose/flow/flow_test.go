package flow

import (
	"testing"
	"time"
)

func mustParse(t *testing.T, line string) Flow {
	t.Helper()
	f, ok := Parse(line)
	if !ok {
		t.Fatalf("%q is no flow", line)
	}
	return f
}

func TestCookiesAndCountersAreNoPartOfAFlow(t *testing.T) {
	bare := mustParse(t, "table=4, priority=1,tun_id=0x1 actions=goto_table:10")
	dumped := mustParse(t, " cookie=0x9f, duration=2.5s, table=4, n_packets=7, n_bytes=90, reset_counts idle_age=1, priority=1,tun_id=0x1 actions=goto_table:10")
	if bare.String() != dumped.String() || dumped.Age != 2500*time.Millisecond {
		t.Errorf("%v, and %v of age %v", bare, dumped, dumped.Age)
	}
	if got := mustParse(t, "actions=learn(table=20,cookie=0x5976a7,NXM_OF_VLAN_TCI[]),output:1").Actions; got != "learn(table=20,NXM_OF_VLAN_TCI[]),output:1" {
		t.Errorf("the cookie of learned flows is kept: %s", got)
	}
	if got := mustParse(t, "actions=drop").String(); got != "table=0,priority=32768 actions=drop" {
		t.Errorf("the defaults give %s", got)
	}
}

func TestLearnedFlowsAreLeftOut(t *testing.T) {
	flows := Programmed([]string{
		"table=10, priority=0 actions=learn(table=20,priority=1,NXM_OF_ETH_DST[]=NXM_OF_ETH_SRC[]),output:1",
		"table=20, priority=1,dl_dst=02:00:00:00:00:01 actions=output:2",
		"table=20, priority=2,dl_dst=02:00:00:00:00:02 actions=output:2",
		"table=30, hard_timeout=300, priority=1 actions=drop",
	})
	if len(flows) != 2 || flows[0].Table != 10 || flows[1].Priority != 2 {
		t.Errorf("kept %v", flows)
	}
}

func TestRenaming(t *testing.T) {
	f := mustParse(t, "priority=1,in_port=1,dl_vlan=1,vlan_tci=0x1001/0x1fff actions=mod_vlan_vid:1,set_field:4097->vlan_vid,set_field:1->tun_id,resubmit(,1),output:1,output:11")
	want := "table=0,priority=1,in_port=tap,dl_vlan=7,vlan_tci=0x1007/0x1fff actions=mod_vlan_vid:7,set_field:4103->vlan_vid,set_field:1->tun_id,resubmit(,1),output:tap,output:11"
	if got := f.WithPorts(map[string]string{"1": "tap"}).WithVLANs(map[int]int{1: 7}).String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if !SameActions("pop_vlan,output:a,output:b", "pop_vlan,output:b,output:a") || SameActions("pop_vlan,output:a", "output:a,pop_vlan") {
		t.Error("only the order of a flood's outputs is free")
	}
}

func TestAgainst(t *testing.T) {
	packet := ParseMatch("udp,in_port=tap,dl_dst=ff:ff:ff:ff:ff:ff,nw_dst=10.1.2.3,reg0=0x11")
	for _, c := range []struct{ match, met, failed string }{
		{"ip,nw_dst=10.1.2.0/24", "ip,nw_dst=10.1.2.0/24", ""},
		{"arp,nw_dst=10.1.3.0/24", "", "arp,nw_dst=10.1.3.0/24"},
		{"dl_dst=01:00:00:00:00:00/01:00:00:00:00:00,in_port=other", "dl_dst=01:00:00:00:00:00/01:00:00:00:00:00", "in_port=other"},
		{"reg0=0x1/0xf,reg1=5", "reg0=0x1/0xf", ""},
		{"reg0=17,nw_dst=10.1.2.3", "reg0=17,nw_dst=10.1.2.3", ""},
	} {
		if met, failed := ParseMatch(c.match).Against(packet); met.String() != c.met || failed.String() != c.failed {
			t.Errorf("%s: met %q and failed %q", c.match, met, failed)
		}
	}
}

func TestActionsChangeWhatIsKnown(t *testing.T) {
	for action, want := range map[string]string{
		"set_field:0x2->reg0":                      "dl_vlan=1,reg0=0x2",
		"load:0x2->NXM_NX_REG0[]":                  "dl_vlan=1,reg0=0x2",
		"load:0x1->NXM_NX_REG0[3]":                 "dl_vlan=1",
		"set_field:0x2/0x2->reg0":                  "dl_vlan=1",
		"move:NXM_NX_TUN_ID[0..31]->NXM_NX_REG0[]": "dl_vlan=1",
		"set_field:4098->vlan_vid":                 "reg0=1,dl_vlan=2",
		"pop_vlan":                                 "reg0=1",
		"set_field:02:00:00:00:00:01->eth_dst":     "reg0=1,dl_vlan=1,dl_dst=02:00:00:00:00:01",
		"output:3":                                 "reg0=1,dl_vlan=1",
	} {
		if got := ParseMatch("reg0=1,dl_vlan=1").After(action).String(); got != want {
			t.Errorf("%s gives %s, not %s", action, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("cookie=0x1, duration=1.5s, table=2, priority=1,in_port=3,dl_vlan=1 actions=set_field:4097->vlan_vid,output:2")
	f.Add("ip,nw_dst=10.0.0.0/8,vlan_tci=0x1001/0x1fff actions=learn(table=20,priority=1),load:0x1->NXM_NX_REG0[]")
	f.Fuzz(func(t *testing.T, line string) {
		Programmed([]string{line})
		parsed, ok := Parse(line)
		if !ok {
			return
		}
		parsed.WithPorts(map[string]string{"3": "tap"}).WithVLANs(map[int]int{1: 2}).Outputs()
		parsed.Match.Against(parsed.Match.After(parsed.Actions))
		if again, ok := Parse(parsed.String()); !ok || again.Table != parsed.Table || again.Priority != parsed.Priority {
			t.Errorf("%q is written as %q, which reads as %q", line, parsed, again)
		}
	})
}
