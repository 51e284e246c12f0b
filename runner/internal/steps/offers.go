package steps

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/topology"
)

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
	return l.Offers.Request()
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

func validOfferName(name string) error {
	if !workloadName.MatchString(name) || name == traffic.Outside {
		return bad("name", "%q cannot be its name: use up to 32 letters, digits and dashes, and not %q", name, traffic.Outside)
	}
	return nil
}

// offerMove adds something for the peer's newest workload. It is done once, since that has a name.
func offerMove[S Step](name string, step func(on selector.Hosts) S) *Move {
	return &Move{
		Name: name, Steps: one(step), Aims: []selector.Hosts{selector.Peer},
		Needs: Machine &^ partManagement, Traits: Once | News, Change: Sketch.Serves,
	}
}
