package steps

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Offers",
		allHosts[AddService]("add-service", "adds a service with these backends"),
		allHosts[SetBackends]("set-backends", "replaces a service's backends"),
		allHosts[RemoveService]("remove-service", "removes it. From then on it must lead nowhere"),
	)
	explores(balancerMoves)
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

func balancerMoves(*fixtures.Implementation) []*Move {
	return []*Move{offerMove("add-service", func(on selector.Hosts) AddService { return AddService{Name: "second", Backends: Workloads(on)} })}
}
