package topology

import (
	"errors"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// RoutingRules lists the routing rules, but for the three that a kernel starts with.
func (s *stack) RoutingRules() ([]netlink.Rule, error) {
	rules, err := Dump(func() ([]netlink.Rule, error) { return s.netlink.RuleList(netlink.FAMILY_V4) })
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EAFNOSUPPORT) {
		return nil, nil // the kernel has only one table
	}
	initial := map[int]int{unix.RT_TABLE_LOCAL: 0, unix.RT_TABLE_MAIN: 32766, unix.RT_TABLE_DEFAULT: 32767}
	return slices.DeleteFunc(rules, func(rule netlink.Rule) bool {
		priority, has := initial[rule.Table]
		return has && max(rule.Priority, 0) == priority
	}), err
}

// FlushRules deletes those rules, and tells how many that were.
func (h *Host) FlushRules() (int, error) {
	rules, err := h.RoutingRules()
	if err != nil {
		return 0, err
	}
	return deleteEach(rules, func(rule *netlink.Rule) error {
		// The kernel deletes the first rule that has all that is given, and the library cannot give back all that it reads.
		first := netlink.NewRule()
		first.Family, first.Priority, first.Table = netlink.FAMILY_V4, rule.Priority, rule.Table
		return h.netlink.RuleDel(first)
	})
}
