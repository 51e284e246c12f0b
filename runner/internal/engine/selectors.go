package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/topology"
)

// resolve finds the hosts that a step aims at.
func (e *engine) resolve(selector plan.Hosts) (hosts []*topology.Host, err error) {
	all := e.driver.Lab.Hosts()
	for _, word := range cmp.Or(selector, plan.Target).Words() {
		found := e.among(all, word)
		if len(found) == 0 {
			if gone, _ := e.removedNode(plan.Hosts(word)); gone != nil {
				return nil, fmt.Errorf("%s has been removed", gone.ID)
			}
			return nil, fmt.Errorf("the lab has no host %q%s", word, yamlfile.Hint(word, ids(all)))
		}
		hosts = append(hosts, slices.DeleteFunc(found, func(h *topology.Host) bool { return slices.Contains(hosts, h) })...)
	}
	return hosts, nil
}

// among picks the hosts that a word stands for.
func (e *engine) among(hosts []*topology.Host, word string) []*topology.Host {
	only := func(match func(*topology.Host) bool) []*topology.Host {
		return slices.DeleteFunc(slices.Clone(hosts), func(h *topology.Host) bool { return !match(h) })
	}
	isTarget := func(h *topology.Host) bool { return h.ID == e.Conditions.Target }
	if role, ok := strings.CutPrefix(word, plan.RolePrefix); ok {
		role = e.Impl.Role(role)
		hosts = only(func(h *topology.Host) bool { return e.Impl.Lacks(fixtures.Need("role:"+role+"@"+h.Group)) == "" })
		if slices.ContainsFunc(hosts, isTarget) {
			return only(isTarget)
		}
		return hosts
	}
	switch plan.Hosts(word) {
	case plan.All:
		return slices.Clone(hosts)
	case plan.Target:
		return only(isTarget)
	case plan.Peer:
		// It stays the same node, whichever are added or removed.
		target, _ := strconv.Atoi(strings.TrimPrefix(e.Conditions.Target, fixtures.NodeGroup+"-"))
		return only(func(h *topology.Host) bool { return isNode(h) && h.Index == target%max(e.Conditions.Nodes, 2)+1 })
	case plan.Others:
		return only(func(h *topology.Host) bool { return isNode(h) && !isTarget(h) })
	case plan.Newest:
		nodes := only(isNode)
		return nodes[max(0, len(nodes)-1):]
	}
	return only(func(h *topology.Host) bool { return h.ID == word || h.Group == word })
}

// removedNode finds the node that was removed last of those that a selector stands for.
func (e *engine) removedNode(selector plan.Hosts) (*topology.Host, error) {
	e.mu.Lock()
	removed := slices.Clone(e.removedNodes)
	e.mu.Unlock()
	if found := e.among(removed, string(selector)); len(found) > 0 {
		return found[len(found)-1], nil
	}
	return nil, fmt.Errorf("no node that %q stands for has been removed", selector)
}

// pathFilter says whether something holds for a path.
type pathFilter func(from, to history.Endpoint, kind history.Kind) bool

// classOf is the class of the paths between two endpoints.
func classOf(from, to history.Endpoint) string {
	switch {
	case from.Host || to.Host:
		return "host"
	case from.Node == to.Node:
		return "local"
	}
	return "cross"
}

func (e *engine) filter(paths plan.Paths) (pathFilter, error) {
	var names [3][]string
	for i, selector := range []plan.Hosts{paths.From, paths.To, paths.Touching} {
		for _, word := range selector.Words() {
			if e.workload(word) != nil {
				names[i] = append(names[i], word)
				continue
			}
			hosts, err := e.resolve(plan.Hosts(word))
			if err != nil {
				return nil, err
			}
			names[i] = append(names[i], ids(hosts)...)
		}
	}
	allows := func(list []string, words ...string) bool {
		return len(list) == 0 || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
	}
	return func(from, to history.Endpoint, kind history.Kind) bool {
		return allows(names[0], from.Name, from.Node) && allows(names[1], to.Name, to.Node) &&
			allows(names[2], from.Name, from.Node, to.Name, to.Node) &&
			allows(paths.Classes, classOf(from, to)) && allows(paths.Kinds, string(kind))
	}, nil
}

func (e *engine) workload(name string) *fixtures.Workload {
	for _, w := range e.driver.Workloads() {
		if w.Name == name {
			return w
		}
	}
	return nil
}

func (e *engine) workloadsOn(h *topology.Host) []*fixtures.Workload {
	return slices.DeleteFunc(e.driver.Workloads(), func(w *fixtures.Workload) bool { return w.Host != h })
}

// services finds a host's services by role or name.
func services(h *topology.Host, role plan.Role) ([]*topology.Service, error) {
	for name := range strings.SplitSeq(role.Name(), "|") {
		found := slices.DeleteFunc(h.Services(), func(s *topology.Service) bool { return s.Config().Role != name && s.Config().Name != name })
		if len(found) > 0 {
			return found, nil
		}
	}
	if all := h.Services(); role == "" && !isNode(h) && len(all) > 0 {
		return all, nil
	}
	return nil, fmt.Errorf("%s has no service with the role or name %s", h.ID, role.Name())
}
