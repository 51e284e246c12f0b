package probe

import (
	"net"
	"net/netip"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/miekg/dns"
)

func TestOnlyTheRightAnswerCounts(t *testing.T) {
	own := netip.MustParseAddr("10.3.0.10")
	lease, _ := renewal(net.HardwareAddr{2, 0, 0, 0, 0, 1}, own)
	leased := func(kind dhcpv4.MessageType, address string) bool {
		request, _ := dhcpv4.FromBytes(lease.data)
		reply, _ := dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(kind), dhcpv4.WithYourIP(net.ParseIP(address)))
		return lease.answeredBy(reply.ToBytes())
	}
	name, _ := query("w1.lab.test", own)
	resolved := func(addresses ...string) bool {
		var request dns.Msg
		_ = request.Unpack(name.data)
		reply := new(dns.Msg).SetReply(&request)
		for _, address := range addresses {
			record, _ := dns.NewRR("w1.lab.test. A " + address)
			reply.Answer = append(reply.Answer, record)
		}
		data, _ := reply.Pack()
		return name.answeredBy(data)
	}
	if !leased(dhcpv4.MessageTypeAck, "10.3.0.10") || !resolved("10.3.0.10") {
		t.Error("a right answer does not count")
	}
	for what, counts := range map[string]bool{
		"a refusal": leased(dhcpv4.MessageTypeNak, "10.3.0.10"), "another lease": leased(dhcpv4.MessageTypeAck, "10.3.0.11"),
		"no record": resolved(), "another record": resolved("10.3.0.11"), "a stale record too": resolved("10.3.0.10", "10.3.0.9"),
		"the request itself": lease.answeredBy(lease.data), "the query itself": name.answeredBy(name.data),
	} {
		if counts {
			t.Errorf("%s counts as the answer", what)
		}
	}
}

// guest is a stack that may have a lease.
type guest struct {
	Stack
	server netip.Addr
}

func (g guest) LeasedBy() (netip.Addr, bool) { return g.server, g.server.IsValid() }

func TestALeaseIsRenewedWhereItWasGiven(t *testing.T) {
	declared, other := netip.MustParseAddrPort("10.2.0.2:67"), netip.MustParseAddrPort("10.2.0.3:67")
	for from, want := range map[guest]netip.AddrPort{{server: other.Addr()}: other, {}: declared} {
		if got := renewalServer(from, declared); got != want {
			t.Errorf("with a lease from %v it asks %v", from.server, got)
		}
	}
}
