package topology

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// portKeeper tunes a host's links and guards its OVS ports as they come and go, whoever makes them.
type portKeeper struct {
	host *Host

	// connection guards monitor, whose goroutine takes mu.
	connection sync.Mutex
	monitor    *ovs.Monitor

	mu   sync.Mutex
	view ovs.View
	// released is when flow-restore-wait was last cleared, and vacated when a port last left the switch.
	released, vacated time.Time
	guard             *ovs.Guard
	// failed is the first failure in the background. From then on no probe can be trusted.
	failed error
}

// follow connects to an ovsdb-server that has just started.
func (k *portKeeper) follow() error {
	k.connection.Lock()
	defer k.connection.Unlock()
	if k.monitor != nil {
		k.monitor.Close()
	}
	conn, err := k.host.dialDatabase()
	if err != nil {
		return err
	}
	k.monitor = ovs.NewMonitor(conn, func(view ovs.View) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.view.AwaitsFlows && !view.AwaitsFlows {
			k.released = time.Now()
		}
		if k.view = view; view.PortLeft {
			k.vacated = time.Now()
		}
		k.failed = cmp.Or(k.failed, k.apply())
	})
	return nil
}

func (k *portKeeper) sync(ctx context.Context) error {
	k.connection.Lock()
	defer k.connection.Unlock()
	if o := k.host.OVS(); o != nil && k.monitor != nil && !o.Database.Paused() {
		if err := k.monitor.Sync(ctx); err != nil {
			return err
		}
	}
	return k.refresh()
}

func (k *portKeeper) refresh() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.guard != nil {
		k.failed = cmp.Or(k.failed, k.guard.Audit())
	}
	return cmp.Or(k.failed, k.apply(), k.checkDatapath())
}

// checkDatapath refuses a userspace bridge in a lab on the kernel datapath, where nothing guards its ports.
func (k *portKeeper) checkDatapath() error {
	for name, datapathType := range k.view.Bridges {
		if !k.host.userspace && datapathType == "netdev" {
			return fmt.Errorf("the bridge %s has datapath_type=netdev in a lab on the kernel datapath; "+
				"set it to $RC_DATAPATH_TYPE, or give --datapath userspace", name)
		}
	}
	return nil
}

func (k *portKeeper) apply() error {
	indexes, err := k.host.tune()
	if err != nil || !k.host.userspace || k.view.Links == nil {
		return err
	}
	if k.guard == nil {
		if k.guard, err = ovs.NewGuard(k.host.Network()); err != nil {
			return err
		}
	}
	for name := range indexes {
		if !k.view.Links[name] {
			delete(indexes, name)
		}
	}
	return k.guard.Set(indexes)
}

func (k *portKeeper) close() {
	k.connection.Lock()
	defer k.connection.Unlock()
	if k.monitor != nil {
		k.monitor.Close()
	}
	if k.guard != nil {
		k.guard.Close()
	}
}
