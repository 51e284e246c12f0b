package watch

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// keptAfter is the age from which a connection is one that its program keeps, and not a single poll.
const keptAfter = 150 * time.Millisecond

// Connections knows the control connections that the services keep. A service that has lost one has yet
// to hear what changed, however well the old flows forward, and no fixed time can know its back-off.
type Connections struct {
	lab *topology.Lab
	now func() time.Duration

	mu sync.Mutex
	// open holds the connections of the latest look, by their ids.
	open map[uint32]*connection
	// kept holds what each service has been seen to keep a connection to, and managed the hosts at either
	// end of one that crosses the management network.
	kept    map[link]bool
	managed map[*topology.Host]bool
	// misled holds when a service was last seen to hold a severed connection.
	misled map[link]time.Duration
	// next is the earliest time for another look, which keeps their cost a small share.
	next time.Duration
}

// link is a service, and what it connects to.
type link struct{ host, service, to string }

type connection struct {
	topology.Connection
	link link
	// seen is when it was first seen, and working since when it has been seen to work, or 0.
	seen, working time.Duration
	// severed is set if the lab drops its packets for good, and outwaited once a check has waited a whole bound for it to be closed.
	severed, outwaited bool
}

func newConnections(lab *topology.Lab, now func() time.Duration) *Connections {
	return &Connections{lab: lab, now: now, kept: map[link]bool{}, managed: map[*topology.Host]bool{}, misled: map[link]time.Duration{}}
}

// read looks at the lab. The caller holds c.mu.
func (c *Connections) read() error {
	began := c.now()
	found, err := c.lab.Connections()
	now, old := c.now(), c.open
	c.open = map[uint32]*connection{}
	owners := map[*topology.Host]map[uint32]string{}
	for _, f := range found {
		known := old[f.ID]
		if known == nil {
			if owners[f.Host] == nil {
				owners[f.Host] = ownersOn(f.Host)
			}
			known = &connection{link: linkOf(f, owners[f.Host]), seen: now}
		}
		if known.Connection, known.working = f, cmp.Or(known.working, now); !f.Works || known.severed {
			known.working = 0
		}
		if c.open[f.ID] = known; known.working != 0 && began-known.seen >= keptAfter {
			if known.link.service != "" {
				c.kept[known.link] = true
			}
			if f.Managed != nil {
				c.managed[f.Host], c.managed[f.Managed] = true, true
			}
		}
	}
	c.next = c.now() + max(keptAfter/2, 20*(now-began))
	return err
}

// linkOf names no service for a connection within one, such as containerd's to a container's shim, which
// may end for good with its purpose.
func linkOf(c topology.Connection, owners map[uint32]string) link {
	if owners[c.ID] == owners[c.Peer] {
		return link{c.Host.ID, "", c.To}
	}
	return link{c.Host.ID, owners[c.ID], c.To}
}

// ownersOn names the service that has each socket of a host. The lab's container engine is none of the implementation's.
func ownersOn(h *topology.Host) map[uint32]string {
	owners := map[uint32]string{}
	for _, service := range h.Services() {
		if config := service.Config(); config.Role != "dockerd" {
			for _, id := range service.Processes().Sockets() {
				owners[id] = config.Name
			}
		}
	}
	return owners
}

// Kept reports whether a host has been at either end of a lasting connection on the management network.
func (c *Connections) Kept(h *topology.Host) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for looks := 0; looks < 2 && !c.managed[h]; looks++ {
		time.Sleep(time.Duration(looks) * keptAfter)
		if err := c.read(); err != nil {
			return false, err
		}
	}
	return c.managed[h], nil
}

// Sever notes that a host's open connections on the management network are about to lead nowhere. Their
// other ends are not told.
func (c *Connections) Sever(h *topology.Host) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.read(); err != nil {
		return err
	}
	for _, open := range c.open {
		open.severed = open.severed || open.Managed == h || open.Managed != nil && open.Host == h
	}
	return nil
}

// giveUp forgets the connections that did not come back within a bound, until they are seen again.
func (c *Connections) giveUp(list []history.Reconnection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range list {
		if r.At != 0 {
			continue
		}
		lost := link{r.Host, r.Service, r.To}
		delete(c.kept, lost)
		for _, open := range c.open {
			open.outwaited = open.outwaited || open.severed && open.link == lost
		}
	}
}

// awaited tells since when each kept connection of a service that is meant to run has worked, or 0.
func (c *Connections) awaited(excused []string) map[link]time.Duration {
	wanted := map[[2]string]bool{}
	for _, h := range c.lab.Hosts() {
		for _, service := range h.Services() {
			wanted[[2]string{h.ID, service.Config().Name}] = service.Wanted() && !slices.Contains(excused, h.ID)
		}
	}
	since := map[link]time.Duration{}
	for l := range c.kept {
		if wanted[[2]string{l.host, l.service}] {
			since[l] = 0
		}
	}
	c.date(since)
	return since
}

// date gives each link the time since which it has worked. A service with a pool is not back while it still holds a
// connection that leads nowhere, and so only since it was last seen to.
func (c *Connections) date(since map[link]time.Duration) {
	for _, open := range c.open {
		if known, ok := since[open.link]; ok && open.working != 0 && (known == 0 || open.working < known) {
			since[open.link] = open.working
		}
	}
	for _, open := range c.open {
		if _, ok := since[open.link]; ok && open.severed && !open.outwaited {
			since[open.link], c.misled[open.link] = 0, c.now()
		}
	}
	for l, working := range since {
		if working != 0 {
			since[l] = max(working, c.misled[l])
		}
	}
}
