package judge

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func link(name, address string) history.Link {
	return history.Link{Name: name, Addresses: []string{address}}
}

// rightState is two nodes that agree with their leases. They print their flows in OVS's two ways.
func rightState() history.Snapshot {
	return history.Snapshot{
		At: clock + bound + time.Second,
		Rows: []history.Row{
			{Kind: "subnet", Key: "10.1.1.0/24", Owner: "a", Value: "198.18.0.1"},
			{Kind: "subnet", Key: "10.1.2.0/24", Owner: "b", Value: "198.18.0.2"},
			{Kind: "host-ip", Key: "198.18.0.1", Owner: "a"},
			{Kind: "gateway", Key: "lbr0", Owner: "a", Value: "10.1.1.1/24"},
			{Kind: "gateway", Key: "tun0", Owner: "a", Value: "10.1.1.1/24"},
			{Kind: "address", Key: "10.1.1.2", Owner: "w1"},
		},
		Hosts: []history.HostState{{
			ID: "node-1", Name: "a", Stack: history.Stack{Links: []history.Link{link("lbr0", "10.1.1.1/24"), link("tun0", "10.1.1.1/24")}},
			Bridges: []history.Bridge{{Flows: []string{"ip,nw_dst=10.1.2.0/24 actions=set_field:198.18.0.2->tun_dst,output:1"}}},
		}, {
			ID: "node-2", Name: "b",
			Bridges: []history.Bridge{{Flows: []string{"ip,nw_dst=10.1.1.0/24 actions=load:0xc6120001->NXM_NX_TUN_IPV4_DST[],output:1"}}},
		}},
		Workloads: []history.WorkloadState{{Name: "w1", Node: "node-1", Tenant: 1, Stack: history.Stack{Links: []history.Link{link("eth0", "10.1.1.2/24")}}}},
	}
}

func TestState(t *testing.T) {
	row := func(kind, key, owner string) func(*history.Snapshot) {
		return func(s *history.Snapshot) { s.Rows = append(s.Rows, history.Row{Kind: kind, Key: key, Owner: owner}) }
	}
	twin := func(tenant int) func(*history.Snapshot) {
		return func(s *history.Snapshot) {
			s.Workloads = append(s.Workloads, history.WorkloadState{Name: "w2", Node: "node-1", Tenant: tenant, Stack: s.Workloads[0].Stack})
		}
	}
	further := func(node string) func(*history.Snapshot) {
		return func(s *history.Snapshot) {
			wayOut := link("eth1", "172.18.0.3/16")
			s.Workloads[0].Links = append(s.Workloads[0].Links, wayOut)
			s.Workloads = append(s.Workloads, history.WorkloadState{Name: "w2", Node: node, Tenant: 1, Stack: history.Stack{Links: []history.Link{wayOut}}})
		}
	}
	elsewhere := func(s *history.Snapshot) { twin(1)(s); s.Workloads[1].Node = "node-2" }
	for name, c := range map[string]struct {
		invariant history.Invariant
		change    func(*history.Snapshot)
		verdict   reports.Verdict
		reason    string
	}{
		"unique":                     {history.Unique, func(*history.Snapshot) {}, reports.Pass, ""},
		"a host IP twice":            {history.Unique, row("host-ip", "198.18.0.1", "c"), reports.Fail, "both a and c"},
		"overlapping subnets":        {history.Unique, row("subnet", "10.1.0.0/22", "c"), reports.Fail, "overlaps"},
		"an address twice":           {history.Unique, twin(1), reports.Fail, "w1 and w2"},
		"an address in two tenants":  {history.Unique, twin(2), reports.Pass, ""},
		"an address on two nodes":    {history.Unique, elsewhere, reports.Fail, "w1 and w2"},
		"a further link's twice":     {history.Unique, further("node-1"), reports.Fail, "172.18.0.3"},
		"a further link's per node":  {history.Unique, further("node-2"), reports.Pass, ""},
		"a misspelt kind":            {history.Unique, row("subnett", "10.1.9.0/24", "c"), reports.Error, "no kind of row"},
		"a malformed row":            {history.Match, row("subnet", "10.1.9", "c"), reports.Error, "10.1.9"},
		"matching":                   {history.Match, func(*history.Snapshot) {}, reports.Pass, ""},
		"a stale lease":              {history.Match, row("subnet", "10.1.9.0/24", "c"), reports.Fail, "no node"},
		"a stale address":            {history.Match, row("address", "10.1.1.9", "w9"), reports.Fail, "still recorded"},
		"a peer that did not follow": {history.Match, func(s *history.Snapshot) { s.Hosts[1].Bridges = nil }, reports.Fail, "node-2 does not send"},
		"no rows":                    {history.Match, func(s *history.Snapshot) { s.Rows = nil }, reports.Error, "no rows"},
		"an unreadable switch":       {history.Match, func(s *history.Snapshot) { s.Hosts[1].Unread = "down" }, reports.Error, "down"},
		"a bridge on the old subnet": {history.Match, func(s *history.Snapshot) { s.Hosts[0].Links[0] = link("lbr0", "10.1.9.1/24") },
			reports.Fail, "lbr0 on node-1 has 10.1.9.1/24, but tun0 and the lease have 10.1.1.1/24"},
	} {
		t.Run(name, func(t *testing.T) {
			w, s := newWorld(), rightState()
			c.change(&s)
			w.Snapshots, w.check.Invariant = []history.Snapshot{s}, c.invariant
			expect(t, w.watch(), c.verdict, c.reason)
		})
	}
}

func TestOverlapsAreFoundAsByComparingAllPairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s history.Snapshot
		var subnets []netip.Prefix
		overlap := false
		for i := range rapid.IntRange(0, 6).Draw(t, "leases") {
			subnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 1, rapid.Byte().Draw(t, "octet"), 0}), rapid.IntRange(19, 24).Draw(t, "bits"))
			for _, other := range subnets {
				overlap = overlap || other.Overlaps(subnet)
			}
			subnets = append(subnets, subnet)
			s.Rows = append(s.Rows, history.Row{Kind: SubnetRow, Key: subnet.String(), Owner: fmt.Sprint("node", i)})
		}
		if found := unique(&s); (len(found) > 0) != overlap {
			t.Fatalf("%v gave %q", subnets, found)
		}
	})
}
