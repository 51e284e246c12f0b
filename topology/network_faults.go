package topology

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/filter"
)

// networkFaults is what is wrong with a network. All of it outlasts a reboot of a host.
type networkFaults struct {
	filter filter.Filter

	mu sync.Mutex
	// renewals put back on a new cable what went with the old one.
	renewals map[*func(*Host) error]bool
}

func (f *networkFaults) onPlug(renew func(*Host) error) (forget func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.renewals == nil {
		f.renewals = map[*func(*Host) error]bool{}
	}
	f.renewals[&renew] = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.renewals, &renew)
	}
}

func (f *networkFaults) reapply(h *Host) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for renew := range maps.Keys(f.renewals) {
		err = errors.Join(err, (*renew)(h))
	}
	return err
}

// Loss says which of a host's frames are dropped. The zero value is all, both ways.
type Loss struct {
	// KeepIn and KeepOut spare what the host receives, and what it sends.
	KeepIn, KeepOut bool
	// Percent, if set, is the share that is dropped, at random.
	Percent int
	// Above, if set, spares all but the IP packets that are larger.
	Above int
}

// Drop silently drops frames of a host, until heal is called. It returns once a frame of the lab's own
// has been dropped in each direction, and heal tells how many others were.
func (n *Network) Drop(h *Host, loss Loss) (heal func() (dropped uint64, err error), err error) {
	drop := filter.Drop()
	if loss.Percent > 0 {
		drop = filter.And(filter.Chance(loss.Percent), drop)
	}
	frames := []filter.Rule{nil}
	if loss.Above > 0 {
		frames = filter.Larger(loss.Above)
	}
	var set chains
	if !loss.KeepOut {
		err = set.add(n.faults.filter.Entering(filter.Each(filter.From(n.port(h)), frames, drop)...))
		if err == nil {
			err = set.prove(func() error { return n.sendFrom(h, loss.Above+1) })
		}
	}
	if err == nil && !loss.KeepIn {
		err = set.add(n.faults.filter.Leaving(filter.Each(filter.To(n.port(h)), frames, drop)...))
		if err == nil {
			err = set.prove(func() error { return n.sendTo(h, loss.Above+1) })
		}
	}
	if err != nil {
		return nil, fmt.Errorf("drop frames of %s on the %s network: %w", h.ID, n, err)
	}
	return set.remove, nil
}

// Refuse answers the IP packets to and from a host with a TCP reset or an ICMP error, until heal is
// called. It returns once a packet of the lab's own has been refused, and heal tells how many others were.
func (n *Network) Refuse(h *Host) (heal func() (refused uint64, err error), err error) {
	var set chains
	guard := func(sender *Host) error {
		match := filter.IP()
		if sender != h {
			match = nil
			for _, address := range n.addresses(h) {
				match = append(match, filter.Destination(address.Addr()))
			}
		}
		return set.add(n.faults.filter.OnPort(n.port(sender), filter.Reject(match)...))
	}
	if err = guard(h); err == nil {
		err = set.prove(func() error { return n.sendFrom(h, 0) })
	}
	for _, other := range h.lab.Hosts() {
		if err == nil && other != h && other.Running() {
			err = guard(other)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("refuse packets of %s on the %s network: %w", h.ID, n, err)
	}
	forget := n.faults.onPlug(guard)
	return func() (uint64, error) { forget(); return set.remove() }, nil
}

// DropConnections silently drops, for good, the TCP connections that a host has open to others on the
// network. It tells how many those are.
func (n *Network) DropConnections(h *Host) (int, error) {
	var sockets []*netlink.Socket
	err := h.Enter(func() (err error) {
		sockets, err = tcpSockets()
		return err
	})
	var rules []filter.Rule
	for _, socket := range sockets {
		near, far := tcpEnd(socket.ID.Source, socket.ID.SourcePort), tcpEnd(socket.ID.Destination, socket.ID.DestinationPort)
		if socket.State == netlink.TCP_ESTABLISHED && near.Addr() == n.ip(h) && far.Addr() != near.Addr() {
			rules = append(rules, filter.And(filter.Connection(near, far), filter.Drop()), filter.And(filter.Connection(far, near), filter.Drop()))
		}
	}
	if err == nil && len(rules) > 0 {
		_, err = n.faults.filter.Entering(rules...)
	}
	return len(rules) / 2, err
}

// Flap takes a host's carrier away for down and gives it back for up, until heal is called. It returns
// once the host has seen it go, and heal tells how often it went.
func (n *Network) Flap(h *Host, down, up time.Duration) (heal func() (times uint64, err error), err error) {
	set := func(change func(netlink.Link) error) error {
		port, err := netlink.LinkByName(n.port(h))
		if err == nil {
			err = change(port)
		}
		if _, off := errors.AsType[netlink.LinkNotFoundError](err); off || errors.Is(err, unix.ENODEV) {
			return nil
		}
		return err
	}
	if err := set(netlink.LinkSetDown); err != nil {
		return nil, err
	}
	if link, err := h.netlink.LinkByName(n.hostLink); err != nil || link.Attrs().RawFlags&unix.IFF_LOWER_UP != 0 {
		return nil, errors.Join(fmt.Errorf("%s of %s did not lose its carrier", n.hostLink, h.ID), err)
	}
	ctx, stop := context.WithCancel(context.Background())
	pause := func(duration time.Duration) bool {
		select {
		case <-ctx.Done():
		case <-time.After(duration):
		}
		return ctx.Err() == nil
	}
	times, ended := uint64(1), make(chan error, 1)
	go func() {
		var err error
		for ; err == nil; times++ {
			pause(down)
			if err = set(netlink.LinkSetUp); err != nil || !pause(up) {
				break
			}
			err = set(netlink.LinkSetDown)
		}
		ended <- err
	}()
	return func() (uint64, error) {
		stop()
		err := <-ended
		return times, err
	}, nil
}
