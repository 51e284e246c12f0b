package topology

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Namespace is a network namespace that something has made inside a host.
type Namespace struct {
	// Name is that of the file that it is mounted on, or else of a program that runs in it.
	Name string
	stack
}

// EachNamespace calls visit with each of the host's inner network namespaces, but for those of the
// workloads. It holds none for longer, since that would keep its links alive.
func (h *Host) EachNamespace(workloads []*Workload, visit func(*Namespace)) error {
	var known []netns.NsHandle
	for _, w := range workloads {
		known = append(known, w.Network())
	}
	found, err := h.namespaces.Load().InnerNetworks(known)
	taken := map[string]int{}
	for _, inner := range found {
		n := &Namespace{Name: inner.Name}
		if taken[inner.Name]++; taken[inner.Name] > 1 {
			n.Name = fmt.Sprintf("%s#%d", inner.Name, taken[inner.Name])
		}
		n.namespaces.Store(inner.Namespaces)
		unopened := n.Enter(func() (err error) {
			n.netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
			return err
		})
		if unopened != nil {
			err = errors.Join(err, fmt.Errorf("the namespace %s: %w", n.Name, unopened))
			inner.Close()
			continue
		}
		visit(n)
		n.close()
	}
	return err
}
