package topology

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// DeleteFlows empties a bridge's flow tables.
func (o *OVS) DeleteFlows(ctx context.Context, bridge string) error {
	_, err := o.Run(ctx, ovs.OpenFlow("del-flows", bridge)...)
	return err
}

// RemovePort takes a port off its bridge, if it is on one.
func (o *OVS) RemovePort(ctx context.Context, name string) error {
	_, err := o.Run(ctx, "ovs-vsctl", "--if-exists", "del-port", name)
	return err
}

// DeleteDatabase deletes the file of a database server that is stopped.
func (o *OVS) DeleteDatabase() error {
	return o.host.Enter(func() error { return os.Remove(ovs.Database) })
}

// Renumber gives a bridge's ports numbers above any that it has, and tells how many took theirs. It
// leaves out those whose number was asked for, and internal ports, whose links OVS would destroy.
func (o *OVS) Renumber(ctx context.Context, bridge Bridge) (renumbered int, err error) {
	const local = 65534
	output, err := o.Run(ctx, "ovs-vsctl", "--bare", "--columns=name", "find", "Interface", "ofport_request!=[]")
	if err != nil {
		return 0, err
	}
	requested, next := strings.Fields(string(output)), 0
	for _, port := range bridge.Ports {
		if port.Number != local {
			next = max(next, port.Number)
		}
	}
	read := []string{"ovs-vsctl"}
	var old []string
	for _, port := range bridge.Ports {
		if port.Number > 0 && port.Type != "internal" && !slices.Contains(requested, port.Name) {
			next++
			// One at a time: ports that leave the datapath together come back with each other's numbers there,
			// and its cached flows then send packets to the wrong ones, whatever the implementation does.
			if _, err := o.Run(ctx, "ovs-vsctl", "--if-exists", "set", "Interface", port.Name, fmt.Sprint("ofport_request=", next)); err != nil {
				return 0, err
			}
			read = append(read, "--", "--if-exists", "get", "Interface", port.Name, "ofport",
				"--", "--if-exists", "clear", "Interface", port.Name, "ofport_request")
			old = append(old, fmt.Sprint(port.Number))
		}
	}
	if len(old) == 0 {
		return 0, nil
	}
	output, err = o.Run(ctx, read...)
	return len(slices.DeleteFunc(strings.Fields(string(output)), func(number string) bool { return slices.Contains(old, number) })), err
}

// Tracked counts the connections that the switch tracks.
func (o *OVS) Tracked(ctx context.Context) (int, error) {
	entries, err := o.Run(ctx, "ovs-appctl", "dpctl/dump-conntrack")
	return strings.Count(string(entries), "\n"), err
}

// flushConntrack empties the connection table of a userspace switch, and tells how many entries it had.
func (o *OVS) flushConntrack(ctx context.Context) (int, error) {
	entries, err := o.Tracked(ctx)
	if err == nil {
		_, err = o.Run(ctx, "ovs-appctl", "dpctl/flush-conntrack")
	}
	return entries, err
}
