package topology

import (
	"slices"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// Programs lists the host's processes, whether or not a service has started them. Those of the lab's
// container engine are left out.
func (h *Host) Programs() ([]sandbox.Running, error) {
	var engine []int
	for _, service := range h.Services() {
		if p := service.Processes(); p.alive && service.Config().Role == roleDocker {
			engine = p.program.PIDs()
		}
	}
	all, err := h.namespaces.Load().Running()
	return slices.DeleteFunc(all, func(p sandbox.Running) bool { return slices.Contains(engine, p.PID) }), err
}

// Root is the root of a running host's file system, as the sandbox reaches it. The kernel would resolve an
// absolute link below it in the sandbox's.
func (d *Disk) Root() string { return d.host.namespaces.Load().Outside("") }

// Version is that of the latest ovs-vswitchd that got ready, or "".
func (o *OVS) Version() string {
	if version := o.version.Load(); version != nil {
		return version.String()
	}
	return ""
}
