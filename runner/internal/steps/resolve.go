package steps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// Resolve finds the hosts that a selector stands for.
func (l *Lab) Resolve(on selector.Hosts) (hosts []*topology.Host, err error) {
	all := l.Driver.Lab.Hosts()
	for _, term := range selector.Terms(cmp.Or(on, selector.Target)) {
		found := l.among(all, term)
		if len(found) == 0 && term.Word.IsGateways() {
			found, err = l.gateways(term.Word)
		} else if len(found) == 0 && term.Member != "" {
			found, err = l.members(term)
		}
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			if gone, _ := l.removedNode(term.Word); gone != nil {
				return nil, fmt.Errorf("%s has been removed", gone.ID)
			}
			return nil, fmt.Errorf("the lab has no host %q%s", term.Word, yamlfile.Hint(string(term.Word), ids(all)))
		}
		hosts = append(hosts, slices.DeleteFunc(found, func(h *topology.Host) bool { return slices.Contains(hosts, h) })...)
	}
	return hosts, nil
}

func (l *Lab) among(hosts []*topology.Host, term selector.Term) []*topology.Host {
	scope := selector.Scope{Target: l.Conditions.Target, Nodes: l.Conditions.Nodes, Runs: func(group string, role selector.Role) bool {
		return l.Impl.Lacks(fixtures.Need("role:"+l.Impl.Role(string(role))+"@"+group)) == ""
	}}
	var known []selector.Host
	for _, h := range hosts {
		known = append(known, selector.Host{ID: h.ID, Group: h.Group})
	}
	picked := scope.Pick(term, known)
	return slices.DeleteFunc(slices.Clone(hosts), func(h *topology.Host) bool { return !slices.Contains(picked, h.ID) })
}

// removedNode finds the node that was removed last of those that a selector stands for.
func (l *Lab) removedNode(on selector.Hosts) (*topology.Host, error) {
	when := l.removed.all()
	removed := slices.SortedFunc(maps.Keys(when), func(a, b *topology.Host) int { return cmp.Compare(when[a], when[b]) })
	if terms := selector.Terms(on); len(terms) == 1 {
		if found := l.among(removed, terms[0]); len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	return nil, fmt.Errorf("no node that %q stands for has been removed", on)
}

// absentNode finds the one node that a selector stands for, which must be off or removed.
func (l *Lab) absentNode(on selector.Hosts) (*topology.Host, error) {
	if removed, err := l.removedNode(on); err == nil {
		return removed, nil
	}
	if hosts, err := l.Resolve(on); err == nil && len(hosts) == 1 && isNode(hosts[0]) && !hosts[0].Running() {
		return hosts[0], nil
	}
	return nil, fmt.Errorf("no node that %q stands for has been removed, or is off", on)
}

func isNode(h *topology.Host) bool { return h.Group == fixtures.NodeGroup }

func ids(hosts []*topology.Host) (list []string) {
	for _, h := range hosts {
		list = append(list, h.ID)
	}
	return list
}

// each does the same on every host, at once.
func each(hosts []*topology.Host, do func(*topology.Host) error) error {
	var all errgroup.Group
	all.SetLimit(max(fixtures.Concurrency(), 32))
	for _, h := range hosts {
		all.Go(func() error {
			if !h.Running() {
				return fmt.Errorf("%s is switched off", h.ID)
			}
			return do(h)
		})
	}
	return all.Wait()
}

// inTurn does the same to each item, in their order, until that fails.
func inTurn[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}
