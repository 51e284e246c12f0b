package diagnose

import (
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

// onlyKind says what it means that the paths of one kind are broken and no others, where no trace can follow them.
func onlyKind(f *failure) []cause {
	broken := f.finding.Broken
	if len(broken) == 0 || f.finding.Invariant != history.Converge {
		return nil
	}
	all := func(is func(history.Kind) bool) bool {
		return !slices.ContainsFunc(broken, func(index int) bool { return !is(f.Paths[index].Kind) })
	}
	switch {
	case all(history.Kind.OfNodes):
		return []cause{newCause(direct, "a node is cut off", "", "",
			"the workloads' paths work, but a node's own do not: a filter, a route or an address of the host itself is wrong")}
	case all(func(kind history.Kind) bool { return kind == history.Fragmented }):
		return []cause{newCause(direct, "fragments are lost", "", "",
			"whole datagrams arrive and fragments do not: a rule that matches on ports, or tracks connections, may not see theirs")}
	case all(func(kind history.Kind) bool { return kind == history.Flooded }):
		return []cause{newCause(direct, "broadcasts are lost", "", "",
			"unicasts arrive and broadcasts do not: a port or a tunnel is missing from where the tenant's broadcasts are flooded")}
	}
	return nil
}

// doubled finds the flows that send a packet out of one port twice, if probes arrived more than once.
func doubled(f *failure) (list []cause) {
	if f.finding.Invariant != history.Intact || !slices.ContainsFunc(f.Flaws, func(flaw history.Flaw) bool { return flaw.Damage == history.Repeated }) {
		return nil
	}
	for _, host := range f.after.Hosts {
		for _, bridge := range host.Bridges {
			for _, rule := range flow.Programmed(bridge.Flows) {
				// Between two outputs that are apart, the packet may have been changed.
				actions := strings.Split(rule.Actions, ",")
				for i, action := range actions[1:] {
					if strings.HasPrefix(action, "output:") && action == actions[i] {
						list = append(list, newCause(direct, "outputs twice on "+bridge.Name, host.ID, bridge.Name,
							"on %s, %s table %d sends to one port twice: %s", host.ID, bridge.Name, rule.Table, clip(rule.Rule())))
					}
				}
			}
		}
	}
	return list
}
