package model

import (
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

const second = time.Second

// lab has a path each way between two nodes, which a baseline has seen work.
func lab(config Config, others ...Host) *Model {
	config.Bound = func(kind string) time.Duration {
		return map[string]time.Duration{"default": second, "ovs": 9 * second}[kind]
	}
	m := New(config)
	for _, h := range append(others, Host{ID: "a", Node: true}, Host{ID: "b", Node: true}, Host{ID: "control", Control: true}) {
		m.SetHost(h)
	}
	a, b := history.Endpoint{Node: "a"}, history.Endpoint{Node: "b"}
	m.Begin(1, 0, "build")
	m.Open(1, Path{From: a, To: b, Kind: history.UDP})
	m.Open(1, Path{From: b, To: a, Kind: history.UDP})
	m.Confirm(history.Check{End: second})
	m.News()
	m.Begin(2*second, 1, "fault")
	return m
}

func expected(m *Model, at time.Duration) history.Check {
	c := m.Check(history.Converge)
	m.Expect(at, &c, Every)
	return c
}

func TestWhatAnActiveFaultPrevents(t *testing.T) {
	for name, c := range map[string]struct {
		prevents      []Prevention
		userspace     bool
		down, ignored []int
		firm          bool
	}{
		"nothing":               {},
		"a cut":                 {prevents: []Prevention{{Effect: Cuts}}, down: []int{0, 1}, firm: true},
		"a cut inwards":         {prevents: []Prevention{{Effect: Impairs}, {Effect: Cuts, In: true}}, down: []int{1}, ignored: []int{0}, firm: true},
		"another kind":          {prevents: []Prevention{{Effect: Impairs, Large: true}}},
		"the kernel's switch":   {prevents: []Prevention{{Effect: StopsSwitch}}, ignored: []int{0, 1}},
		"a switch's own daemon": {prevents: []Prevention{{Effect: StopsSwitch}}, userspace: true, ignored: []int{0, 1}, firm: true},
	} {
		m := lab(Config{Userspace: c.userspace})
		m.Inject(2*second, &Fault{Host: "a", Reach: OfHost, Prevents: c.prevents})
		if got, firm := expected(m, 3*second), len(m.News()) > 0; !slices.Equal(got.Down, c.down) || !slices.Equal(got.Ignored, c.ignored) || firm != c.firm {
			t.Errorf("%s: down %v, ignored %v, firm %t", name, got.Down, got.Ignored, firm)
		}
	}
}

func TestOnlyAGatewayThatCarriesProbesExcusesThem(t *testing.T) {
	for _, gateway := range []bool{false, true} {
		m := lab(Config{}, Host{ID: "edge", Gateway: gateway})
		if m.Disturb(2*second, Disturbance{Reach: OfHost, Hosts: []string{"edge"}}); (len(m.News()) > 0) != gateway {
			t.Errorf("as a gateway: %t", gateway)
		}
	}
}

func TestAHeadlessNetworkIsExcusedOnlyOnceItsTimeHasRunOut(t *testing.T) {
	for lasts, excused := range map[time.Duration]bool{2 * second: false, 4 * second: true} {
		m := lab(Config{Headless: 3 * second})
		m.Inject(2*second, &Fault{Host: "control", Reach: OfHost})
		if c := expected(m, 2*second+lasts); len(c.Ignored) > 0 != excused {
			t.Errorf("after %s, %v are not judged", lasts, c.Ignored)
		}
		m.Release(2*second+lasts, func(*Fault) bool { return true })
		if excuse := m.News()[0]; excuse.Covers(4*second) || excuse.Covers(7*second) != excused {
			t.Errorf("a fault of %s leaves %+v", lasts, excuse)
		}
	}
}

func TestPathsThatAScenarioTookDownForGoodAreNotOwed(t *testing.T) {
	for _, active := range []bool{false, true} {
		m := lab(Config{})
		m.Disturb(2*second, Disturbance{Bound: "ovs", Reach: OfHost, Hosts: []string{"a"}})
		if active {
			m.Inject(2*second, &Fault{Host: "a", Reach: OfHost})
		}
		down := m.Check(history.Converge)
		m.ExpectDown(&down, func(p Path) bool { return p.From.Node == "a" })
		m.Confirm(history.Check{End: 4 * second, Ignored: down.Down})
		if wanted, owed := m.Owed(); owed != active || slices.Contains(m.Paths(wanted), 0) != active || down.Declared != 9*second {
			t.Errorf("with an active fault: %t, owed: %t, bound: %s", active, owed, down.Declared)
		}
	}
}
