package judge

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func judgeMatch(change func(*history.Check, *history.Snapshot)) Finding {
	w, baseline, s := newWorld(), rightState(), rightState()
	baseline.At = time.Second
	baseline.Hosts[0].Bridges[0].Ports = []history.Port{{Name: "tap9", Number: 9}, {Name: "spare", Number: -1}}
	baseline.Hosts[0].Links = append(baseline.Hosts[0].Links, history.Link{Name: "tap9"})
	s.Hosts[0].Links = append(s.Hosts[0].Links, link("eth0", "198.18.0.1/16"))
	s.Hosts[1].Links = append(s.Hosts[1].Links, link("eth0", "198.18.0.2/16"))
	w.check.Invariant, w.check.Gone = history.Match, []history.Departed{
		{Workload: "w9", Node: "node-1", Addresses: []string{"10.1.1.9", "02:77:00:00:00:09"}}, {Node: "node-9", Addresses: []string{"198.18.0.9"}},
	}
	change(&w.check, &s)
	w.Snapshots = []history.Snapshot{baseline, s}
	return w.watch()
}

func TestWhatIsStale(t *testing.T) {
	flows := func(lines ...string) func(*history.HostState) {
		return func(h *history.HostState) { h.Bridges[0].Flows = append(h.Bridges[0].Flows, lines...) }
	}
	port := func(p history.Port) func(*history.HostState) {
		return func(h *history.HostState) { h.Bridges[0].Ports = append(h.Bridges[0].Ports, p) }
	}
	neighbour := func(permanent bool) func(*history.HostState) {
		return func(h *history.HostState) {
			h.Neighbours = []history.Neighbour{{Address: "10.1.1.9", Permanent: permanent}}
		}
	}
	var pool []string
	for i := 3; i < 30; i++ {
		pool = append(pool, fmt.Sprintf("arp,arp_tpa=10.1.1.%d actions=IN_PORT", i))
	}
	for name, c := range map[string]struct {
		change func(*history.HostState)
		reason string
	}{
		"nothing":                           {flows(), ""},
		"a flow for its address":            {flows("arp,arp_tpa=10.1.1.9 actions=IN_PORT"), "w9 has gone"},
		"one to the node that it was on":    {flows("dl_dst=02:77:00:00:00:09 actions=set_field:198.18.0.2->tun_dst,output:1"), "w9 has gone"},
		"one that loads it as a number":     {flows("reg1=0x5 actions=load:0x27700000009->NXM_OF_ETH_DST[]"), "w9 has gone"},
		"one from its port":                 {flows("in_port=9 actions=NORMAL"), "tap9 has gone"},
		"one that ages out":                 {flows("hard_timeout=300,dl_dst=02:77:00:00:00:09 actions=output:1"), ""},
		"one for a longer address":          {flows("ip,nw_src=10.1.1.90 actions=drop"), ""},
		"one for a workload that is there":  {flows("ip,nw_src=10.1.1.2,nw_dst=10.1.1.9 actions=drop"), ""},
		"one for each of a whole range":     {flows(pool...), ""},
		"one of a range that lacks another": {flows("ip,nw_src=10.1.1.9 actions=NORMAL", "ip,nw_src=10.1.1.10/31 actions=NORMAL"), ""},
		"one beside another rule's range":   {flows("ip,nw_src=10.1.1.9 actions=NORMAL", "ip,nw_src=10.1.1.10/31 actions=drop"), "w9 has gone"},
		"one for it, from a cut range":      {flows("ip,nw_src=10.7.7.1,nw_dst=10.1.1.9 actions=NORMAL", "ip,nw_src=10.7.7.2/31,nw_dst=10.1.1.9 actions=NORMAL"), "nw_src=10.7.7.1,"},
		"one far from a range":              {flows("ip,nw_src=10.1.1.9 actions=NORMAL", "ip,nw_src=10.1.1.12/31 actions=NORMAL"), "w9 has gone"},
		"a port without its device":         {port(history.Port{Name: "tap9", Number: -1}), "whose device has gone"},
		"a port that never had one":         {port(history.Port{Name: "spare", Number: -1}), ""},
		"a tunnel":                          {port(history.Port{Name: "t", Type: "vxlan", Options: map[string]string{"remote_ip": "198.18.0.9"}}), "node-9 has gone"},
		"a route":                           {func(h *history.HostState) { h.Routes = []history.Route{{To: "10.1.9.0/24", Via: "198.18.0.9"}} }, "the route"},
		"a permanent neighbour":             {neighbour(true), "neighbour entry"},
		"a learned one":                     {neighbour(false), ""},
		"a forwarding entry": {func(h *history.HostState) {
			h.Entries = []history.Entry{{Kind: "forwarding entry", Text: "dst 198.18.0.9"}}
		}, "node-9"},
	} {
		t.Run(name, func(t *testing.T) {
			want := map[bool]reports.Verdict{true: reports.Pass, false: reports.Fail}[c.reason == ""]
			expect(t, judgeMatch(func(check *history.Check, s *history.Snapshot) {
				check.Stateless, s.Rows = true, nil
				c.change(&s.Hosts[0])
			}), want, c.reason)
			expect(t, judgeMatch(func(check *history.Check, s *history.Snapshot) {
				check.Excused = []string{"node-1"}
				c.change(&s.Hosts[0])
			}), reports.Pass, "")
		})
	}
}

func TestAnUnreadSwitchShowsNothingOfWhatIsStale(t *testing.T) {
	expect(t, judgeMatch(func(c *history.Check, s *history.Snapshot) { c.Stateless, s.Hosts[1].Unread = true, "down" }), reports.Error, "down")
}

// spellings are the ways in which node-2 can send node-1's subnet to a host IP.
var spellings = []func(h *history.HostState, ip string){
	func(h *history.HostState, ip string) {
		h.Bridges[0].Flows = []string{"ip,nw_dst=10.1.1.0/24 actions=set_field:" + ip + "->tun_dst,output:1"}
	},
	func(h *history.HostState, ip string) {
		h.Bridges[0] = history.Bridge{
			Flows: []string{"ip,nw_dst=10.1.1.0/24 actions=output:7"},
			Ports: []history.Port{{Name: "t", Number: 7, Type: "vxlan", Options: map[string]string{"remote_ip": ip}}},
		}
	},
	func(h *history.HostState, ip string) {
		h.Bridges[0].Flows = []string{"ip,nw_dst=10.1.1.0/24 actions=group:4"}
		h.Bridges[0].Groups = []string{"group_id=4,type=indirect,bucket=actions=set_field:" + ip + "->tun_dst,output:1"}
	},
	func(h *history.HostState, ip string) {
		h.Bridges[0].Flows = []string{"ip,nw_dst=10.1.1.0/24 actions=set_field:0x1->reg2,goto_table:1", "table=1,reg2=0x1 actions=set_field:" + ip + "->tun_dst,output:1"}
	},
	func(h *history.HostState, ip string) {
		h.Bridges[0].Flows = []string{"ip,nw_dst=10.1.1.2 actions=set_field:" + ip + "->tun_dst,output:1"}
	},
	func(h *history.HostState, ip string) {
		h.Bridges, h.Routes = nil, []history.Route{{To: "10.1.1.0/24", Via: ip}}
	},
	func(h *history.HostState, ip string) {
		h.Bridges, h.Routes = nil, []history.Route{{To: "10.1.1.0/24", Via: "10.1.1.0", Link: "vx"}}
		h.Entries = []history.Entry{{Kind: "forwarding entry", Text: "02:00:00:00:00:01 dst " + ip}}
	},
	func(h *history.HostState, ip string) {
		h.Bridges, h.Routes = nil, []history.Route{{To: "10.1.1.0/24", Link: "gre1"}}
		h.Links = append(h.Links, history.Link{Name: "gre1", Remote: ip})
	},
}

func TestMatchGoesByWherePacketsGoInEverySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spell := spellings[rapid.IntRange(0, len(spellings)-1).Draw(t, "spelling")]
		// The third is a hub, which may know the way on.
		ip, onward := rapid.SampledFrom([]string{"198.18.0.1", "198.18.0.7", "198.18.0.3"}).Draw(t, "ip"), rapid.Bool().Draw(t, "onward")
		f := judgeMatch(func(_ *history.Check, s *history.Snapshot) {
			hub := history.HostState{ID: "hub-1", Name: "hub", Stack: history.Stack{Links: []history.Link{link("eth0", "198.18.0.3/16")}}}
			if onward {
				hub.Routes = []history.Route{{To: "10.1.1.0/24", Via: "198.18.0.1"}}
			}
			spell(&s.Hosts[1], ip)
			s.Hosts = append(slices.Clip(s.Hosts), hub)
		})
		if right := ip == "198.18.0.1" || ip == "198.18.0.3" && onward; right != (f.Verdict == reports.Pass) {
			t.Fatalf("got %s: %s", f.Verdict, f.Reason)
		}
	})
}

func TestOnlyWhatKeepsGrowingLeaks(t *testing.T) {
	for name, c := range map[string]struct {
		ports, workloads []int
		verdict          reports.Verdict
		reason           string
	}{
		"level":                   {[]int{2, 2, 2}, nil, reports.Pass, ""},
		"a cache that has filled": {[]int{2, 3, 3, 3}, nil, reports.Pass, ""},
		"up and down":             {[]int{2, 3, 2, 3}, nil, reports.Pass, ""},
		"one in each round":       {[]int{2, 3, 4}, nil, reports.Fail, "node-1 has more with each round, [2 3 4], such as the port p2"},
		"one in every other":      {[]int{2, 3, 3, 4}, nil, reports.Fail, "[2 3 3 4]"},
		"more work":               {[]int{2, 3, 4}, []int{1, 2, 3}, reports.Error, "cannot compare"},
	} {
		t.Run(name, func(t *testing.T) {
			var h history.History
			var f Finding
			for round, ports := range c.ports {
				s := rightState()
				s.At += time.Duration(round) * time.Minute
				for i := range ports {
					s.Hosts[0].Bridges[0].Ports = append(s.Hosts[0].Bridges[0].Ports, history.Port{Name: fmt.Sprint("p", i)})
				}
				s.Hosts[0].Bridges[0].Flows = slices.Repeat([]string{"idle_timeout=9,ip actions=drop"}, round)
				if c.workloads != nil {
					s.Workloads = slices.Repeat(s.Workloads, c.workloads[round])
				}
				f = endRound(&h, s)
			}
			expect(t, f, c.verdict, c.reason)
		})
	}
}

func TestOpenFilesLeakOnlyIfEveryOneOfFourRoundsHasMore(t *testing.T) {
	for name, c := range map[string]struct {
		files   []int
		verdict reports.Verdict
		reason  string
	}{
		"too few rounds to tell": {[]int{5, 6, 7}, reports.Pass, ""},
		"a pool that has filled": {[]int{5, 6, 7, 7}, reports.Pass, ""},
		"a pool with pauses":     {[]int{5, 6, 6, 7, 8}, reports.Pass, ""},
		"more in each round":     {[]int{5, 6, 8, 9}, reports.Fail, "[5 6 8 9], such as the agent's open file socket:[5]"},
	} {
		t.Run(name, func(t *testing.T) {
			var h history.History
			var f Finding
			for round, files := range c.files {
				s := rightState()
				s.At += time.Duration(round) * time.Minute
				for i := range files {
					s.Hosts[0].Held = append(s.Hosts[0].Held, history.Entry{Kind: "agent's open file", Text: fmt.Sprintf("socket:[%d]", i)})
				}
				f = endRound(&h, s)
			}
			expect(t, f, c.verdict, c.reason)
		})
	}
}

func endRound(h *history.History, s history.Snapshot) Finding {
	check := history.Check{Step: len(h.Checks), Invariant: history.NoLeak, Clock: s.At - 2*bound, End: s.At, Bound: bound}
	h.Snapshots, h.Checks = append(h.Snapshots, s), append(h.Checks, check)
	return Check(h, check)
}

func TestATunnelToAnAddressThatANodeHasLeftIsStale(t *testing.T) {
	f := judgeMatch(func(c *history.Check, s *history.Snapshot) {
		c.Gone = []history.Departed{{Node: "node-2", Addresses: []string{"198.18.0.9"}, Moved: true}}
		s.Hosts[0].Links = append(s.Hosts[0].Links, history.Link{Name: "gre9", Remote: "198.18.0.9"})
	})
	expect(t, f, reports.Fail, "the old address of node-2 has gone, and node-1 still has the link gre9")
}
