package probe

import (
	"net/netip"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestWhichFramesAtTheOutsideExposeAWorkload(t *testing.T) {
	hidden, routed := workload(1, 1), workload(1, 2)
	wayOut := func(from *endpoint, kind history.Kind, source string) *path {
		return &path{Path: history.Path{Kind: kind}, from: from, route: Route{Offer: history.WayOut, Sources: []netip.Prefix{netip.MustParsePrefix(source)}}}
	}
	udp, tcp := wayOut(hidden, history.UDP, "172.24.100.1/32"), wayOut(hidden, history.NewTCP, "172.24.100.1/32")
	rx := &receiver{prober: &Prober{waysOut: []*path{udp, tcp, wayOut(routed, history.NewTCP, "10.0.0.2/32")}}}
	for name, c := range map[string]struct {
		frame frame
		want  *path
	}{
		"a stray segment":            {frame{protocol: "TCP", from: hidden.Address.Addr()}, tcp},
		"a datagram":                 {frame{protocol: "UDP", from: hidden.Address.Addr()}, udp},
		"a reset":                    {frame{protocol: "TCP", from: hidden.Address.Addr(), refusal: true}, nil},
		"one that keeps its address": {frame{protocol: "TCP", from: routed.Address.Addr()}, nil},
		"a router's own address":     {frame{protocol: "ICMPv4", from: netip.MustParseAddr("10.0.0.254")}, nil},
	} {
		if got := rx.exposedBy(c.frame); got != c.want {
			t.Errorf("%s exposes %+v", name, got)
		}
	}
}
