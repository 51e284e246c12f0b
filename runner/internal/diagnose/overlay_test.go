package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
	"github.com/reconverge/reconverge/runner/internal/diagnose/trace"
)

// overlay is a sample with three nodes and no OVS. Node n has the workload wn. The path from w2 to w1 is down.
type overlay struct {
	*sample
	kind history.Kind
}

// design sets up one node and its workload.
type design func(n int, host *history.HostState, workload *history.Stack)

var nodes = []int{1, 2, 3}

func newOverlay(build design) *overlay {
	o := &overlay{newSample(1), history.UDP}
	o.Hosts, o.Endpoints = nil, nil
	before := &o.Snapshots[0]
	before.Hosts = nil
	for _, n := range nodes {
		id, name := fmt.Sprint("node-", n), fmt.Sprint("w", n)
		host := history.HostState{ID: id, Name: id, Stack: emptyStack()}
		uplink := link("eth0", "veth", macOf("uplink", n), underlayOf(n)+"/16")
		uplink.Network, uplink.MTU = "underlay", 1500
		add(&host.Stack, uplink, "198.18.0.0/16")
		workload := history.WorkloadState{Name: name, Node: id}
		build(n, &host, &workload.Stack)
		own := workload.Links[0]
		o.Hosts = append(o.Hosts, history.Host{ID: id, Underlay: underlayOf(n)})
		o.Endpoints = append(o.Endpoints, history.Endpoint{Name: name, Node: id, Address: own.Addresses[0][:len(own.Addresses[0])-3], MAC: own.MAC, MTU: own.MTU})
		before.Hosts, before.Workloads = append(before.Hosts, host), append(before.Workloads, workload)
	}
	stored, _ := json.Marshal(before)
	o.Snapshots[1] = history.Snapshot{}
	_ = json.Unmarshal(stored, &o.Snapshots[1])
	o.Snapshots[1].At, o.Snapshots[1].Step = endAt, 2
	return o
}

func underlayOf(n int) string { return fmt.Sprint("198.18.0.", n) }

func macOf(role string, n int) string {
	return fmt.Sprintf("02:00:00:00:%02x:%02x", slices.Index([]string{"uplink", "workload", "bridge", "tunnel", "port"}, role), n)
}

func emptyStack() history.Stack {
	return history.Stack{Tables: &history.Tables{Settings: map[string]int{kernel.IPForward: 1, kernel.OfLink("cni0", kernel.Forwards): 1}}}
}

func link(name, kind, mac string, addresses ...string) history.Link {
	return history.Link{Name: name, Type: kind, MAC: mac, Addresses: addresses, Up: true, MTU: 1450}
}

// add gives a stack a link, and routes by it.
func add(stack *history.Stack, l history.Link, subnets ...string) {
	if l.Index == 0 {
		l.Index = len(stack.Links) + 1
	}
	stack.Links = append(stack.Links, l)
	for _, subnet := range subnets {
		stack.Routes = append(stack.Routes, history.Route{To: subnet, Link: l.Name})
	}
}

// plug joins a workload to a bridge, or to none, by a veth.
func plug(n int, workload, stack *history.Stack, bridge, address, subnet string) {
	inside, port := link("eth0", "veth", macOf("workload", n), address), link("veth0", "veth", macOf("port", n))
	inside.Index, inside.Peer, inside.Away = 20, 21, true
	port.Index, port.Peer, port.Away, port.Master = 21, 20, true, bridge
	add(workload, inside, subnet)
	add(stack, port)
}

func tunnel(name string, n int, settings history.VXLAN, addresses ...string) history.Link {
	l := link(name, "vxlan", macOf("tunnel", n), addresses...)
	l.VXLAN, settings.Port = &settings, 4789
	return l
}

func peers(n int) []int {
	return slices.DeleteFunc(slices.Clone(nodes), func(m int) bool { return m == n })
}

func subnetOf(n int) string { return fmt.Sprintf("10.244.%d.0/24", n) }

// behindGateway gives a node a subnet, on a bridge that is its workload's gateway.
func behindGateway(n int, host *history.HostState, workload *history.Stack) {
	gateway := fmt.Sprintf("10.244.%d.1", n)
	add(&host.Stack, link("cni0", "bridge", macOf("bridge", n), gateway+"/24"), subnetOf(n))
	plug(n, workload, &host.Stack, "cni0", fmt.Sprintf("10.244.%d.2/24", n), subnetOf(n))
	workload.Routes = append(workload.Routes, history.Route{To: "0.0.0.0/0", Via: gateway, Link: "eth0"})
}

// untunnelled routes each subnet over the underlay.
func untunnelled(n int, host *history.HostState, workload *history.Stack) {
	behindGateway(n, host, workload)
	for _, m := range peers(n) {
		host.Routes = append(host.Routes, history.Route{To: subnetOf(m), Via: underlayOf(m), Link: "eth0"})
	}
}

// proxied has no bridge: a node answers ARP for all, and has a route to its workload.
func proxied(n int, host *history.HostState, workload *history.Stack) {
	plug(n, workload, &host.Stack, "", fmt.Sprintf("10.244.%d.2/16", n), "10.244.0.0/16")
	host.Tables.Settings[kernel.OfLink("veth0", kernel.ProxyARP)] = 1
	host.Routes = append(host.Routes, history.Route{To: fmt.Sprintf("10.244.%d.2/32", n), Link: "veth0"})
	for _, m := range peers(n) {
		host.Routes = append(host.Routes, history.Route{To: subnetOf(m), Via: underlayOf(m), Link: "eth0"})
	}
}

// routed is flannel's design: a route, a neighbour entry and a forwarding entry for each peer.
func routed(n int, host *history.HostState, workload *history.Stack) {
	behindGateway(n, host, workload)
	add(&host.Stack, tunnel("vtep0", n, history.VXLAN{VNI: 1, Local: underlayOf(n)}, fmt.Sprintf("10.244.%d.0/32", n)))
	for _, m := range peers(n) {
		via := fmt.Sprintf("10.244.%d.0", m)
		host.Routes = append(host.Routes, history.Route{To: subnetOf(m), Via: via, Link: "vtep0"})
		host.Neighbours = append(host.Neighbours, history.Neighbour{Address: via, MAC: macOf("tunnel", m), Link: "vtep0", Permanent: true})
		host.Tables.Forwarding = append(host.Tables.Forwarding, history.Forwarding{MAC: macOf("tunnel", m), Link: "vtep0", Remote: underlayOf(m)})
	}
}

// bridged is EVPN's design: one segment, with an entry for each remote workload and one that floods to each peer.
func bridged(n int, host *history.HostState, workload *history.Stack) {
	add(&host.Stack, link("br1", "bridge", macOf("bridge", n)))
	plug(n, workload, &host.Stack, "br1", fmt.Sprintf("10.5.0.%d/16", n), "10.5.0.0/16")
	vni := tunnel("vni1", n, history.VXLAN{VNI: 1, Local: underlayOf(n)})
	vni.Master = "br1"
	add(&host.Stack, vni)
	for _, m := range peers(n) {
		host.Tables.Forwarding = append(host.Tables.Forwarding, history.Forwarding{MAC: macOf("workload", m), Link: "vni1"},
			history.Forwarding{MAC: macOf("workload", m), Link: "vni1", Remote: underlayOf(m)}, history.Forwarding{MAC: kernel.FloodMAC, Link: "vni1", Remote: underlayOf(m)})
	}
}

// enclosed is swarm's design: each segment has a namespace, whose VXLAN device answers ARP and floods nothing.
func enclosed(n int, host *history.HostState, workload *history.Stack) {
	for vni, name := range []string{"tenant", "ingress"} {
		inner := history.Namespace{Name: name, Stack: emptyStack()}
		device := tunnel("vxlan0", n, history.VXLAN{VNI: 4096 + vni, Proxy: true})
		device.Master, device.Away, device.MAC = "br0", true, macOf("tunnel", 10*vni+n)
		add(&inner.Stack, link("br0", "bridge", macOf("bridge", 10*vni+n), fmt.Sprintf("10.%d.0.254/16", vni)))
		add(&inner.Stack, device)
		host.Namespaces = append(host.Namespaces, inner)
	}
	tenant := &host.Namespaces[0].Stack
	plug(n, workload, tenant, "br0", fmt.Sprintf("10.0.0.%d/16", n), "10.0.0.0/16")
	for _, m := range peers(n) {
		tenant.Neighbours = append(tenant.Neighbours, history.Neighbour{Address: fmt.Sprint("10.0.0.", m), MAC: macOf("workload", m), Link: "vxlan0", Permanent: true})
		tenant.Tables.Forwarding = append(tenant.Tables.Forwarding, history.Forwarding{MAC: macOf("workload", m), Link: "vxlan0", Remote: underlayOf(m)})
	}
}

// on is a node's last state, and in that of its tenant's namespace.
func (o *overlay) on(n int) *history.Stack { return &o.Snapshots[1].Hosts[n-1].Stack }
func (o *overlay) in(n int) *history.Stack { return &o.Snapshots[1].Hosts[n-1].Namespaces[0].Stack }

// always changes a node in both snapshots.
func (o *overlay) always(n int, change func(*history.Stack)) {
	for i := range o.Snapshots {
		change(&o.Snapshots[i].Hosts[n-1].Stack)
	}
}

// late makes the path one that the baseline did not have.
func (o *overlay) late() { o.Paths[0].Opened = faultAt }

func deleteLink(stack *history.Stack, name string) {
	stack.Links = slices.DeleteFunc(stack.Links, func(l history.Link) bool { return l.Name == name })
	deleteRoutes(stack, name)
}

func deleteRoutes(stack *history.Stack, link string) {
	stack.Routes = slices.DeleteFunc(stack.Routes, func(r history.Route) bool { return r.Link == link })
}

// withdraw deletes the forwarding entries that lead to a node.
func withdraw(stack *history.Stack, n int) {
	stack.Tables.Forwarding = slices.DeleteFunc(stack.Tables.Forwarding, func(e history.Forwarding) bool { return e.Remote == underlayOf(n) })
}

// chain gives a stack one of the family ip, or of netdev if the hook is that family's.
func chain(stack *history.Stack, hook string, rules ...history.FirewallRule) *history.Chain {
	c := history.Chain{Family: "ip", Table: "t", Name: hook, Hook: hook, Rules: rules}
	if hook == "ingress" {
		c.Family = "netdev"
	}
	stack.Tables.Chains = append(stack.Tables.Chains, c)
	return &stack.Tables.Chains[len(stack.Tables.Chains)-1]
}

// rule has one condition.
func rule(field, value string, action history.Action) history.FirewallRule {
	return history.FirewallRule{Conditions: []history.Condition{{Field: field, Value: value}}, Action: action}
}

// diagnose examines the lab as a run would, with the last snapshot in the place of its kernels.
func (o *overlay) diagnose() string {
	after := &o.Snapshots[1]
	tracer := trace.Tracer{Lab: trace.Recorded{State: after}, Endpoints: o.Endpoints, State: after}
	probe := trace.Probe{From: 1, To: 0, Kind: o.kind, Port: 7471}
	traces := tracer.Follow(probe)
	if o.Paths[0].Opened < o.Snapshots[0].At {
		traces[len(traces)-1].Formerly = tracer.Formerly(&o.Snapshots[0], probe)
	}
	o.Examination.Traces = traces
	return o.causes()
}
