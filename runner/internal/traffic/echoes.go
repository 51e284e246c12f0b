package traffic

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
)

// dropRuledEchoes takes the ICMP paths that a rule may stop off the list, for good, and returns them to be closed.
func (o *Offers) dropRuledEchoes() (dropped []int) {
	t := o.traffic
	if !t.config.Impl.PolicyStopsICMP() {
		return nil
	}
	t.paths = slices.DeleteFunc(t.paths, func(p path) bool {
		ruled := isRuledEcho(p, o.wanted.Rules)
		if ruled {
			dropped = append(dropped, p.index)
		}
		return ruled
	})
	return dropped
}

func isRuledEcho(p path, rules []model.Rule) bool {
	return p.kind == history.ICMP && !p.from.Host && !p.to.Host && slices.ContainsFunc(rules, func(rule model.Rule) bool {
		return !rule.Allowed && rule.From == p.from.Name && rule.To == p.to.Name
	})
}
