package diagnose

import (
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// unanswered finds the workloads that DHCP or the DNS has failed.
func unanswered(f *failure) (list []cause) {
	if f.finding.Invariant != history.Converge {
		return nil
	}
	for _, p := range f.Paths {
		e := f.endpointAt(p.From)
		if p.Kind != history.Renewal || p.Closed != 0 {
			continue
		}
		w := find(f.after.Workloads, func(w *history.WorkloadState) bool { return w.Name == e.Name })
		if w != nil && !slices.ContainsFunc(w.Links, func(link history.Link) bool {
			return slices.ContainsFunc(link.Addresses, func(address string) bool { return strings.HasPrefix(address, e.Address+"/") })
		}) {
			list = append(list, newCause(root, "no lease", e.Node, "", "DHCP has not given %s on %s its address %s", e.Name, e.Node, e.Address))
		}
	}
	if slices.ContainsFunc(f.finding.Broken, func(index int) bool { return !f.Paths[index].Kind.Asks() }) {
		return list
	}
	for _, index := range f.finding.Broken {
		p := f.Paths[index]
		if from := f.endpointAt(p.From); p.Kind == history.Renewal {
			list = append(list, newCause(direct, "no renewal", from.Node, "",
				"packets are forwarded, but %s does not renew the lease of %s, which will lose its address when that runs out", p.Route.Destination, from.Name))
		} else {
			list = append(list, newCause(direct, "no name", from.Node, "",
				"packets are forwarded, but %s does not tell %s that %s is %s, and no other address", p.Route.Destination, from.Name, p.Route.Name, f.endpointAt(p.To).Address))
		}
	}
	return list
}
