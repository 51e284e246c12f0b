// Package usage finds out what an implementation really uses, from the packets that cross it. A fault of
// a switch, a link or a table that none crosses would prove nothing.
package usage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/evidence"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// Usage remembers what it has seen in use. What one host of a group uses, all of them do: a node may
// have no workload yet, or an earlier fault may have stopped its traffic.
type Usage struct {
	impl   *fixtures.Implementation
	driver *fixtures.Driver
	// endpoints lists those that are being probed.
	endpoints func() []history.Endpoint

	mu sync.Mutex
	// used is nil before the baseline, when nothing is judged and so nothing is refused.
	used map[thing]bool
}

type thing struct{ group, kind, name string }

// New returns a usage that has seen nothing.
func New(impl *fixtures.Implementation, driver *fixtures.Driver, endpoints func() []history.Endpoint) *Usage {
	return &Usage{impl: impl, driver: driver, endpoints: endpoints}
}

// Survey reads what the baseline's packets have crossed, and tells the part that each host has in the
// network. crossing counts the paths between nodes, each of which has had a probe.
func (u *Usage) Survey(crossing int) (parts []model.Host, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.used = map[thing]bool{}
	hosts, carries := u.driver.Lab.Hosts(), map[string]bool{}
	for _, h := range running(hosts) {
		links, err := u.readLinks(h)
		if err != nil {
			return nil, err
		}
		carries[h.Group] = carries[h.Group] || crossing > 0 && slices.ContainsFunc(links, func(link netlink.Link) bool {
			return link.Attrs().Name == topology.UnderlayLink && bothWays(link) >= uint64(crossing)
		})
	}
	for _, h := range hosts {
		part := model.Host{ID: h.ID, Node: h.Group == fixtures.NodeGroup}
		switch part.External, part.Edge = h.External, h.Group == u.impl.GatewayGroup(); {
		case part.Edge: // it uses the lab's networks for the outside's sake
			part.Control = u.controls(h)
		case !part.Node:
			part.Control, part.Gateway = u.serves(h), carries[h.Group]
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// Networks lists those on which the survey saw the nodes send and receive.
func (u *Usage) Networks() (kinds []history.Kind) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.used[thing{fixtures.NodeGroup, "link", topology.UnderlayLink}] {
		kinds = append(kinds, history.Underlay)
	}
	if u.used[thing{fixtures.NodeGroup, "link", topology.ManagementLink}] {
		kinds = append(kinds, history.Management)
	}
	return kinds
}

// serves reports whether the nodes may depend on a host.
func (u *Usage) serves(h *topology.Host) bool {
	return u.controls(h) || u.used[thing{h.Group, "link", topology.ManagementLink}] || u.used[thing{h.Group, "link", topology.UnderlayLink}]
}

// controls reports whether the manifest gives a host a part in the control plane.
func (u *Usage) controls(h *topology.Host) bool {
	return h.Group == string(selector.Control) || u.impl.RunsCommandsOn(h.Group) ||
		slices.ContainsFunc(u.impl.Roles(h.Group), func(role string) bool { return role == "controller" || role == "store" || role == "bus" })
}

func running(hosts []*topology.Host) []*topology.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *topology.Host) bool { return !h.Running() })
}

// bothWays leaves out what a link only hears or only floods.
func bothWays(link netlink.Link) uint64 {
	counts := link.Attrs().Statistics
	return min(counts.RxPackets, counts.TxPackets)
}

// readLinks notes the links of a host that have carried packets, and the bridges that those are on. The caller holds u.mu.
func (u *Usage) readLinks(h *topology.Host) ([]netlink.Link, error) {
	links, err := topology.Dump(h.Netlink().LinkList)
	carrying := map[int]bool{}
	for _, link := range links {
		if bothWays(link) > 0 {
			carrying[link.Attrs().Index], carrying[link.Attrs().MasterIndex] = true, true
		}
	}
	for _, link := range links {
		if carrying[link.Attrs().Index] {
			u.used[thing{h.Group, "link", link.Attrs().Name}] = true
		}
	}
	return links, err
}

// require returns an error that says why, unless the thing has been seen in use or find sees it now.
func (u *Usage) require(t thing, find func(context.Context) (bool, error), why string, args ...any) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.used == nil || u.used[t] {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	found, err := find(ctx)
	if u.used[t] = found; err != nil || found {
		return blame.Harness(err)
	}
	return blame.Unused(why, args...)
}

// Link returns an error unless a link has carried packets, or the control plane has a record of it, which match judges.
func (u *Usage) Link(h *topology.Host, name string) error {
	t := thing{h.Group, "link", name}
	return u.require(t, func(ctx context.Context) (bool, error) {
		if _, err := u.readLinks(h); err != nil || u.used[t] {
			return u.used[t], err
		}
		rows, _ := evidence.Rows(ctx, u.driver) // if they cannot be listed, they show nothing
		return slices.ContainsFunc(rows, func(row history.Row) bool { return row.Key == name }), nil
	}, "the implementation sends no packet over %s on %s", name, h.ID)
}

// Switch returns an error unless probes cross a bridge of a host's OVS or, with no name, any of the implementation's.
func (u *Usage) Switch(h *topology.Host, bridge string) error {
	what := "the OVS of " + h.ID
	if bridge != "" {
		what = bridge + " on " + h.ID
	}
	return u.require(thing{h.Group, "bridge", bridge}, func(ctx context.Context) (bool, error) {
		switches := func(h *topology.Host) bool { return h.OVS() != nil && h.OVS().Responsive() }
		var counters []func() (uint64, error)
		for _, seen := range u.carriers(h, switches) {
			names, err := seen.OVS().BridgeNames(ctx)
			if err != nil {
				return false, err
			}
			for _, name := range names {
				if bridge == "" || name == bridge {
					counters = append(counters, func() (uint64, error) { return seen.OVS().Carried(ctx, name) })
				}
			}
		}
		return grows(counters...)
	}, "no probe crosses %s", what)
}

// carriers lists the hosts that show what a host uses. A gateway that stands by uses what the active one does.
func (u *Usage) carriers(h *topology.Host, fit func(*topology.Host) bool) []*topology.Host {
	if h.Group == u.impl.GatewayGroup() {
		return slices.DeleteFunc(running(u.driver.Group(h.Group)), func(other *topology.Host) bool { return !fit(other) })
	}
	if seen := u.probed(h, fit); seen != nil {
		return []*topology.Host{seen}
	}
	return nil
}

// probed is the host itself if it is fit and has probes, or else another of its group, or nil.
func (u *Usage) probed(h *topology.Host, fit func(*topology.Host) bool) *topology.Host {
	endpoints := u.endpoints()
	for _, other := range running(append([]*topology.Host{h}, u.driver.Group(h.Group)...)) {
		probed := slices.ContainsFunc(endpoints, func(e history.Endpoint) bool { return e.Node == other.ID })
		if fit(other) && (probed || h.Group != fixtures.NodeGroup) {
			return other
		}
	}
	return nil
}

// grows reports whether any counter rises as fast as probes make it, and a daemon's heartbeat does not.
func grows(counters ...func() (uint64, error)) (bool, error) {
	const looks, pause, least = 40, 25 * time.Millisecond, 12
	first := make([]uint64, len(counters))
	for look := 0; look < looks && len(counters) > 0; look++ {
		for i, read := range counters {
			count, err := read()
			if look == 0 {
				first[i] = count
			}
			if err != nil || count >= first[i]+least {
				return err == nil, err
			}
		}
		time.Sleep(pause)
	}
	return false, nil
}
