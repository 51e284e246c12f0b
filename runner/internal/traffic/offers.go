package traffic

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// Outside is the name of the endpoint beyond the external network.
const Outside = "outside"

// Offers keeps the offers' paths in step with the workloads, and with what the scenario wants. It shares the traffic's lock.
type Offers struct {
	traffic  *Traffic
	wanted   model.Wanted
	portless []history.Kind
	outside  map[history.Family]*endpoint
	services map[netip.AddrPort]*endpoint
	// open holds the routes that are being probed, the oldest first.
	open []route
	// knocking holds the paths to services that came with a change of workloads, until a check has seen them work.
	// Only a step of the service itself races its flush with flows that are under way.
	knocking []int
}

func newOffers(t *Traffic) *Offers {
	impl := t.config.Impl
	for _, key := range []string{"way-out", "public-addresses", "published-ports", "services", "policy", "anti-spoofing"} {
		if impl.Offers("ipv6") && impl.Offers(key) && !impl.OffersInIPv6(key) {
			t.record.Add(history.Event{Uncovered: "the offer " + key + " in IPv6, because offers.ipv6 does not name it"})
		}
	}
	o := &Offers{traffic: t, portless: portless(t.config), outside: map[history.Family]*endpoint{}, services: map[netip.AddrPort]*endpoint{}}
	for _, kind := range o.portless {
		t.record.Add(history.Event{Uncovered: "converge of " + string(kind) + " from the source of a rule to its receiver, because the policy allows by port and sees none there"})
	}
	return o
}

// Want has the paths of what a scenario asks for probed from now on, in place of those that it asked for before.
func (o *Offers) Want(wanted model.Wanted) error {
	t := o.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	o.wanted = wanted
	for _, service := range slices.Concat(wanted.Services, o.wantedInIPv6().Services) {
		if o.services[service.Address] == nil {
			virtual := &endpoint{index: t.prober.AddVirtual(), Endpoint: history.Endpoint{
				Name: service.Name, Service: true, Address: service.Address.Addr().String(), Tenant: service.Tenant,
			}}
			o.services[service.Address] = virtual
			t.record.Add(history.Event{Endpoint: &virtual.Endpoint})
		}
	}
	defer t.refocus()
	return o.update()
}

// offered tells, by its key in the manifest, whether an offer holds in a family.
func (o *Offers) offered(family history.Family) func(key string) bool {
	if family == history.IPv6 {
		return o.traffic.config.Impl.OffersInIPv6
	}
	return o.traffic.config.Impl.Offers
}

// addOutside gives the outside its endpoint in each family.
func (o *Offers) addOutside() error {
	t := o.traffic
	for i, address := range t.config.Outside.Addresses {
		end := &endpoint{Endpoint: history.Endpoint{Name: Outside, Node: Outside, Outside: true, Address: address.String()}}
		var err error
		end.index, err = t.prober.AddEndpoint(probe.Endpoint{Stack: t.config.Outside, Address: only(address)[0]})
		if err == nil && o.offered(end.Family())("way-out.source") {
			err = t.prober.GuardOutside(end.index, []netip.Prefix{topology.ExternalPrefix(), topology.ExternalPrefix6()}[i])
		}
		if err != nil {
			return err
		}
		o.outside[end.Family()] = end
		t.record.Add(history.Event{Endpoint: &end.Endpoint})
	}
	return nil
}

// admit learns what the offers are to fresh workloads, and readies the outside for them.
func (o *Offers) admit(fresh []*endpoint) (err error) {
	t, outside := o.traffic, o.traffic.config.Outside
	for _, a := range fresh {
		if a.workload == nil {
			continue
		}
		if a.servers, err = t.config.Servers(a.workload); err != nil {
			return err
		}
	}
	if outside == nil {
		return nil
	}
	if len(o.outside) == 0 {
		if err := o.addOutside(); err != nil {
			return err
		}
	}
	for _, a := range fresh {
		if a.workload == nil {
			continue
		}
		node := a.host.ExternalIP
		if a.host.External && a.Family() == history.IPv6 {
			node = topology.Within(topology.ExternalPrefix6(), node)
		}
		if a.published = netip.AddrPortFrom(node, a.workload.PublishedPort); !o.offered(a.Family())("way-out") {
			continue
		}
		way, err := t.config.WayOut(a.workload, a.address())
		if a.source = way.Source; err == nil && way.Via.IsValid() {
			err = outside.RouteBack(a.address(), way.Via)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// due lists the routes that must be probed, in both families.
func (o *Offers) due() []route {
	t := o.traffic
	in := func(family history.Family, wanted model.Wanted) []route {
		return scene{
			workloads: slices.DeleteFunc(t.workloads(), func(a *endpoint) bool { return a.Family() != family }),
			target:    t.config.Conditions.Target, outside: o.outside[family], services: o.services, wanted: wanted, offers: o.offered(family),
		}.routes()
	}
	return slices.Concat(in(history.IPv4, o.wanted), in(history.IPv6, o.wantedInIPv6()))
}

// wantedInIPv6 is as much of what is wanted as the manifest offers in that family, with its addresses there.
func (o *Offers) wantedInIPv6() model.Wanted {
	impl, six := o.traffic.config.Impl, model.Wanted{MTU: o.wanted.MTU}
	for _, public := range o.wanted.Public {
		for _, public.Address = range impl.PublicAddresses(public.Address)[1:] {
			six.Public = append(six.Public, public)
		}
	}
	for _, service := range o.wanted.Services {
		for _, service.Address = range impl.ServiceAddresses(service.Address)[1:] {
			six.Services = append(six.Services, service)
		}
	}
	if impl.OffersInIPv6("policy") {
		six.Rules = o.wanted.Rules
	}
	return six
}

// follow is update, after workloads have come or gone.
func (o *Offers) follow() error {
	before := slices.Clone(o.open)
	err := o.update()
	for _, r := range o.open {
		if r.Offer == history.Service && r.kind == history.UDP && !slices.ContainsFunc(before, func(old route) bool { return old.index == r.index }) {
			o.knocking = append(o.knocking, r.index)
		}
	}
	o.traffic.prober.Knock(o.knocking)
	return err
}

// update opens the routes that are missing, and closes those that are wanted no more.
func (o *Offers) update() error {
	t, due := o.traffic, o.due()
	keys, isOpen := map[string]bool{}, map[string]bool{}
	for _, r := range due {
		keys[r.key()] = true
	}
	// A path that takes another's place has flows under way, which the change may strand. As the newest, it is watched.
	existed := func(r route) bool {
		return slices.ContainsFunc(o.open, func(old route) bool { return old.from == r.from && old.To == r.To })
	}
	due = append(slices.DeleteFunc(slices.Clone(due), existed), slices.DeleteFunc(due, func(r route) bool { return !existed(r) })...)
	stale := o.dropPortless()
	o.open = slices.DeleteFunc(o.open, func(r route) bool {
		if isOpen[r.key()] = true; !keys[r.key()] {
			stale = append(stale, r.index)
		}
		return !keys[r.key()]
	})
	// They close last, since a new path may take over a connection.
	defer func() {
		t.prober.ClosePaths(stale)
		t.model.ClosePaths(t.record.Now(), stale)
		o.renew()
	}()
	for _, r := range due {
		if isOpen[r.key()] {
			continue
		}
		var err error
		if r.Offer == history.Policy {
			err = t.prober.Listen(r.to.index, r.To.Port())
		}
		if err == nil {
			r.index, err = t.prober.OpenRoute(r.from.index, r.to.index, r.kind, r.Route, stale)
		}
		if err != nil {
			return fmt.Errorf("probe from %s to %s: %w", r.from.Name, r.to.Name, err)
		}
		t.model.Open(t.record.Now(), r.modelled())
		isOpen[r.key()], o.open = true, append(o.open, r)
	}
	return nil
}

// renew lets the held connections that a step may have broken be opened again, and no others.
func (o *Offers) renew() {
	if len(o.open) > 0 {
		o.traffic.prober.Renew(o.traffic.model.Shaken())
	}
}

// Confirmed follows a check that has passed. The connections and flows that it saw work must last from now on.
func (o *Offers) Confirmed(c history.Check) {
	o.traffic.mu.Lock()
	defer o.traffic.mu.Unlock()
	o.knocking = slices.DeleteFunc(o.knocking, func(index int) bool { return requires(c, path{index: index}) })
	o.traffic.prober.Knock(o.knocking)
	o.renew()
}

func (o *Offers) paths() (paths []path) {
	for _, r := range o.open {
		paths = append(paths, r.path)
	}
	return paths
}

// maxOffersWatched bounds the offers' paths that are probed every period, in each family.
const maxOffersWatched = 6

// watched picks a UDP path of each offer that must arrive, and one that must not, through a disturbed node if it
// can. The newest come first.
func (o *Offers) watched(disturbed map[string]bool) (chosen []int) {
	type trait struct {
		offer  history.Offer
		kind   history.Kind
		family history.Family
	}
	covered, count := map[trait]bool{}, map[history.Family]int{}
	for _, anywhere := range []bool{false, true} {
		for _, r := range slices.Backward(o.open) {
			mine := trait{r.Offer, r.kind, r.from.Family()}
			telling := r.kind == history.UDP && r.Offer != history.Policy || r.kind == history.Denied
			if telling && !covered[mine] && count[mine.family] < maxOffersWatched && (anywhere || disturbed[r.from.Node] || disturbed[r.to.Node]) {
				covered[mine], chosen = true, append(chosen, r.index)
				count[mine.family]++
			}
		}
	}
	return chosen
}

// cool has the outside forget its neighbours, unless the check leaves out a path that a stale one could break.
func (o *Offers) cool(c history.Check) error {
	if len(o.outside) == 0 || slices.ContainsFunc(o.open, func(r route) bool { return r.Offer.External() && !requires(c, r.path) }) {
		return nil
	}
	if err := forget(o.traffic.config.Outside.Netlink(), coldPackets, func(netlink.Neigh) bool { return true }); err != nil {
		return fmt.Errorf("flush the neighbours of the outside: %w", err)
	}
	return nil
}

// Rediscover makes the workloads find the MTU of a narrow way out again. What a gateway told them before a
// fault says nothing of the one that serves them now.
func (o *Offers) Rediscover() error {
	o.traffic.mu.Lock()
	defer o.traffic.mu.Unlock()
	for _, r := range o.open {
		if r.kind != history.Bulk || o.wanted.MTU == 0 {
			continue
		}
		if err := r.from.workload.ForgetPathMTUs(); err != nil {
			return fmt.Errorf("flush the route cache of %s: %w", r.from.Name, err)
		}
	}
	return nil
}
