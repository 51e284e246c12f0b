package model

import (
	"slices"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

// The paths that offering adds to those of lab.
const (
	out = iota + 2
	heldOut
	heldToService
	denied
)

// offering has two gateways, and paths of offers from node a that a baseline has seen right.
func offering() *Model {
	m := lab(Config{}, Host{ID: "g1", External: true, Edge: true}, Host{ID: "g2", External: true, Edge: true})
	a, b, outside := history.Endpoint{Node: "a"}, history.Endpoint{Node: "b"}, history.Endpoint{Node: "outside", Outside: true}
	m.Open(second, Path{From: a, To: outside, Kind: history.UDP, Offer: history.WayOut})
	m.Open(second, Path{From: a, To: outside, Kind: history.HeldTCP, Offer: history.WayOut})
	m.Open(second, Path{From: a, To: history.Endpoint{Service: true}, Kind: history.HeldTCP, Offer: history.Service, Backends: "b"})
	m.Open(second, Path{From: a, To: b, Kind: history.Denied, Offer: history.Policy})
	m.Confirm(history.Check{End: 2 * second})
	m.News()
	m.Begin(3*second, 2, "fault")
	return m
}

func TestWhatAFaultMayDisturbOfTheOffers(t *testing.T) {
	for name, c := range map[string]struct {
		fault           Disturbance
		excused, shaken []int
	}{
		"a gateway":         {Disturbance{Reach: OfHost, Hosts: []string{"g1"}}, []int{out, heldOut}, []int{heldOut}},
		"a backend's node":  {Disturbance{Reach: OfHost, Hosts: []string{"b"}}, []int{0, 1, heldToService}, []int{heldToService}},
		"its firewall":      {Disturbance{Reach: OfHost, Hosts: []string{"b"}, Unfilters: true}, []int{0, 1, heldToService, denied}, []int{heldToService}},
		"the control plane": {Disturbance{Reach: OfHost, Hosts: []string{"control"}}, nil, nil},
	} {
		m := offering()
		m.Disturb(3*second, c.fault)
		var excused []int
		for _, e := range m.News() {
			excused = append(excused, e.Paths...)
		}
		slices.Sort(excused)
		if shaken := m.Shaken(); !slices.Equal(slices.Compact(excused), c.excused) || !slices.Equal(shaken, c.shaken) {
			t.Errorf("a fault of %s excuses %v, and may break the connections %v", name, excused, shaken)
		}
		if m.Confirm(history.Check{End: 4 * second}); len(m.Shaken()) > 0 {
			t.Errorf("after a fault of %s and a check, connections may still break", name)
		}
	}
}

func TestOtherBackendsAreNoReasonToBreakAConnection(t *testing.T) {
	m := offering()
	m.Open(3*second, Path{Kind: history.HeldTCP, Offer: history.Service})
	m.Open(3*second, Path{Kind: history.HeldTCP, Offer: history.Public})
	if shaken := m.Shaken(); !slices.Equal(shaken, []int{denied + 2}) {
		t.Errorf("these may break: %v", shaken)
	}
}

func TestTheWayOutIsRequiredWhileAnyGatewayIsLeft(t *testing.T) {
	m := offering()
	m.Inject(3*second, &Fault{Host: "g1", Reach: OfHost, Off: true})
	if c := expected(m, 4*second); len(c.Down)+len(c.Ignored) > 0 {
		t.Errorf("with one gateway, %v are down and %v not judged", c.Down, c.Ignored)
	}
	m.Inject(4*second, &Fault{Host: "g2", Reach: OfExternal, Prevents: []Prevention{{Effect: Cuts}}})
	c := expected(m, 5*second)
	if !slices.Equal(c.Down, []int{out, heldOut}) {
		t.Errorf("with none, %v are down", c.Down)
	}
	if m.RequireGateways(&c, Every); len(c.Down) > 0 {
		t.Errorf("a check of hitless lets %v be down", c.Down)
	}
}

func TestTheOffersAreNotOwedOnNodesThatAScenarioTookDownForGood(t *testing.T) {
	m := offering()
	m.Disturb(3*second, Disturbance{Reach: OfHost, Hosts: []string{"a"}})
	down := m.Check(history.Converge)
	m.ExpectDown(&down, func(p Path) bool { return p.Class() == "cross" })
	m.Confirm(history.Check{End: 4 * second, Ignored: slices.Concat(down.Down, down.Ignored)})
	if wanted, owed := m.Owed(); owed {
		t.Errorf("%v are owed", m.Paths(wanted))
	}
}

func TestTheClockOfAnOffersPathStartsWhenTheImplementationHasBeenTold(t *testing.T) {
	m := offering()
	m.Disturb(3*second, Disturbance{Bound: "workload"})
	m.Open(3*second, Path{Kind: history.UDP, Offer: history.Public})
	m.Act(4 * second)
	if c := expected(m, 5*second); len(c.Earlier) > 0 {
		t.Errorf("it has the deadline %+v", c.Earlier)
	}
}
