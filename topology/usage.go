package topology

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// IPCounts tells how many packets the host's own IP stack has received, and how many of them it has forwarded.
func (h *Host) IPCounts() (received, forwarded uint64, err error) {
	proc, err := procfs.NewFS(h.namespaces.Load().Outside("/proc"))
	if err != nil {
		return 0, 0, err
	}
	first, err := proc.Proc(1)
	if err != nil {
		return 0, 0, err
	}
	counts, err := first.Snmp()
	if err != nil {
		return 0, 0, err
	}
	return uint64(*counts.InReceives), uint64(*counts.ForwDatagrams), nil
}

// BridgeNames lists the implementation's bridges.
func (o *OVS) BridgeNames(ctx context.Context) (names []string, err error) {
	output, err := o.Run(ctx, "ovs-vsctl", "--real", "list-br")
	for name := range strings.FieldsSeq(string(output)) {
		if name != ovs.UnderlayBridge {
			names = append(names, name)
		}
	}
	return names, err
}

var portPackets = regexp.MustCompile(`[rt]x pkts=(\d+)`)

// Carried adds up the packets that a bridge's ports have received and sent.
func (o *OVS) Carried(ctx context.Context, bridge string) (packets uint64, err error) {
	output, err := o.Run(ctx, ovs.OpenFlow("dump-ports", bridge)...)
	for _, match := range portPackets.FindAllSubmatch(output, -1) {
		count, _ := strconv.ParseUint(string(match[1]), 10, 64)
		packets += count
	}
	return packets, err
}
