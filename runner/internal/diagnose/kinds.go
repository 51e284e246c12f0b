package diagnose

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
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
	}
	return nil
}
