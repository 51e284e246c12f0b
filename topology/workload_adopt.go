package topology

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netns"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// Adopt makes a network namespace of the implementation's the workload's own, in place of the one that it
// had. path is as the host sees it. The namespace must be neither the host's nor that of one of others.
func (w *Workload) Adopt(path string, others []*Workload) error {
	var found netns.NsHandle
	if err := w.Host.Enter(func() (err error) { found, err = sandbox.OpenNetwork(path); return err }); err != nil {
		return err
	}
	defer found.Close()
	if found.Equal(w.Host.Network()) {
		return fmt.Errorf("%s is the network namespace of %s itself", path, w.Host.ID)
	}
	for _, other := range others {
		if other != w && found.Equal(other.Network()) {
			return fmt.Errorf("%s is the network namespace of another workload", path)
		}
	}
	return w.moveInto(true, func(prepare func() error) (*sandbox.Namespaces, error) {
		return sandbox.NetworkAt(fmt.Sprintf("/proc/self/fd/%d", found), prepare)
	})
}

// Vacate lets go of a namespace that the workload has adopted, and leaves it with an empty one.
func (w *Workload) Vacate() error {
	if !w.adopted {
		return nil
	}
	return w.moveInto(false, sandbox.NewNetwork)
}

func (w *Workload) moveInto(adopted bool, network func(prepare func() error) (*sandbox.Namespaces, error)) error {
	var next stack
	namespaces, err := network(func() error { return next.open(w.Host.lab.Datapath(), w.Host.lab.config.IPv6) })
	if err != nil {
		return err
	}
	w.stopDHCP()
	w.close()
	w.namespaces.Store(namespaces)
	w.netlink, w.tuned, w.adopted = next.netlink, next.tuned, adopted
	return errors.Join(w.hideOn(w.Host), w.showOn(w.Host))
}
