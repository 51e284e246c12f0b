package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// route is a path of an offer, before or after it is opened.
type route struct {
	path
	probe.Route
}

// key is the same for two routes of which either could stand for the other.
func (r route) key() string { return fmt.Sprint(r.from.index, r.to.index, r.kind, r.Route) }

// The kinds on a route.
var (
	byPort    = []history.Kind{history.UDP, history.NewTCP, history.HeldTCP}
	byAddress = []history.Kind{history.UDP, history.ICMP, history.NewTCP, history.HeldTCP, history.FullMTU}
	barred    = []history.Kind{history.Denied, history.DeniedTCP}
)

const (
	// externalMTU is that of the lab's links.
	externalMTU = 1500
	// maxClients bounds the workloads that have a path of each offer, and maxSpoofers those that claim another's address.
	maxClients  = 24
	maxSpoofers = 3
)

// scene is all that decides which routes the offers have in one family.
type scene struct {
	// workloads are those that are being probed, the oldest first.
	workloads []*endpoint
	target    string
	outside   *endpoint
	services  map[netip.AddrPort]*endpoint
	wanted    model.Wanted
	// offers reports whether the manifest has a key under offers.
	offers func(key string) bool
}

// routes lists the paths that must be probed.
func (s scene) routes() []route {
	return slices.Concat(s.waysOut(), s.publicAddresses(), s.publishedPorts(), s.balanced(), s.ruled(), s.spoofed(), s.asked())
}

func (s scene) named(name string) *endpoint {
	if at := slices.IndexFunc(s.workloads, func(a *endpoint) bool { return a.Name == name }); at >= 0 {
		return s.workloads[at]
	}
	return nil
}

// clients lists the workloads, the target's first. Of many it keeps the newest on each of the other nodes.
func (s scene) clients() []*endpoint {
	rank, seen := map[*endpoint]int{}, map[string]int{}
	for _, a := range slices.Backward(s.workloads) {
		if seen[a.Node]++; a.Node != s.target || seen[a.Node] > maxClients/2 {
			rank[a] = seen[a.Node]
		}
	}
	all := slices.SortedStableFunc(slices.Values(s.workloads), func(a, b *endpoint) int { return cmp.Compare(rank[a], rank[b]) })
	return all[:min(len(all), maxClients)]
}

func withKinds(from, to *endpoint, r probe.Route, kinds []history.Kind) (routes []route) {
	for _, kind := range kinds {
		routes = append(routes, route{path{from: from, to: to, kind: kind, offer: r.Offer}, r})
	}
	return routes
}

func (a *endpoint) address() netip.Addr { return netip.MustParseAddr(a.Address) }

func (a *endpoint) at(port uint16) netip.AddrPort { return netip.AddrPortFrom(a.address(), port) }

func only(address netip.Addr) []netip.Prefix {
	return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
}

func (s scene) waysOut() (routes []route) {
	if !s.offers("way-out") {
		return nil
	}
	transfers := map[string]bool{}
	for _, a := range s.clients() {
		r := probe.Route{Offer: history.WayOut, To: s.outside.at(probe.Port), Receivers: []int{s.outside.index}, Sources: []netip.Prefix{a.source}}
		for _, public := range s.wanted.Public {
			if public.Holder == a.Name && !public.Released {
				r.Sources = append(r.Sources, only(public.Address)...)
			}
		}
		routes = append(routes, s.sized(a, s.outside, r)...)
		if !transfers[a.Node] {
			transfers[a.Node], routes = true, append(routes, withKinds(a, s.outside, r, []history.Kind{history.Bulk})...)
		}
	}
	return routes
}

// sized gives a route every kind. Its full-mtu datagrams are as large as the way out takes.
func (s scene) sized(from, to *endpoint, r probe.Route) []route {
	routes := withKinds(from, to, r, byAddress)
	routes[slices.Index(byAddress, history.FullMTU)].Largest = cmp.Or(s.wanted.MTU, externalMTU)
	return routes
}

func (s scene) publicAddresses() (routes []route) {
	for _, public := range s.wanted.Public {
		holder, r := s.named(public.Holder), probe.Route{Offer: history.Public, To: netip.AddrPortFrom(public.Address, probe.Port)}
		switch {
		case holder == nil:
		case public.Released:
			routes = append(routes, withKinds(s.outside, holder, r, barred)...)
		default:
			r.Receivers, r.Sources = []int{holder.index}, only(s.outside.address())
			routes = append(routes, s.sized(s.outside, holder, r)...)
		}
	}
	return routes
}

func (s scene) publishedPorts() (routes []route) {
	if !s.offers("published-ports") {
		return nil
	}
	for _, a := range s.clients() {
		routes = append(routes, withKinds(s.outside, a, probe.Route{Offer: history.Published, To: a.published, Receivers: []int{a.index}}, byPort)...)
	}
	return routes
}

func (s scene) balanced() (routes []route) {
	for _, service := range s.wanted.Services {
		r, kinds, nodes := probe.Route{Offer: history.Service, To: service.Address}, barred, ""
		for _, name := range service.Backends {
			if backend := s.named(name); backend != nil && !service.Removed {
				r.Receivers, kinds, nodes = append(r.Receivers, backend.index), byPort, nodes+" "+backend.Node
			}
		}
		if len(r.Receivers) == 0 && !service.Removed {
			continue
		}
		for _, a := range s.clients() {
			if a.Tenant != service.Tenant || slices.Contains(service.Backends, a.Name) {
				continue
			}
			for _, client := range withKinds(a, s.services[service.Address], r, kinds) {
				client.backends = nodes
				routes = append(routes, client)
			}
		}
	}
	return routes
}

func (s scene) ruled() (routes []route) {
	for _, rule := range s.wanted.Rules {
		from, to := s.named(rule.From), s.named(rule.To)
		if from == nil || to == nil {
			continue
		}
		allowed, denied := []history.Kind{history.UDP}, []history.Kind{history.Denied}
		if rule.Protocol == "tcp" {
			allowed, denied = []history.Kind{history.NewTCP}, []history.Kind{history.DeniedTCP}
		}
		open := func(from, to *endpoint) []route {
			return withKinds(from, to, probe.Route{Offer: history.Policy, To: to.at(rule.Port), Receivers: []int{to.index}}, allowed)
		}
		if rule.Allowed {
			routes = append(routes, open(from, to)...)
			continue
		}
		routes = append(routes, withKinds(from, to, probe.Route{Offer: history.Policy, To: to.at(rule.Port)}, denied)...)
		// The twin shows that such probes arrive where no rule is in their way, and that the rule is no wider than asked.
		if back := (model.Rule{From: rule.To, To: rule.From, Protocol: rule.Protocol, Port: rule.Port}); !slices.Contains(s.wanted.Rules, back) {
			routes = append(routes, open(to, from)...)
		}
	}
	return routes
}

// spoofed has one workload on each of a few nodes claim a second one's address, towards a third. That is on
// its own node if it can be, where the least is in the way.
func (s scene) spoofed() (routes []route) {
	if !s.offers("anti-spoofing") {
		return nil
	}
	nodes := map[string]bool{}
	for _, a := range s.clients() {
		others := slices.DeleteFunc(slices.Clone(s.workloads), func(b *endpoint) bool { return b == a || b.Tenant != a.Tenant })
		if len(others) < 2 || nodes[a.Node] || len(nodes) == maxSpoofers {
			continue
		}
		near := max(0, slices.IndexFunc(others, func(b *endpoint) bool { return b.Node == a.Node }))
		to, victim := others[near], others[(near+1)%len(others)]
		r := probe.Route{Offer: history.Spoofing, To: to.at(probe.Port), As: victim.address()}
		nodes[a.Node], routes = true, append(routes, withKinds(a, to, r, []history.Kind{history.Denied})...)
	}
	return routes
}

// asked has each workload renew its lease, and look up the name of the next one of its tenant.
func (s scene) asked() (routes []route) {
	const dhcpPort, dnsPort = 67, 53
	for _, a := range s.clients() {
		if s.offers("dhcp") {
			r := probe.Route{Offer: history.DHCP, To: netip.AddrPortFrom(a.servers.DHCP, dhcpPort)}
			routes = append(routes, withKinds(a, a, r, []history.Kind{history.Renewal})...)
		}
		if s.offers("dns") {
			at := slices.Index(s.workloads, a) + 1
			ring := slices.Concat(s.workloads[at:], s.workloads[:at])
			next := ring[slices.IndexFunc(ring, func(b *endpoint) bool { return b.Tenant == a.Tenant })]
			r := probe.Route{Offer: history.DNS, To: netip.AddrPortFrom(a.servers.DNS, dnsPort), Name: next.servers.Name}
			routes = append(routes, withKinds(a, next, r, []history.Kind{history.Query})...)
		}
	}
	return routes
}
