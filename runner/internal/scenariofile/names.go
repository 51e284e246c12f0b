package scenariofile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/plan"
)

var hostWords = []string{string(plan.Target), string(plan.Peer), string(plan.Others), string(plan.Newest), string(plan.All)}

func (s *scope) hosts(at yamlfile.Node, selector plan.Hosts, amongPaths bool) error {
	if len(selector.Words()) == 0 {
		return at.Errorf("%s names no host", at.Key())
	}
	for _, word := range selector.Words() {
		if err := s.host(at, word, amongPaths); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) host(at yamlfile.Node, word string, amongPaths bool) error {
	if roles, ok := strings.CutPrefix(word, plan.RolePrefix); ok {
		return s.roles(at, roles)
	}
	if n, ok := hostNumber(word, fixtures.NodeGroup); ok && n > s.nodes && !s.grown {
		return at.Errorf("there is no %s in a lab of %d nodes; name another, or set lab: {nodes: %d}", word, s.nodes, n)
	}
	choices, what := slices.Clone(hostWords), "host"
	digits := strings.TrimLeft(word[len(strings.TrimRight(word, "0123456789")):], "0")
	for _, group := range s.groups {
		choices = append(choices, group+"-"+cmp.Or(digits, "1"), group)
	}
	if amongPaths {
		choices, what = slices.Concat(choices, s.workloads, []string{"w" + cmp.Or(digits, "1")}), "host or workload"
	}
	if slices.Contains(choices, word) {
		return nil
	}
	return at.Errorf("unknown %s %.60q%.300s (a group of the manifest's own must be listed, as in needs: [group:NAME])",
		what, word, yamlfile.Hint(word, choices))
}

// workload accepts the names that the lab gives, and those that an earlier step gave.
func (s *scope) workload(at yamlfile.Node, name string, words ...string) error {
	choices := slices.Concat(s.workloads, words, []string{"w1"})
	if _, numbered := number(name, "w"); name == "" || numbered || slices.Contains(choices, name) {
		return nil
	}
	return at.Errorf("unknown workload %.60q%s", name, yamlfile.Hint(name, choices))
}

var usualRoles = []string{"agent", "controller", "store", "bus", "ovsdb", "vswitchd", "ovsdb-server", "ovs-vswitchd"}

// roles catches a slip of the keys, which would otherwise only skip the scenario. Any other word may
// be a service of the manifest's.
func (s *scope) roles(at yamlfile.Node, alternatives string) error {
	for role := range strings.SplitSeq(alternatives, "|") {
		nearest := yamlfile.Nearest(role, usualRoles)
		switch {
		case role == "":
			return at.Errorf("%s names no service", at.Key())
		case isSlip(role, nearest) && !slices.Contains(s.needs, fixtures.Need("role:"+role)):
			return at.Errorf("unknown service %q; did you mean %q? If not, list it, as in needs: [role:%s]", role, nearest, role)
		}
	}
	return nil
}

// isSlip allows a short word fewer mistakes, and takes agent-2 or ovsdb-nb for a name of its own.
func isSlip(word, of string) bool {
	if strings.Contains(word, of) || len(word) > len(of)+2 {
		return false
	}
	return levenshtein.ComputeDistance(strings.ToLower(word), of) <= min(2, len(of)/2)
}

// hostNumber reads an id such as node-2.
func hostNumber(id, group string) (int, bool) { return number(id, group+"-") }

func number(word, prefix string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(word, prefix))
	return n, err == nil && n > 0 && word == prefix+strconv.Itoa(n)
}
