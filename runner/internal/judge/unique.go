package judge

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// The kinds of row.
const (
	// SubnetRow leases the key to a node. Its value, if any, is the node's host IP.
	SubnetRow  = "subnet"
	hostIPRow  = "host-ip"
	addressRow = "address"
	gatewayRow = "gateway"
	macRow     = "mac"
	mtuRow     = "mtu"
)

// workloadLink is the link by which a workload is on the network under test.
const workloadLink = "eth0"

// malformed describes the first row that cannot be judged. A misspelt kind must not pass unseen.
func malformed(rows []history.Row) string {
	for _, row := range rows {
		var err error
		switch row.Kind {
		case SubnetRow:
			_, err = netip.ParsePrefix(row.Key)
		case hostIPRow, addressRow:
			_, err = netip.ParseAddr(row.Key)
		case gatewayRow:
			_, err = netip.ParsePrefix(row.Value)
		case macRow, mtuRow:
		default:
			return fmt.Sprintf("%q is no kind of row; there are subnet, host-ip, address, gateway, mac and mtu", row.Kind)
		}
		if err != nil {
			return fmt.Sprintf("a row of kind %s: %v", row.Kind, err)
		}
	}
	return ""
}

func unique(s *history.Snapshot) (violations []string) {
	type lease struct {
		subnet netip.Prefix
		owner  string
	}
	var leases []lease
	owners := map[[2]string]string{}
	tenants := map[string]int{}
	for _, w := range s.Workloads {
		tenants[w.Name] = w.Tenant
	}
	for _, row := range s.Rows {
		key := [2]string{row.Kind, row.Key}
		switch other, taken := owners[key]; {
		case row.Kind == SubnetRow:
			leases = append(leases, lease{netip.MustParsePrefix(row.Key).Masked(), row.Owner})
		case row.Kind != hostIPRow && row.Kind != addressRow:
		case taken && other != row.Owner && (tenants[other] == tenants[row.Owner] || tenants[other]*tenants[row.Owner] == 0):
			violations = append(violations, fmt.Sprintf("%s %s belongs to both %s and %s", row.Kind, row.Key, other, row.Owner))
		default:
			owners[key] = row.Owner
		}
	}

	// In this order a subnet follows the widest one that holds it.
	slices.SortStableFunc(leases, func(a, b lease) int {
		return cmp.Or(a.subnet.Addr().Compare(b.subnet.Addr()), a.subnet.Bits()-b.subnet.Bits())
	})
	var widest lease
	for _, l := range leases {
		if !widest.subnet.Overlaps(l.subnet) {
			widest = l
		} else if widest.owner != l.owner {
			violations = append(violations, fmt.Sprintf("subnet %s of %s overlaps %s of %s", l.subnet, l.owner, widest.subnet, widest.owner))
		}
	}

	type holding struct {
		tenant  int
		address netip.Addr
		// node is set for an address on a further link, which may be on a network of that node alone, as Docker's way out is.
		node string
	}
	holders := map[holding]string{}
	for _, w := range s.Workloads {
		first := history.Stack{Links: slices.DeleteFunc(slices.Clone(w.Links), func(link history.Link) bool { return link.Name != workloadLink })}
		for _, address := range w.Addresses() {
			held := holding{w.Tenant, address, w.Node}
			if slices.Contains(first.Addresses(), address) {
				held.node = ""
			}
			if other, taken := holders[held]; taken && other != w.Name {
				violations = append(violations, fmt.Sprintf("workloads %s and %s both have the address %s", other, w.Name, address))
			}
			holders[held] = w.Name
		}
	}
	return violations
}
