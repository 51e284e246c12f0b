package traffic

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
)

// everyOffer has workloads w1, w2, ... dealt to two nodes. The last belongs to a second tenant.
func everyOffer(workloads int, wanted model.Wanted) scene {
	s := scene{
		target: "node-1", wanted: wanted, offers: func(key string) bool { return key != "published-ports" },
		outside:  &endpoint{Endpoint: history.Endpoint{Name: Outside, Address: "203.0.113.1"}},
		services: map[netip.AddrPort]*endpoint{{}: {index: workloads + 1}},
	}
	for n := 1; n <= workloads; n++ {
		s.workloads = append(s.workloads, &endpoint{index: n, source: netip.MustParsePrefix("172.24.100.1/32"), Endpoint: history.Endpoint{
			Name: fmt.Sprint("w", n), Node: fmt.Sprint("node-", n%2+1), Address: fmt.Sprint("10.0.0.", n), Tenant: 1 + n/workloads,
		}})
	}
	return s
}

func (s scene) of(offer history.Offer, kind history.Kind) []route {
	return slices.DeleteFunc(s.routes(), func(r route) bool { return r.Offer != offer || r.kind != kind })
}

func TestOnlyItsHolderAnswersAPublicAddressOrLeavesWithIt(t *testing.T) {
	address := netip.MustParseAddr("172.24.200.1")
	for _, released := range []bool{false, true} {
		s := everyOffer(4, model.Wanted{Public: []model.PublicAddress{{Holder: "w2", Address: address, Released: released}}})
		for _, r := range s.of(history.WayOut, history.UDP) {
			if slices.Contains(r.Sources, only(address)[0]) != (r.from.Name == "w2" && !released) {
				t.Errorf("released: %t; %s may leave as %s", released, r.from.Name, r.Sources)
			}
		}
		answered, barred := s.of(history.Public, history.UDP), s.of(history.Public, history.Denied)
		if released && (len(answered) != 0 || len(barred) != 1) || !released && (len(barred) != 0 || !slices.Equal(answered[0].Receivers, []int{2})) {
			t.Errorf("released: %t; answered %+v, barred %+v", released, answered, barred)
		}
	}
}

func TestAServiceIsAskedByTheRestOfItsTenant(t *testing.T) {
	s := everyOffer(4, model.Wanted{Services: []model.Service{{Name: "web", Tenant: 1, Backends: []string{"w1", "gone", "w2"}}}})
	if routes := s.of(history.Service, history.UDP); len(routes) != 1 || routes[0].from.Name != "w3" || !slices.Equal(routes[0].Receivers, []int{1, 2}) {
		t.Errorf("its routes are %+v", routes)
	}
	s.wanted.Services[0].Removed = true
	if len(s.of(history.Service, history.UDP)) != 0 || len(s.of(history.Service, history.DeniedTCP)) != 1 {
		t.Errorf("once it is removed, its routes are %+v", s.balanced())
	}
}

func TestARuleHasATwinUnlessThatIsDeniedToo(t *testing.T) {
	s := everyOffer(3, model.Wanted{Rules: []model.Rule{{From: "w1", To: "w2", Protocol: "udp", Port: 53}}})
	if twins := s.of(history.Policy, history.UDP); len(twins) != 1 || twins[0].from.Name != "w2" || twins[0].To.Port() != 53 {
		t.Errorf("its twins are %+v", twins)
	}
	s.wanted.Rules = append(s.wanted.Rules, model.Rule{From: "w2", To: "w1", Protocol: "udp", Port: 53})
	if len(s.of(history.Policy, history.UDP)) != 0 || len(s.of(history.Policy, history.Denied)) != 2 {
		t.Errorf("with both ways denied, the routes are %+v", s.ruled())
	}
}

func TestTheOffersStayWithinABudgetAndATenant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := everyOffer(rapid.IntRange(1, 100).Draw(t, "workloads"), model.Wanted{})
		if got := len(s.of(history.WayOut, history.UDP)); got != min(len(s.workloads), maxClients) {
			t.Fatalf("%d have a way out", got)
		}
		for _, r := range s.spoofed() {
			victim := s.workloads[r.As.As4()[3]-1]
			if victim == r.from || victim == r.to || r.from == r.to || victim.Tenant != r.from.Tenant || r.to.Tenant != r.from.Tenant {
				t.Fatalf("%s claims to be %s towards %s", r.from.Name, victim.Name, r.to.Name)
			}
		}
	})
}
