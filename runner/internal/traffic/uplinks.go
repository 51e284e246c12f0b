package traffic

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// maxRing bounds the nodes whose own reach one check tries.
const maxRing = 6

// Uplinks is the nodes' own reach, on the underlay and on management. Its paths last for one check, so
// that they always have the addresses that the nodes have.
type Uplinks struct {
	traffic *Traffic

	mu sync.Mutex
	// kinds are the networks on which the nodes reached each other at the baseline.
	kinds []history.Kind
	// spared are the links that the scenario itself may have cut.
	spared map[uplink]bool
}

type uplink struct {
	host *topology.Host
	kind history.Kind
}

func (u uplink) address() netip.Addr {
	if u.kind == history.Management {
		return u.host.ManagementIP
	}
	return u.host.UnderlayIP
}

// Ring is open paths, each from one node to the next.
type Ring struct {
	traffic *Traffic
	paths   []path
	inUse   map[hop]bool
	fresh   bool
}

type hop struct{ from, to *endpoint }

// Prove tries the networks, and keeps those that work for the checks to come. They must be ones that the
// implementation is known to use: on any other, the echoes would pass for its packets.
func (u *Uplinks) Prove(kinds []history.Kind) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	ring, err := u.open(kinds, model.Every)
	if err != nil {
		return err
	}
	silent := ring.sound()
	for _, kind := range kinds {
		if slices.ContainsFunc(silent, func(link uplink) bool { return link.kind == kind }) {
			u.traffic.record.Add(history.Event{Uncovered: fmt.Sprintf("converge of the nodes' own reach on the %s network, because they answered no ping there at the baseline", kind)})
		} else {
			u.kinds = append(u.kinds, kind)
		}
	}
	return ring.Close()
}

// Open opens the selected paths that no fault is in the way of.
func (u *Uplinks) Open(selected model.Selection) (*Ring, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.open(u.kinds, selected)
}

func (u *Uplinks) open(kinds []history.Kind, selected model.Selection) (*Ring, error) {
	t := u.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	ring := &Ring{traffic: t, inUse: map[hop]bool{}}
	for _, kind := range kinds {
		var ends []*endpoint
		for _, a := range t.disturbedFirst() {
			link := uplink{a.host, kind}
			end := &endpoint{host: a.host, Endpoint: history.Endpoint{Name: a.Node, Node: a.Node, Host: true, Address: link.address().String()}}
			if len(ends) < maxRing && a.host.Running() && !u.spared[link] && t.model.Connected(a.Node, kind) &&
				selected(model.Path{From: end.Endpoint, To: end.Endpoint, Kind: kind}) &&
				!slices.ContainsFunc(ends, func(other *endpoint) bool { return other.host == a.host }) {
				ends = append(ends, end)
			}
		}
		if len(ends) < 2 {
			continue
		}
		for _, end := range ends {
			var err error
			address := only(uplink{end.host, kind}.address())[0]
			if end.index, err = t.prober.AddEndpoint(probe.Endpoint{Stack: end.host, Address: address, EchoOnly: true}); err != nil {
				return nil, err
			}
			t.record.Add(history.Event{Endpoint: &end.Endpoint})
		}
		for i, end := range ends {
			ring.paths = append(ring.paths, t.open(end, ends[(i+1)%len(ends)], kind))
		}
	}
	return ring, ring.noteNeighbours()
}

// Around carries out a step by which the scenario may cut some hosts off management. What it cuts is
// not the implementation's to mend, and is asked for no more. What was cut before still is.
func (u *Uplinks) Around(hosts []*topology.Host, step func() error) error {
	before, err := u.soundManagement()
	if err != nil {
		return err
	}
	if err := step(); err != nil {
		return err
	}
	after, err := u.soundManagement()
	for _, h := range hosts {
		if worked, tried := before[h]; !after[h] && (worked || !tried) {
			if u.Spare(h, history.Management); worked {
				u.traffic.record.Note("the scenario cut %s off the management network, so its own reach there is judged no more", h.ID)
			}
		}
	}
	return err
}

// soundManagement tells, of each node that could be tried, whether its paths work.
func (u *Uplinks) soundManagement() (map[*topology.Host]bool, error) {
	ring, err := u.Open(func(p model.Path) bool { return p.Kind == history.Management })
	if err != nil {
		return nil, err
	}
	works, silent := map[*topology.Host]bool{}, ring.sound()
	for _, p := range ring.paths {
		works[p.from.host] = !slices.Contains(silent, uplink{p.from.host, p.kind})
	}
	return works, ring.Close()
}

// Spare leaves a host's reach on one network out of the checks to come.
func (u *Uplinks) Spare(h *topology.Host, kind history.Kind) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spared[uplink{h, kind}] = true
}

// sound returns the ends of the paths that do not answer.
func (r *Ring) sound() (silent []uplink) {
	var indexes []int
	for _, p := range r.paths {
		indexes = append(indexes, p.index)
	}
	for i, answered := range r.traffic.prober.Sound(indexes) {
		if p := r.paths[i]; !answered {
			silent = append(silent, uplink{p.from.host, p.kind}, uplink{p.to.host, p.kind})
		}
	}
	return silent
}

// eachNeighbour calls do with the stack at each end of each path, and a test for its entry of the other end.
func (r *Ring) eachNeighbour(do func(at hop, stack *netlink.Handle, isPeer func(netlink.Neigh) bool) error) error {
	for _, p := range r.paths {
		for _, at := range []hop{{p.from, p.to}, {p.to, p.from}} {
			peer := net.ParseIP(at.to.Address)
			if err := do(at, at.from.host.Netlink(), func(n netlink.Neigh) bool { return n.IP.Equal(peer) }); err != nil {
				return fmt.Errorf("the neighbours of %s: %w", at.from.Node, err)
			}
		}
	}
	return nil
}

// noteNeighbours notes which ends have each other's entries in use already.
func (r *Ring) noteNeighbours() error {
	return r.eachNeighbour(func(at hop, stack *netlink.Handle, isPeer func(netlink.Neigh) bool) error {
		entries, err := neighbours(stack)
		r.inUse[at] = slices.ContainsFunc(entries, func(n netlink.Neigh) bool { return isPeer(n) && n.State != netlink.NUD_STALE })
		return err
	})
}

// Refresh has the nodes ask for each other's MACs again, once. The lab may have replaced a link, and
// an implementation that does not use the kernel's entries owes them nothing.
func (r *Ring) Refresh() error {
	if r.fresh {
		return nil
	}
	r.fresh = true
	return r.eachNeighbour(func(_ hop, stack *netlink.Handle, isPeer func(netlink.Neigh) bool) error {
		return forget(stack, 1, isPeer)
	})
}

// Close ends the paths, and takes away the neighbour entries that only they have used. Those would
// pass for the implementation's.
func (r *Ring) Close() error {
	for _, p := range r.paths {
		r.traffic.prober.RemoveEndpoint(p.from.index)
		r.traffic.model.Close(r.traffic.record.Now(), p.from.Endpoint)
	}
	return r.eachNeighbour(func(at hop, stack *netlink.Handle, isPeer func(netlink.Neigh) bool) error {
		if r.inUse[at] {
			return nil
		}
		return forget(stack, 1, isPeer)
	})
}
