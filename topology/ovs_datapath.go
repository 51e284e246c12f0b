package topology

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/ovs"
)

// datapathTrial is argv[0] of the process that TryKernelDatapath starts.
const datapathTrial = "reconverge-datapath-trial"

// TryKernelDatapath tells what keeps labs from the kernel datapath, or returns nil. It creates one in
// a namespace that ends at once, and loads no module.
func TryKernelDatapath() *Obstacle {
	// Asking for the family by its name would make the kernel load the module, for any user.
	families, err := Dump(netlink.GenlFamilyList)
	if err != nil {
		return &Obstacle{"the kernel does not list its netlink families: " + err.Error(), "use the userspace datapath"}
	}
	if !slices.ContainsFunc(families, func(f *netlink.GenlFamily) bool { return f.Name == ovs.DatapathFamily }) {
		return &Obstacle{"the module openvswitch is not loaded", "sudo modprobe openvswitch; for a container, on its host"}
	}
	// A threaded process cannot join a user namespace, so the trial is a process of its own.
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	}
	trial := &exec.Cmd{Path: "/proc/self/exe", Args: []string{datapathTrial}, SysProcAttr: attr}
	if output, err := trial.CombinedOutput(); err != nil {
		return &Obstacle{
			fmt.Sprintf("no datapath can be created in a new namespace: %s", bytes.TrimSpace(fmt.Append(output, " (", err, ")"))),
			"run reconverge with sudo; in a container, run it with --privileged",
		}
	}
	return nil
}

// createTrialDatapath is the whole life of that process.
func createTrialDatapath() {
	// Started by hand, it would leave the datapath in the machine's own namespace.
	links, err := Dump(netlink.LinkList)
	if err == nil && slices.ContainsFunc(links, func(link netlink.Link) bool { return link.Attrs().RawFlags&unix.IFF_UP != 0 }) {
		err = fmt.Errorf("%s is started by reconverge, not by hand", datapathTrial)
	}
	if err == nil {
		err = ovs.CreateDatapath("trial")
	}
	if err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
