package topology

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// Groups lists a bridge's OpenFlow groups, as ovs-ofctl prints them.
func (o *OVS) Groups(ctx context.Context, bridge string) (groups []string, err error) {
	output, err := o.Run(ctx, ovs.OpenFlow("--no-names", "dump-groups", bridge)...)
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "group_id=") {
			groups = append(groups, strings.TrimSpace(line))
		}
	}
	return groups, err
}

// FirewallRules describes each of the host's nftables rules, but for the lab's own, by its chain and
// the addresses that it names.
func (h *Host) FirewallRules() (described []string, err error) {
	conn, err := nftables.New(nftables.WithNetNSFd(int(h.Network())), nftables.AsLasting())
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.CloseLasting() }()
	chains, err := conn.ListChains()
	if err != nil {
		return nil, err
	}
	for _, chain := range chains {
		if chain.Table.Name == ovs.GuardTable && chain.Table.Family == nftables.TableFamilyNetdev {
			continue
		}
		rules, err := conn.GetRules(chain.Table, chain)
		if err != nil {
			return nil, fmt.Errorf("read the chain %s: %w", chain.Name, err)
		}
		for _, rule := range rules {
			described = append(described, strings.Join(append([]string{"in", chain.Table.Name, chain.Name}, addressesIn(rule)...), " "))
		}
	}
	return described, nil
}

// addressesIn lists the addresses that a rule compares a whole header field with, or loads to translate to.
func addressesIn(rule *nftables.Rule) (addresses []string) {
	whole := false
	for _, e := range rule.Exprs {
		var data []byte
		switch e := e.(type) {
		case *expr.Cmp:
			if whole {
				data = e.Data
			}
		case *expr.Immediate:
			data = e.Data
		}
		switch _, whole = e.(*expr.Payload); len(data) {
		case net.IPv4len:
			addresses = append(addresses, net.IP(data).String())
		case 6:
			addresses = append(addresses, net.HardwareAddr(data).String())
		}
	}
	return addresses
}
