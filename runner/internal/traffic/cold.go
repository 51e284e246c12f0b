package traffic

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// coldPackets bounds what a cold round adds. Each forgotten neighbour costs a broadcast to every node.
const coldPackets = 300

// Cool makes the workloads forget the neighbours that they have learned, those on disturbed nodes
// first, and hurries the UDP paths. It does nothing, and reports so, unless the check has seen all of
// those: forgetting cures a stale entry that a later check has yet to find.
func (t *Traffic) Cool(c history.Check) (cooled bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var paths []int
	nodes := map[string]bool{}
	for _, p := range t.paths {
		if p.kind == history.UDP {
			if !requires(c, p) {
				return false, nil
			}
			paths, nodes[p.from.Node] = append(paths, p.index), true
		}
	}
	workloads, entries := t.disturbedFirst(), max(1, coldPackets/max(1, len(nodes)))
	for _, a := range workloads[:min(len(workloads), entries)] {
		ofFamily := func(n netlink.Neigh) bool { return (n.Family == netlink.FAMILY_V6) == a.address().Is6() }
		if err := forget(a.workload.Netlink(), max(1, entries/len(workloads)), ofFamily); err != nil {
			return false, fmt.Errorf("flush the neighbours of %s: %w", a.Name, err)
		}
	}
	if err := t.Offers.cool(c); err != nil {
		return false, err
	}
	if len(paths) <= coldPackets { // a large lab's survey has an order of its own
		t.prober.Hurry(paths)
	}
	return true, nil
}

// disturbedFirst lists the workloads, beginning with those on the nodes that the next check is about.
func (t *Traffic) disturbedFirst() []*endpoint {
	disturbed := t.model.Disturbed()
	calm := func(a *endpoint) bool { return !slices.Contains(disturbed, a.Node) }
	return slices.Concat(slices.DeleteFunc(t.workloads(), calm), slices.DeleteFunc(t.workloads(), func(a *endpoint) bool { return !calm(a) }))
}

// neighbours lists those that a stack has learned. One that is still being asked for is not among them.
func neighbours(stack *netlink.Handle) ([]netlink.Neigh, error) {
	const learned = netlink.NUD_REACHABLE | netlink.NUD_STALE | netlink.NUD_DELAY | netlink.NUD_PROBE
	entries, err := topology.Dump(func() ([]netlink.Neigh, error) { return stack.NeighList(0, netlink.FAMILY_ALL) })
	return slices.DeleteFunc(entries, func(n netlink.Neigh) bool { return n.State&learned == 0 || n.Flags&netlink.NTF_EXT_LEARNED != 0 }), err
}

// forget deletes at most so many of those that are wanted.
func forget(stack *netlink.Handle, most int, wanted func(netlink.Neigh) bool) error {
	entries, err := neighbours(stack)
	entries = slices.DeleteFunc(entries, func(n netlink.Neigh) bool { return !wanted(n) })
	for _, entry := range entries[:min(len(entries), most)] {
		if failed := stack.NeighDel(&entry); !errors.Is(failed, unix.ENOENT) && !errors.Is(failed, unix.ENODEV) {
			err = errors.Join(err, failed)
		}
	}
	return err
}
