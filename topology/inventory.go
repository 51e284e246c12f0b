package topology

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/nftables"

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

// Chain is one of nftables, with its rules.
type Chain struct {
	*nftables.Chain
	Rules []*nftables.Rule
}

// Firewall lists the chains of nftables, but for the lab's own.
func (s *stack) Firewall() (list []Chain, err error) {
	conn, err := nftables.New(nftables.WithNetNSFd(int(s.Network())), nftables.AsLasting())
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
		list = append(list, Chain{chain, rules})
	}
	return list, nil
}

// LabLinks names, for each of the host's links to the lab's networks, that network. Where the lab's own
// bridge has taken the uplink, the bridge stands for it.
func (h *Host) LabLinks() map[string]string {
	uplink := UnderlayLink
	if h.OVS() != nil && h.bridgesUnderlay() {
		uplink = ovs.UnderlayBridge
	}
	links := map[string]string{uplink: "underlay", ManagementLink: "management"}
	if h.External {
		links[ExternalLink] = "external"
	}
	return links
}
