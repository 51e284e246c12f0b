package topology

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/topology/internal/filter"
)

// Partition silently drops the frames between a host and some peers, until heal is called. Of loss, only KeepIn and
// KeepOut count. It returns once a frame of the lab's own has been dropped in each direction, and heal tells how many others were.
func (n *Network) Partition(h *Host, peers []*Host, loss Loss) (heal func() (dropped uint64, err error), err error) {
	witness := slices.IndexFunc(peers, (*Host).Running)
	if witness < 0 {
		return nil, fmt.Errorf("every host that %s is to be cut off from is switched off", h.ID)
	}
	var set chains
	cut := func(ends func(peer *Host) (from, to *Host)) error {
		var rules []filter.Rule
		for _, peer := range peers {
			from, to := ends(peer)
			rules = append(rules, filter.And(filter.From(n.port(from)), filter.To(n.port(to)), filter.Drop()))
		}
		if err := set.add(n.faults.filter.Crossing(rules...)); err != nil {
			return err
		}
		from, _ := ends(peers[witness])
		// The bridge offers a frame for nobody to every port.
		return set.prove(func() error { return n.sendFrom(from, 0) })
	}
	if !loss.KeepOut {
		err = cut(func(peer *Host) (*Host, *Host) { return h, peer })
	}
	if err == nil && !loss.KeepIn {
		err = cut(func(peer *Host) (*Host, *Host) { return peer, h })
	}
	if err != nil {
		return nil, fmt.Errorf("partition the %s network at %s: %w", n, h.ID, err)
	}
	return set.remove, nil
}
