package topology

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// InCharge tells since when ovs-vswitchd has been keeping the kernel's cached flows in step with its
// tables. It is not while flow-restore-wait is set.
func (o *OVS) InCharge() (since time.Time, ok bool) {
	k := o.host.ports
	k.mu.Lock()
	defer k.mu.Unlock()
	since = k.released
	if started := o.started.Load(); started != nil && started.After(since) {
		since = *started
	}
	return since, !k.view.AwaitsFlows
}

// FaultyCache reports whether the switch can update the wrong one of its cached flows, and the lab is to work around that.
func (o *OVS) FaultyCache() bool {
	version := o.version.Load()
	return version != nil && version.MixesUpFlows() && o.host.userspace && !o.bare
}

// FlushCache drops the datapath's cached flows.
func (o *OVS) FlushCache(ctx context.Context) error {
	// This stops the revalidators for the flush. On the versions with a faulty cache, revalidator/purge races with them.
	_, err := o.Run(ctx, "ovs-appctl", "upcall/enable-megaflows")
	return err
}

// dropOrphanedFlows empties a kernel datapath that no bridge is left for, as after the loss of the database.
// ovs-vswitchd does not open such a one, so its flows would carry the probes for good.
func (o *OVS) dropOrphanedFlows(ctx context.Context) error {
	_, err := o.host.netlink.LinkByName(ovs.KernelDatapath)
	if _, none := errors.AsType[netlink.LinkNotFoundError](err); none {
		return nil
	}
	if bridges, err := o.Run(ctx, "ovs-vsctl", "list-br"); err != nil || len(bridges) > 0 {
		return err
	}
	_, err = o.Run(ctx, "ovs-dpctl", "del-flows", "system@"+ovs.KernelDatapath)
	return err
}

var restoresFlows = regexp.MustCompile(`(?m)^ovs-ofctl .* (replace|add)-flows .*$`)

const notRestored = "flows-not-restored"

// SaveFlows saves the flows and groups of every bridge, with OVS's own script. Once ovs-vswitchd is
// stopped, await makes the next one leave the datapath's flows alone until restore has filled its tables.
func (o *OVS) SaveFlows(ctx context.Context) (await, restore func(context.Context) error, err error) {
	script, err := o.Run(ctx, ovs.SaveFlows...)
	await = func(ctx context.Context) error {
		_, err := o.Run(ctx, ovs.AwaitFlows...)
		return err
	}
	restore = func(ctx context.Context) error {
		// ovs-ctl goes on after any error. An agent may have put a group back already, and a flow may need a
		// meter, which ovs-save does not keep.
		output, err := o.Run(ctx, "/bin/sh", "-c", restoresFlows.ReplaceAllString(string(script), "${0} || echo "+notRestored)+"\nexit 0")
		if err != nil {
			return err
		}
		if bytes.Contains(output, []byte(notRestored)) {
			o.host.lab.note("OVS on %s refused some of the flows that ovs-save had kept, and the restart went on, as that of ovs-ctl does", o.host.ID)
		}
		_, err = o.Run(ctx, ovs.FlowsRestored...)
		return err
	}
	return await, restore, err
}
