package diagnose

import (
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

// throughGateways has the sample's path belong to an offer, and its fault hit the first of two gateways.
func throughGateways(offer history.Offer, kind history.Kind, first history.Gateway) *sample {
	s := newSample(1)
	s.Paths[0].Kind, s.Paths[0].Route = kind, &history.OfferRoute{Offer: offer, Destination: "172.24.200.1:7471"}
	s.Steps[1].Hosts, first.Host = []string{"gateway-1"}, "gateway-1"
	s.Examination.Gateways = []history.Gateway{first, {Host: "gateway-2"}}
	return s
}

func TestTheFirstCauseOfABrokenOffer(t *testing.T) {
	carrying := history.Gateway{Sent: 100}
	flawed := func(s *sample, damage history.Damage) *sample {
		s.Flaws = []history.Flaw{{At: endAt, Damage: damage}}
		return s
	}
	earlier := flawed(throughGateways(history.WayOut, history.UDP, carrying), history.Exposed)
	earlier.Flaws[0].At -= 2 * history.GatewayWatch
	for want, s := range map[string]*sample{
		"a gateway forwarded to the outside without SNAT": earlier,
		"the gateway gateway-1 is switched off, and gateway-2 has not taken over; BFD on node-1 still": throughGateways(
			history.WayOut, history.NewTCP, history.Gateway{Off: true, TrustedBy: []string{"node-1"}}),
		"the gateway gateway-1 still sends":               throughGateways(history.WayOut, history.NewTCP, carrying),
		"gateway-1 forwarded to the outside without SNAT": flawed(throughGateways(history.WayOut, history.UDP, carrying), history.Exposed),
		"gateway-1 still sends 172.24.200.1:7471 to w1, for new connections too": flawed(
			throughGateways(history.Public, history.NewTCP, carrying), history.Misdelivered),
		"gateway-1 does not lead 172.24.200.1:7471 to w1":                       throughGateways(history.Public, history.NewTCP, carrying),
		"new connections cross gateway-1, and flows that were under way do not": throughGateways(history.Public, history.ICMP, carrying),
	} {
		if got := s.causes(); !strings.HasPrefix(got, want) {
			t.Errorf("want %q, got:\n%s", want, got)
		}
	}
}
