package traffic

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
)

// portless lists the kinds that show no port to a policy which can only allow ports, and so may be stopped by any rule.
// The kernel's conntrack hands on a whole datagram, but that of OVS's userspace datapath the fragments again.
func portless(config Config) []history.Kind {
	switch {
	case !config.Impl.PolicyStopsICMP():
		return nil
	case config.Userspace && config.Impl.Lacks("ovs") == "":
		return []history.Kind{history.ICMP, history.Fragmented}
	}
	return []history.Kind{history.ICMP}
}

// mayStop reports whether a rule that is in force may stop a kind between the ends of a path.
func (o *Offers) mayStop(kind history.Kind, p path) bool {
	return slices.Contains(o.portless, kind) && !p.from.Host && !p.to.Host && slices.ContainsFunc(o.wanted.Rules, func(rule model.Rule) bool {
		return !rule.Allowed && rule.From == p.from.Name && rule.To == p.to.Name
	})
}

// dropPortless takes the paths that a rule may stop off the list, and returns them to be closed.
func (o *Offers) dropPortless() (dropped []int) {
	o.traffic.paths = slices.DeleteFunc(o.traffic.paths, func(p path) bool {
		stopped := o.mayStop(p.kind, p)
		if stopped {
			dropped = append(dropped, p.index)
		}
		return stopped
	})
	return dropped
}
