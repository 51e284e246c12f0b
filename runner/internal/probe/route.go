package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// Route is where a path's probes go, who may get them, and from which address. A path between two
// workloads has the plainest: to its receiver's own address, from its sender's.
type Route struct {
	Offer history.Offer
	To    netip.AddrPort
	// Receivers are endpoints. A path of a forbidden kind has none.
	Receivers []int
	// Sources holds the addresses that a receiver may see. If it is empty, any will do.
	Sources []netip.Prefix
	// As, if set, is the address that the sender claims.
	As netip.Addr
	// Largest, if set, limits the size of its packets.
	Largest int
	// Name is what a query asks for.
	Name string
}

func (r Route) recorded() *history.OfferRoute {
	if r.Offer == "" {
		return nil
	}
	route := &history.OfferRoute{Offer: r.Offer, Destination: r.To.String(), Receivers: r.Receivers, Name: r.Name}
	for _, source := range r.Sources {
		route.Sources = append(route.Sources, source.String())
	}
	if r.As.IsValid() {
		route.As = r.As.String()
	}
	return route
}

func (r Route) answeredBy(e *endpoint) bool { return slices.Contains(r.Receivers, e.index) }

func (r Route) permits(source netip.Addr) bool {
	return len(r.Sources) == 0 || slices.ContainsFunc(r.Sources, func(p netip.Prefix) bool { return p.Contains(source) })
}

// plainRoute leads straight to an endpoint.
func (p *Prober) plainRoute(from, to *endpoint) Route {
	route := Route{To: netip.AddrPortFrom(to.Address.Addr(), Port), Receivers: []int{to.index}}
	// A host chooses among its addresses, and commonly sees a workload under that of its node.
	if own := from.Address.Addr(); !p.receiver.allowed.Masquerade && from.Tenant != 0 && to.Tenant != 0 {
		route.Sources = []netip.Prefix{netip.PrefixFrom(own, own.BitLen())}
	}
	return route
}

// AddVirtual adds an endpoint that only stands for an address, such as a service's, and returns its index.
func (p *Prober) AddVirtual() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endpoints = append(p.endpoints, &endpoint{index: len(p.endpoints), udp: -1, icmp: -1, link: -1})
	return len(p.endpoints) - 1
}

// Listen has an endpoint take UDP and TCP probes at one more port, unless it does already.
func (p *Prober) Listen(index int, port uint16) error {
	p.mu.Lock()
	e := p.endpoints[index]
	_, listens := e.ports[port]
	p.mu.Unlock()
	if listens {
		return nil
	}
	var udp, listener int
	if err := e.Stack.Enter(func() (err error) {
		udp, listener, err = e.family.listen(port)
		return err
	}); err != nil {
		return fmt.Errorf("listen for probes at the port %d: %w", port, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	e.ports[port] = []int{udp, listener}
	p.sockets.watch(udp, unix.EPOLLIN, func() { p.receiver.readUDP(e, udp) })
	p.sockets.watch(listener, unix.EPOLLIN, func() { p.receiver.accept(e, listener) })
	return nil
}

// OpenRoute starts to probe a path of an offer, and returns its index. If that is a held connection to a service,
// and it takes the place of another whose backend may still answer, the connection stays.
func (p *Prober) OpenRoute(from, to int, kind history.Kind, route Route, replaces []int) (int, error) {
	p.mu.Lock()
	sender := p.endpoints[from]
	p.mu.Unlock()
	claiming := -1
	if route.As.IsValid() {
		if err := sender.Stack.Enter(func() (err error) {
			if claiming, err = sender.family.socket(unix.SOCK_DGRAM, 0); err != nil {
				return err
			}
			return errors.Join(unix.SetsockoptInt(claiming, sender.family.level, sender.family.transparent, 1), unix.Bind(claiming, sockaddr(netip.AddrPortFrom(route.As, 0))))
		}); err != nil {
			return 0, fmt.Errorf("prepare to send as %s: %w", route.As, err)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.open(sender, p.endpoints[to], kind, route)
	if t.claiming = claiming; route.Offer == history.WayOut {
		p.waysOut = append(p.waysOut, t)
	}
	for _, index := range replaces {
		old := p.paths[index]
		same := old.Closed == 0 && old.from == sender && old.route.To == route.To && route.Offer == history.Service
		if same && kind == history.HeldTCP && old.established && route.answeredBy(old.incoming.at) {
			t.held, t.established, t.incoming, old.held = old.held, true, old.incoming, -1
			p.close(old)
		}
	}
	return t.index, nil
}

// Knock has each datagram of some paths to services take a new port, in place of those that it last named.
func (p *Prober) Knock(paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.knocking = slices.Clone(paths)
}

// knock sends a datagram from a new port. A flow that the lab began before its service existed could stay tracked without it.
func (s *sockets) knock(t *path, r record) error {
	fd, err := -1, netns.Set(t.from.network)
	if err == nil {
		fd, err = t.from.family.socket(unix.SOCK_DGRAM, 0)
	}
	if err != nil {
		s.fail(err)
		return err
	}
	defer s.release(fd)
	return unix.Sendto(fd, r.bytes(), 0, sockaddr(t.route.To))
}

// ClosePaths ends some paths. Their probes in flight count for nothing.
func (p *Prober) ClosePaths(paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, index := range paths {
		if t := p.paths[index]; t.Closed == 0 {
			p.close(t)
		}
	}
	p.forgetClosed()
}

func (p *Prober) close(t *path) {
	for _, sent := range t.flight {
		p.sockets.hangUp(t, sent)
	}
	p.sockets.release(t.held)
	p.sockets.release(t.claiming)
	t.flight, t.held, t.claiming, t.Closed = nil, -1, -1, p.clock()
	t.muted = true // it may still be on a list
	p.touch(t)
}

func (p *Prober) forgetClosed() {
	closed := func(t *path) bool { return t.Closed != 0 }
	p.schedule.forget(closed)
	p.waiting, p.waysOut = slices.DeleteFunc(p.waiting, closed), slices.DeleteFunc(p.waysOut, closed)
}

// Renew lets some held connections be opened again when they lose a probe, in place of those that it last named.
func (p *Prober) Renew(paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.renewable = paths
}

// renew gives up a held connection that has lost a probe, if it may be opened again.
func (p *Prober) renew(t *path, lost *probe) {
	if t.established && lost.number > t.dialled && slices.Contains(p.renewable, t.index) {
		p.sockets.release(t.held)
		t.held, t.established = -1, false
	}
}

// Fail has Collect report that some paths could not be probed.
func (p *Prober) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sockets.fail(err)
}
