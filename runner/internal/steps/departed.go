package steps

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// departed lists the workloads and nodes that have gone for good, and the addresses that nodes have left.
// A workload that died with its node and is to come back has not gone.
func (l *Lab) departed() (gone []history.Departed) {
	staying, held, awaiting := l.Driver.Workloads(), map[string]bool{"": true}, map[string]bool{}
	for _, h := range l.Driver.Lab.Hosts() {
		dead := l.Runtime.Dead(h)
		staying, awaiting[h.ID] = append(staying, dead...), len(dead) > 0
		held[h.UnderlayIP.String()], held[h.ManagementIP.String()] = true, true
	}
	for _, w := range staying {
		held[w.Address.Addr().String()], held[w.IPv6.Addr().String()], held[w.MAC.String()] = true, true, true
	}
	free := func(addresses ...string) []string {
		return slices.DeleteFunc(addresses, func(address string) bool { return held[address] })
	}
	var ever []history.Endpoint
	l.Record.Read(func(h *history.History) { ever = slices.Clone(h.Endpoints) })
	for _, e := range ever {
		if addresses := free(e.Address, e.MAC); e.Workload() && (len(addresses) > 0 || l.Runtime.LastRemoved(e.Name) != nil) {
			gone = append(gone, history.Departed{Workload: e.Name, Node: e.Node, Addresses: addresses, Awaiting: awaiting[e.Node]})
		}
	}
	for h, name := range l.left.all() {
		gone = append(gone, history.Departed{Workload: name, Node: h.ID, Awaiting: awaiting[h.ID]})
	}
	for h := range l.removed.all() {
		gone = append(gone, history.Departed{Node: h.ID, Addresses: free(h.UnderlayIP.String(), h.ManagementIP.String())})
	}
	for address, h := range l.uplinks.all() {
		// The others learn of a new address only once its node is on.
		if addresses := free(address.String()); len(addresses) > 0 && h.Running() {
			gone = append(gone, history.Departed{Node: h.ID, Addresses: addresses, Moved: true})
		}
	}
	slices.SortStableFunc(gone, func(a, b history.Departed) int { return cmp.Compare(a.Node, b.Node) })
	return gone
}
