package probe

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// portRange is count ports from first on.
type portRange struct{ first, count int }

var (
	// heldPorts lie below those that the kernel hands out, and below a cluster's node ports.
	heldPorts = portRange{20000, 10000}
	// briefPorts are the kernel's own.
	briefPorts = portRange{32768, 28232}
)

// tcpPorts gives each connection a source port that its address has not had for minutes. An outage leaves the far end of a
// connection behind, or a tracker's record of it, which refuses the next from the same address and port. The kernel's own
// choice comes back to a port at random, and so would lose a probe on a right network, long after the outage.
type tcpPorts struct {
	// held counts for the whole lab, and brief for each address.
	held  int
	brief map[netip.Addr]*int
}

func (p *tcpPorts) bind(fd int, t *path) error {
	own := t.from.Address.Addr()
	anywhere := familyOf(own).anywhere
	switch {
	case t.Kind == history.HeldTCP:
		return heldPorts.bindNext(fd, anywhere, &p.held)
	case t.route.Offer == history.Service:
		return briefPorts.bindNext(fd, own, p.turnOf(own))
	}
	return briefPorts.bindNext(fd, anywhere, p.turnOf(own))
}

// turnOf starts each address far from the others, with which it may share the address of a gateway.
func (p *tcpPorts) turnOf(address netip.Addr) *int {
	if p.brief == nil {
		p.brief = map[netip.Addr]*int{}
	}
	if p.brief[address] == nil {
		const goldenShare = 17449 // of briefPorts
		p.brief[address] = new(len(p.brief) * goldenShare)
	}
	return p.brief[address]
}

// bindNext binds to the first free port after turn.
func (r portRange) bindNext(fd int, address netip.Addr, turn *int) (err error) {
	for range r.count {
		*turn = (*turn + 1) % r.count
		if err = unix.Bind(fd, sockaddr(netip.AddrPortFrom(address, uint16(r.first+*turn)))); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return err
}
