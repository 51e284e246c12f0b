package steps

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// departed lists the workloads and nodes that have gone for good. One that died with its node and is
// to come back has not.
func (l *Lab) departed() (gone []history.Departed) {
	staying, held, awaiting := l.Driver.Workloads(), map[string]bool{"": true}, map[string]bool{}
	for _, h := range l.Driver.Lab.Hosts() {
		dead := l.Runtime.Dead(h)
		staying, awaiting[h.ID] = append(staying, dead...), len(dead) > 0
		held[h.UnderlayIP.String()], held[h.ManagementIP.String()] = true, true
	}
	for _, w := range staying {
		held[w.Address.Addr().String()], held[w.MAC.String()] = true, true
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
	for h := range l.removed.all() {
		gone = append(gone, history.Departed{Node: h.ID, Addresses: free(h.UnderlayIP.String(), h.ManagementIP.String())})
	}
	slices.SortStableFunc(gone, func(a, b history.Departed) int { return cmp.Compare(a.Node, b.Node) })
	return gone
}
