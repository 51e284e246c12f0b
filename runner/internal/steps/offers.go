package steps

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Offers",
		allHosts[GiveAddress]("give-address", "gives a workload one more public address"),
		allHosts[MoveAddress]("move-address", "moves a public address to another workload"),
		allHosts[TakeAddress]("take-address", "takes it away. From then on it must lead nowhere"),
		allHosts[AddService]("add-service", "adds a service with these backends"),
		allHosts[SetBackends]("set-backends", "replaces a service's backends"),
		allHosts[RemoveService]("remove-service", "removes it. From then on it must lead nowhere"),
		allHosts[Deny]("deny", "keeps one workload from a `port` (7473) of another, by `udp`, `tcp` or both"),
		allHosts[Allow]("allow", "removes that rule, if there is one, and has the port probed"),
		allHosts[NarrowWayOut]("narrow-way-out", "tells the implementation that no larger packet reaches the outside, and drops those from then on"),
	)
	explores(offerMoves)
}

// Workloads selects workloads by a list, separated by commas, of their names and of nodes. A node stands for its newest.
type Workloads selector.Hosts

// Standing names the public address and the service that a lab begins with.
const Standing = "first"

// The ports of what the lab asks for.
const (
	servicePort  = 80
	rulePort     = 7473
	standingPort = 7474
)

// offering describes a step that changes what is wanted of an offer. It may disturb only the paths that it changes.
func offering(offer, format string, args ...any) About {
	return About{Text: fmt.Sprintf(format, args...), Bound: "workload", Needs: []fixtures.Need{fixtures.Need("offer:" + offer)}}
}

// want changes what is wanted, and tells the implementation.
func (l *Lab) want(edit func(*model.Wanted) error) error {
	if err := l.Offers.Change(edit); err != nil {
		return err
	}
	l.Record.Acted()
	return l.Offers.Tell()
}

// find lists the workloads that a selector stands for. They must be of one tenant.
func (w Workloads) find(l *Lab) (found []*fixtures.Workload, err error) {
	for _, term := range selector.Terms(selector.Hosts(w)) {
		if named := l.Runtime.Named(string(term.Word)); len(named) > 0 {
			found = append(found, named[len(named)-1])
			continue
		}
		hosts, err := l.Resolve(term.Word)
		if err != nil {
			return nil, fmt.Errorf("there is no workload %s, and %w", term.Word, err)
		}
		for _, h := range hosts {
			mine := slices.DeleteFunc(l.Runtime.On(h), func(other *fixtures.Workload) bool { return other.Tenant != 1 })
			if len(mine) == 0 {
				return nil, fmt.Errorf("%s has no workload of the first tenant", h.ID)
			}
			found = append(found, mine[len(mine)-1])
		}
	}
	if at := slices.IndexFunc(found, func(other *fixtures.Workload) bool { return other.Tenant != found[0].Tenant }); at >= 0 {
		return nil, fmt.Errorf("%s and %s belong to different tenants", found[0].Name, found[at].Name)
	}
	return found, nil
}

func (w Workloads) one(l *Lab) (*fixtures.Workload, error) {
	found, err := w.find(l)
	if err == nil && len(found) != 1 {
		err = fmt.Errorf("%q stands for %d workloads, and the step needs one", w, len(found))
	}
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func names(workloads []*fixtures.Workload) (list []string) {
	for _, w := range workloads {
		if !slices.Contains(list, w.Name) {
			list = append(list, w.Name)
		}
	}
	return list
}

// Stand asks for what a lab begins with, so that every scenario judges each offer: a public address on the target, a
// service with a backend there and one on another node, and a rule between two workloads, on the target if it has two.
func (l *Lab) Stand() error {
	all := slices.DeleteFunc(reversed(l.Driver.Workloads()), func(w *fixtures.Workload) bool { return w.Tenant != 1 })
	away := func(w *fixtures.Workload) bool { return w.Host.ID != l.Conditions.Target }
	others := slices.DeleteFunc(slices.Clone(all), func(w *fixtures.Workload) bool { return !away(w) })
	if all = append(slices.DeleteFunc(all, away), others...); len(all) == 0 {
		return nil
	}
	err := l.Offers.Change(func(w *model.Wanted) error {
		if l.Impl.Offers("public-addresses") {
			w.Public = []model.PublicAddress{{Name: Standing, Holder: all[0].Name, Address: topology.PublicAddress(1)}}
		}
		if l.Impl.Offers("services") && len(all) > 1 {
			backends := all[:1:1]
			if len(all) > 2 && len(others) > 0 { // a client must be left
				backends = append(backends, others[0])
			}
			w.Services = []model.Service{{Name: Standing, Address: netip.AddrPortFrom(l.Impl.ServiceRange().Addr().Next(), servicePort), Tenant: 1, Backends: names(backends)}}
		}
		if l.Impl.Offers("policy") && len(all) > 1 {
			for _, protocol := range []string{"udp", "tcp"} {
				w.Rules = append(w.Rules, model.Rule{From: all[1].Name, To: all[0].Name, Protocol: protocol, Port: standingPort})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.Offers.Tell()
}

// GiveAddress gives a workload one more public address.
type GiveAddress struct {
	// Name is what later steps call the address.
	Name string    `yaml:"name,required"`
	To   Workloads `yaml:"to,required"`
}

func (s GiveAddress) about() About {
	return offering("public-addresses", "give the public address %s to %s", s.Name, s.To)
}

func (s GiveAddress) validate() error { return validOfferName(s.Name) }

func (s GiveAddress) run(l *Lab, _ []*topology.Host) error {
	holder, err := s.To.one(l)
	if err != nil {
		return err
	}
	return l.want(func(w *model.Wanted) error {
		at := slices.IndexFunc(w.Public, func(p model.PublicAddress) bool { return p.Name == s.Name })
		if at < 0 {
			at, w.Public = len(w.Public), append(w.Public, model.PublicAddress{Name: s.Name, Address: topology.PublicAddress(len(w.Public) + 1)})
		} else if !w.Public[at].Released {
			return fmt.Errorf("%s has that address; use move-address", w.Public[at].Holder)
		}
		w.Public[at].Holder, w.Public[at].Released = holder.Name, false
		l.Record.Saw("%s leads to %s", w.Public[at].Address, holder.Name)
		return nil
	})
}

func given(w *model.Wanted, name string) (*model.PublicAddress, error) {
	at := slices.IndexFunc(w.Public, func(p model.PublicAddress) bool { return p.Name == cmp.Or(name, Standing) && !p.Released })
	if at < 0 {
		return nil, fmt.Errorf("no workload has the public address %s", cmp.Or(name, Standing))
	}
	return &w.Public[at], nil
}

// MoveAddress moves a public address to another workload. Its old holder must get nothing more.
type MoveAddress struct {
	// Name is by default "first", which the lab gave to the target's newest workload.
	Name string    `yaml:"name,omitempty"`
	To   Workloads `yaml:"to,required,shorthand"`
}

func (s MoveAddress) about() About {
	return offering("public-addresses", "move the public address %s to %s", cmp.Or(s.Name, Standing), s.To)
}

func (s MoveAddress) run(l *Lab, _ []*topology.Host) error {
	holder, err := s.To.one(l)
	if err != nil {
		return err
	}
	return l.want(func(w *model.Wanted) error {
		public, err := given(w, s.Name)
		if err != nil || public.Holder == holder.Name {
			return cmp.Or(err, fmt.Errorf("%s has that address already", holder.Name))
		}
		l.Record.Saw("%s leads to %s in place of %s", public.Address, holder.Name, public.Holder)
		public.Holder = holder.Name
		return nil
	})
}

// TakeAddress takes a public address away. From then on it must lead nowhere.
type TakeAddress struct {
	// Name is by default "first".
	Name string `yaml:"name,omitempty,shorthand"`
}

func (s TakeAddress) about() About {
	return offering("public-addresses", "take the public address %s away", cmp.Or(s.Name, Standing))
}

func (s TakeAddress) run(l *Lab, _ []*topology.Host) error {
	return l.want(func(w *model.Wanted) error {
		public, err := given(w, s.Name)
		if err == nil {
			public.Released = true
		}
		return err
	})
}

// AddService adds a virtual address that leads to any of some backends. Every other workload of their tenant is its client.
type AddService struct {
	// Name is what later steps, and paths, call it.
	Name     string    `yaml:"name,required"`
	Backends Workloads `yaml:"backends,required"`
}

func (s AddService) about() About {
	return offering("services", "add the service %s with the backends %s", s.Name, s.Backends)
}

func (s AddService) validate() error { return validOfferName(s.Name) }

func (s AddService) run(l *Lab, _ []*topology.Host) error {
	backends, err := serving(l, s.Backends)
	if err != nil {
		return err
	}
	return l.want(func(w *model.Wanted) error {
		address := l.Impl.ServiceRange().Addr().Next()
		for _, other := range w.Services {
			if address = address.Next(); other.Name == s.Name {
				return fmt.Errorf("there has been a service %s already", s.Name)
			}
		}
		if !l.Impl.ServiceRange().Contains(address.Next()) {
			return fmt.Errorf("offers.services.range %s has no room for %s", l.Impl.ServiceRange(), address)
		}
		w.Services = append(w.Services, model.Service{Name: s.Name, Address: netip.AddrPortFrom(address, servicePort), Tenant: backends[0].Tenant, Backends: names(backends)})
		l.Record.Saw("%s leads to %s", address, strings.Join(names(backends), ", "))
		return nil
	})
}

// serving finds a service's backends, and refuses those that would leave it no client.
func serving(l *Lab, backends Workloads) ([]*fixtures.Workload, error) {
	found, err := backends.find(l)
	if err == nil && !slices.ContainsFunc(l.Driver.Workloads(), func(w *fixtures.Workload) bool { return !slices.Contains(found, w) && w.Tenant == found[0].Tenant }) {
		err = errors.New("every workload of the tenant would be a backend, and none a client")
	}
	return found, err
}

func added(w *model.Wanted, name string) (*model.Service, error) {
	at := slices.IndexFunc(w.Services, func(s model.Service) bool { return s.Name == cmp.Or(name, Standing) && !s.Removed })
	if at < 0 {
		return nil, fmt.Errorf("there is no service %s", cmp.Or(name, Standing))
	}
	return &w.Services[at], nil
}

// SetBackends replaces a service's backends. Those that stay keep their connections, and the others must get nothing more.
type SetBackends struct {
	// Name is by default "first", which the lab began with.
	Name     string    `yaml:"name,omitempty"`
	Backends Workloads `yaml:"backends,required,shorthand"`
}

func (s SetBackends) about() About {
	return offering("services", "give the service %s the backends %s", cmp.Or(s.Name, Standing), s.Backends)
}

func (s SetBackends) run(l *Lab, _ []*topology.Host) error {
	backends, err := serving(l, s.Backends)
	if err != nil {
		return err
	}
	return l.want(func(w *model.Wanted) error {
		service, err := added(w, s.Name)
		switch {
		case err != nil:
			return err
		case service.Tenant != backends[0].Tenant:
			return fmt.Errorf("%s belongs to another tenant than the service", backends[0].Name)
		case slices.Equal(slices.Sorted(slices.Values(service.Backends)), slices.Sorted(slices.Values(names(backends)))):
			return errors.New("it has those backends already")
		}
		l.Record.Saw("%s leads to %s in place of %s", service.Address, strings.Join(names(backends), ", "), strings.Join(service.Backends, ", "))
		service.Backends = names(backends)
		return nil
	})
}

// RemoveService removes a service. From then on its address must lead nowhere.
type RemoveService struct {
	// Name is by default "first".
	Name string `yaml:"name,omitempty,shorthand"`
}

func (s RemoveService) about() About {
	return offering("services", "remove the service %s", cmp.Or(s.Name, Standing))
}

func (s RemoveService) run(l *Lab, _ []*topology.Host) error {
	return l.want(func(w *model.Wanted) error {
		service, err := added(w, s.Name)
		if err == nil {
			service.Removed = true
		}
		return err
	})
}

// Deny keeps one workload from a port of another. Once a check has seen that hold, no fault excuses a probe that arrives.
type Deny struct {
	From Workloads `yaml:"from,required"`
	To   Workloads `yaml:"to,required"`
	// Protocol is udp or tcp, and by default both.
	Protocol string `yaml:"protocol,omitempty" enum:"udp,tcp"`
	// Port is 7473 by default. It cannot be one that other probes use.
	Port int `yaml:"port,omitempty"`
}

func (s Deny) about() About { return offering("policy", "deny %s", s.words()) }

func (s Deny) words() string {
	return fmt.Sprintf("%s from %s to the port %d of %s", cmp.Or(s.Protocol, "udp and tcp"), s.From, cmp.Or(s.Port, rulePort), s.To)
}

func (s Deny) validate() error {
	// Above these lie the ports that the kernel gives the probes' own sockets.
	const highest = 32767
	if s.Port == probe.Port || s.Port == probe.FlowPort {
		return bad("port", "%d is the other probes' port", s.Port)
	}
	return between("port", s.Port, 1, highest)
}

func (s Deny) run(l *Lab, _ []*topology.Host) error { return s.rule(l, false) }

func (s Deny) rule(l *Lab, allowed bool) error {
	ends, err := (s.From + "," + s.To).find(l)
	if err != nil || len(ends) != 2 || ends[0] == ends[1] {
		return cmp.Or(err, errors.New("from and to must each stand for one workload, and not the same"))
	}
	return l.want(func(w *model.Wanted) error {
		changed := false
		for _, protocol := range strings.Fields(cmp.Or(s.Protocol, "udp tcp")) {
			rule := model.Rule{From: ends[0].Name, To: ends[1].Name, Protocol: protocol, Port: uint16(cmp.Or(s.Port, rulePort)), Allowed: allowed}
			if opposite := rule; !slices.Contains(w.Rules, rule) {
				opposite.Allowed = !allowed
				changed, w.Rules = true, append(slices.DeleteFunc(w.Rules, func(r model.Rule) bool { return r == opposite }), rule)
			}
		}
		if !changed {
			return errors.New("that is so already")
		}
		return nil
	})
}

// Allow removes what Deny added, if anything, and has the port probed.
type Allow Deny

func (s Allow) about() About { return offering("policy", "allow %s", Deny(s).words()) }

func (s Allow) validate() error { return Deny(s).validate() }

func (s Allow) run(l *Lab, _ []*topology.Host) error { return Deny(s).rule(l, true) }

// NarrowWayOut tells the implementation that no larger packet reaches the outside, and has the external network drop
// those silently. A transfer then works only if the implementation tells its sender, or clamps its segments.
type NarrowWayOut struct {
	// MTU is from 576 to 1499.
	MTU int `yaml:"mtu,required,shorthand"`
}

func (s NarrowWayOut) about() About {
	return offering("way-out.set-mtu", "narrow the way out to an MTU of %d", s.MTU)
}

func (s NarrowWayOut) validate() error { return between("mtu", s.MTU, 576, LabMTU-1) }

func (s NarrowWayOut) run(l *Lab, _ []*topology.Host) error {
	if !slices.ContainsFunc(l.Driver.Workloads(), func(w *fixtures.Workload) bool { return w.MTU > s.MTU }) {
		return blame.Unused("no workload sends packets larger than %d", s.MTU)
	}
	if err := l.want(func(w *model.Wanted) error { w.MTU = s.MTU; return nil }); err != nil {
		return err
	}
	return l.Driver.Lab.Outside().Narrow(s.MTU)
}

func validOfferName(name string) error {
	if !workloadName.MatchString(name) || name == traffic.Outside {
		return bad("name", "%q cannot be its name: use up to 32 letters, digits and dashes, and not %q", name, traffic.Outside)
	}
	return nil
}

func offerMoves(*fixtures.Implementation) []*Move {
	// Each is done once, so that it finds what the lab began with. Whether the peer has a workload, the sketch knows.
	peer := []selector.Hosts{selector.Peer}
	changes := []*Move{
		{Name: "give-address", Steps: one(func(on selector.Hosts) GiveAddress { return GiveAddress{Name: "second", To: Workloads(on)} })},
		{Name: "add-service", Steps: one(func(on selector.Hosts) AddService { return AddService{Name: "second", Backends: Workloads(on)} })},
	}
	for _, k := range changes {
		k.Aims, k.Needs, k.Traits, k.Change = peer, Machine&^partManagement, Once|News, Sketch.Serves
	}
	return changes
}
