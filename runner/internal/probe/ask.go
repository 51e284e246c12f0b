package probe

import (
	"net"
	"net/netip"
	"slices"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/miekg/dns"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// question is a probe for a server of the network's own.
type question struct {
	data []byte
	// port is the one to ask from, or 0 for any.
	port uint16
	// answeredBy reports whether a datagram is the right answer.
	answeredBy func([]byte) bool
}

// renewal asks to keep an address, as a client does halfway through its lease.
func renewal(mac net.HardwareAddr, own netip.Addr) (question, error) {
	request, err := dhcpv4.New(dhcpv4.WithHwAddr(mac), dhcpv4.WithClientIP(own.AsSlice()), dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest))
	if err != nil {
		return question{}, err
	}
	return question{request.ToBytes(), dhcpv4.ClientPort, func(data []byte) bool {
		reply, err := dhcpv4.FromBytes(data)
		return err == nil && reply.TransactionID == request.TransactionID && reply.MessageType() == dhcpv4.MessageTypeAck && reply.YourIPAddr.Equal(own.AsSlice())
	}}, nil
}

// renewalServer is the one that gave a stack its lease. Where a network has several, the others know nothing of it.
func renewalServer(from Stack, declared netip.AddrPort) netip.AddrPort {
	if client, ok := from.(interface{ LeasedBy() (netip.Addr, bool) }); ok {
		if server, leased := client.LeasedBy(); leased {
			return netip.AddrPortFrom(server, declared.Port())
		}
	}
	return declared
}

// query asks for a name, which must have one address and no other.
func query(name string, want netip.Addr) (question, error) {
	request := new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeA)
	data, err := request.Pack()
	return question{data: data, answeredBy: func(data []byte) bool {
		var reply dns.Msg
		if reply.Unpack(data) != nil || !reply.Response || reply.Id != request.Id || reply.Rcode != dns.RcodeSuccess {
			return false
		}
		var found []string
		for _, record := range reply.Answer {
			if a, ok := record.(*dns.A); ok {
				found = append(found, a.A.String())
			}
		}
		return slices.Equal(found, []string{want.String()})
	}}, err
}

// ask sends a question from a socket of its own, which goes with the probe. It runs on the prober's own thread.
func (p *Prober) ask(t *path, sent *probe) error {
	var q question
	var err error
	server := t.route.To
	if t.Kind == history.Renewal {
		server = renewalServer(t.from.Stack, server)
		q, err = renewal(t.from.MAC, t.to.Address.Addr())
	} else {
		q, err = query(t.route.Name, t.to.Address.Addr())
	}
	if err == nil {
		err = netns.Set(t.from.network)
	}
	if err == nil {
		sent.socket, err = four.socket(unix.SOCK_DGRAM, 0)
	}
	if err != nil {
		p.sockets.fail(err)
		return err
	}
	fd := sent.socket
	if err := unix.Bind(fd, four.port(q.port)); err != nil {
		return err
	}
	p.sockets.watch(fd, unix.EPOLLIN, func() {
		if n, err := unix.Read(fd, p.receiver.buffer[:]); err == nil && sent.fate == "" && q.answeredBy(p.receiver.buffer[:n]) {
			p.arrive(t, sent)
		}
	})
	return unix.Sendto(fd, q.data, 0, sockaddr(server))
}
