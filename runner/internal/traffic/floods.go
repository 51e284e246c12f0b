package traffic

import (
	"fmt"
	"net/netip"

	"github.com/reconverge/reconverge/reports/history"
)

// openFloods opens the paths on which a broadcast must arrive, if the manifest says that broadcasts do. A switch
// keeps a list for each tenant of where to flood, so there is a path for each tenant and pair of nodes, and one
// into each workload. Only the target and the first few other nodes take part, since each probe goes to every node.
func (t *Traffic) openFloods() {
	if !declares(t.config.Impl, "broadcast") {
		return
	}
	among := map[string]bool{t.config.Conditions.Target: true}
	for _, a := range t.workloads() {
		if len(among) < maxBroadcasters {
			among[a.Node] = true
		}
	}
	t.openCover(history.Flooded, func(p path) []end {
		from, to := p.from.own.Prefix, p.to.own.Prefix
		if !among[p.from.Node] || !among[p.to.Node] || !hasBroadcast(from) || from.Masked() != to.Masked() {
			return nil
		}
		return []end{{name: fmt.Sprint(p.from.Tenant, " ", p.from.Node, " ", p.to.Node)}, {name: p.to.Name, inbound: true}}
	})
}

func hasBroadcast(subnet netip.Prefix) bool { return subnet.Addr().Is4() && subnet.Bits() < 31 }
