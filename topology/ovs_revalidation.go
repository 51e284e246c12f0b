package topology

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// revalidationLimit is how long after a port has left its cached flows are reckoned with. OVS itself logs a longer round as unreasonable.
const revalidationLimit = 2 * time.Second

// ForgetOldPorts returns once no cached flow is left of the ports that have just gone, as far as the last Sync knows them.
//
// A new port takes the lowest free number in the datapath, and OVS reports it as added before it has revalidated.
// Until then it gets the packets of the port that had that number, whatever the tables say. If the switch cannot be
// asked, this just returns: whoever then watches the port sees too much, and never too little.
func (o *OVS) ForgetOldPorts() {
	k := o.host.ports
	k.mu.Lock()
	deadline, view := k.vacated.Add(revalidationLimit), k.view
	k.mu.Unlock()
	if o.bare || time.Now().After(deadline) || view.AwaitsFlows || len(view.Bridges) == 0 || !o.Responsive() {
		return
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	var rounds sync.WaitGroup
	defer rounds.Wait()
	defer cancel()
	rounds.Go(func() {
		defer cancel()
		for range 2 { // the first may have begun before the port left
			_, _ = o.Run(ctx, ovs.AwaitRound...)
		}
	})
	bridge := slices.Min(slices.Collect(maps.Keys(view.Bridges)))
	_ = poll(ctx, func() bool {
		_, _ = o.Run(ctx, ovs.StartRound(bridge)...) // it only hurries
		return !o.Responsive()
	})
}
