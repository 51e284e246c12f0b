package ovs

import (
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// DatapathFamily is the generic netlink family by which the kernel's datapaths are made.
const DatapathFamily = "ovs_datapath"

// From linux/openvswitch.h.
const (
	datapathVersion   = 2
	datapathNew       = 1
	datapathName      = 1
	datapathUpcallPID = 2
)

// CreateDatapath creates a kernel datapath in the caller's network namespace.
func CreateDatapath(name string) error {
	family, err := netlink.GenlFamilyGet(DatapathFamily)
	if err != nil {
		return err
	}
	request := nl.NewNetlinkRequest(int(family.ID), unix.NLM_F_ACK)
	// The generic header, then OVS's own: the index of the datapath, which a new one does not have yet.
	request.AddRawData([]byte{datapathNew, datapathVersion, 0, 0, 0, 0, 0, 0})
	request.AddRawData(nl.NewRtAttr(datapathName, nl.ZeroTerminated(name)).Serialize())
	request.AddRawData(nl.NewRtAttr(datapathUpcallPID, nl.Uint32Attr(0)).Serialize())
	_, err = request.Execute(unix.NETLINK_GENERIC, 0)
	return err
}
