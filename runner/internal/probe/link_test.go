package probe

import (
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

func TestAFrameIsALeakOnlyIfAnotherTenantSentIt(t *testing.T) {
	receiver, friend, stranger, twin, router := workload(1, 1), workload(1, 2), workload(2, 3), workload(2, 2), workload(0, 254)
	p := &Prober{endpoints: []*endpoint{receiver, friend, stranger, twin, router}}
	p.receiver.prober = p
	for index, e := range p.endpoints {
		e.firstPath = &path{index: index, from: e}
		p.paths = append(p.paths, e.firstPath)
	}
	ip := func(mac, from, to *endpoint, protocol layers.IPProtocol, inner gopacket.SerializableLayer) frame {
		out, header := gopacket.NewSerializeBuffer(), &layers.IPv4{Version: 4, Protocol: protocol, SrcIP: from.Address.Addr().AsSlice(), DstIP: to.Address.Addr().AsSlice()}
		if err := gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true}, header, inner); err != nil {
			t.Fatal(err)
		}
		return parseFrame(mac.MAC, layers.EthernetTypeIPv4, out.Bytes())
	}
	syn := gopacket.Payload(record{2, 1}.syn(stranger.Address.Addr(), receiver.Address.Addr()))
	unreachable := &layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(layers.ICMPv4TypeDestinationUnreachable, layers.ICMPv4CodePort)}
	for name, c := range map[string]struct {
		frame        frame
		leak, shared bool
	}{
		"any protocol, by its MAC":             {parseFrame(stranger.MAC, 0x88b5, []byte("anything")), true, false},
		"routed, by its address":               {ip(router, stranger, receiver, layers.IPProtocolSCTP, gopacket.Payload{}), true, true},
		"masqueraded, by its probe":            {ip(router, router, receiver, layers.IPProtocolTCP, syn), true, true},
		"flooded":                              {ip(stranger, stranger, twin, layers.IPProtocolTCP, &layers.TCP{ACK: true}), true, false},
		"from an address that tenants share":   {ip(friend, friend, receiver, layers.IPProtocolTCP, &layers.TCP{ACK: true}), false, false},
		"the router's own":                     {ip(router, router, receiver, layers.IPProtocolTCP, &layers.TCP{SYN: true}), false, false},
		"a firewall's reset in another's name": {ip(stranger, stranger, receiver, layers.IPProtocolTCP, &layers.TCP{RST: true}), false, false},
		"a firewall's ICMP error":              {ip(stranger, stranger, receiver, layers.IPProtocolICMPv4, unreachable), false, false},
	} {
		for shared, want := range map[bool]bool{false: c.leak, true: c.shared} {
			p.receiver.allowed.SharedSegment = shared
			if got := p.receiver.intruder(receiver, c.frame); (got == stranger.firstPath) != want || !want && got != nil {
				t.Errorf("%s, with a shared segment %t: want a leak %t, got %+v", name, shared, want, got)
			}
		}
	}
}
