package scenariofile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/runner/internal/traffic"
)

func (s *scope) hosts(at yamlfile.Node, hosts selector.Hosts, amongPaths bool) error {
	terms := selector.Terms(hosts)
	if len(terms) == 0 {
		return at.Errorf("%s names no host", at.Key())
	}
	for _, term := range terms {
		if err := s.host(at, term, amongPaths); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) host(at yamlfile.Node, term selector.Term, amongPaths bool) error {
	word := string(term.Word)
	switch {
	case term.ByRole:
		return s.roles(at, term.Role)
	case term.Group == fixtures.NodeGroup && term.Number > s.nodes && !s.grown:
		return at.Errorf("there is no %s in a lab of %d nodes; name another, or set lab: {nodes: %d}", word, s.nodes, term.Number)
	case slices.Contains(selector.Keywords(), term.Word) || term.Member != "" && (term.Quorum == "" || slices.Contains(s.groups, term.Quorum)) || slices.Contains(s.groups, term.Group) || slices.Contains(s.groups, word):
		return nil
	case amongPaths && (s.workload(at, word) == nil || word == traffic.Outside || slices.Contains(s.services, word)):
		return nil
	}
	var choices []string
	for _, keyword := range selector.Keywords() {
		choices = append(choices, string(keyword))
	}
	what, digits := "host", cmp.Or(strings.TrimLeft(word[len(strings.TrimRight(word, "0123456789")):], "0"), "1")
	for _, group := range s.groups {
		choices = append(choices, group+"-"+digits, group)
	}
	if amongPaths {
		choices, what = slices.Concat(choices, s.workloads, s.services, []string{"w" + digits, traffic.Outside}), "host or workload"
	}
	return at.Errorf("unknown %s %.60q%.300s (a group of the manifest's own must be listed, as in needs: [group:NAME])",
		what, word, yamlfile.Hint(word, choices))
}

// selected checks a selector of workloads, in which a node stands for its newest.
func (s *scope) selected(at yamlfile.Node, workloads steps.Workloads) error {
	terms := selector.Terms(selector.Hosts(workloads))
	if len(terms) == 0 {
		return at.Errorf("%s names no workload", at.Key())
	}
	for _, term := range terms {
		err := s.workload(at, string(term.Word), string(selector.Target), string(selector.Peer))
		if term.Group == fixtures.NodeGroup {
			err = s.host(at, term, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// known accepts a name that the lab or an earlier step gave, or none.
func known(at yamlfile.Node, what, name string, names []string) error {
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	return at.Errorf("unknown %s %.60q%s", what, name, yamlfile.Hint(name, names))
}

var labsWorkload = regexp.MustCompile(`^w[1-9][0-9]*$`)

// workload accepts the names that the lab gives, and those that an earlier step gave.
func (s *scope) workload(at yamlfile.Node, name string, words ...string) error {
	choices := slices.Concat(s.workloads, words, []string{"w1"})
	if name == "" || labsWorkload.MatchString(name) || slices.Contains(choices, name) {
		return nil
	}
	return at.Errorf("unknown workload %.60q%s", name, yamlfile.Hint(name, choices))
}

var usualRoles = []string{"agent", "controller", "store", "bus", "ovsdb", "vswitchd", "ovsdb-server", "ovs-vswitchd"}

// roles catches a slip of the keys, which would otherwise only skip the scenario. Any other word may
// be a service of the manifest's.
func (s *scope) roles(at yamlfile.Node, roles selector.Role) error {
	if roles == "" {
		return at.Errorf("%s names no service", at.Key())
	}
	for _, role := range selector.Alternatives(roles) {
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
