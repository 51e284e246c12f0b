package ovs

import (
	"fmt"
	"net"
)

// The usual places of Open vSwitch's files.
const (
	Database = "/var/lib/openvswitch/conf.db"
	RunDir   = "/run/openvswitch"
	Socket   = RunDir + "/db.sock"
)

// UnderlayBridge holds a node's underlay address on the userspace datapath, which can send tunnel
// packets only through a bridge of its own.
const UnderlayBridge = "br-phy"

var logging = []string{"-vconsole:info", "-vsyslog:off", "--no-chdir", "--pidfile"}

// Server is the command line of ovsdb-server.
func Server(remotes []string) []string {
	argv := []string{"ovsdb-server", Database, "--remote=punix:" + Socket}
	for _, remote := range remotes {
		argv = append(argv, "--remote="+remote)
	}
	return append(argv, logging...)
}

// Switch is the command line of ovs-vswitchd.
func Switch(userspace bool) []string {
	argv := append([]string{"ovs-vswitchd", "unix:" + Socket}, logging...)
	if userspace {
		argv = append(argv, "--disable-system")
	}
	return argv
}

// Touch is a command that returns once ovs-vswitchd has applied the database. It has to change
// something, because ovs-vsctl does not wait after a transaction without effect.
func Touch(serial int64) []string {
	return []string{"ovs-vsctl", "--", "init", "--", "set", "Open_vSwitch", ".", fmt.Sprintf("external_ids:reconverge-start=%d", serial)}
}

// AddUnderlay is the arguments of ovs-vsctl that create UnderlayBridge.
func AddUnderlay(uplink string, mac net.HardwareAddr) []string {
	return []string{
		"--", "--may-exist", "add-br", UnderlayBridge,
		"--", "set", "Bridge", UnderlayBridge, "datapath_type=netdev", fmt.Sprintf("other_config:hwaddr=%q", mac),
		"--", "--may-exist", "add-port", UnderlayBridge, uplink,
	}
}

// AddSpareTunnels is the arguments of ovs-vsctl that keep one tunnel port of each type in existence.
//
// Before 3.1.3, when the last port of a type goes and comes back, OVS can update the wrong one of two
// overlapping datapath flows, which then sends tunnel packets to the host for good. That is no fault of the
// implementation. The ports are alone on their VLAN, so nothing is ever sent to them.
func AddSpareTunnels() []string {
	var args []string
	for _, kind := range []string{"vxlan", "gre", "geneve"} {
		name := "spare-" + kind
		args = append(args, "--", "--may-exist", "add-port", UnderlayBridge, name,
			"--", "set", "Port", name, "vlan_mode=access", "tag="+spareVLAN[kind],
			"--", "set", "Interface", name, "type="+kind, "options:remote_ip=192.0.2.1")
	}
	return args
}

var spareVLAN = map[string]string{"vxlan": "4091", "gre": "4092", "geneve": "4093"}

// KernelDatapath is the name of the one kernel datapath that all of a switch's bridges share, and of its link.
const KernelDatapath = "ovs-system"

// restoreWait keeps a starting ovs-vswitchd from touching the flows that the datapath has cached.
const restoreWait = "flow-restore-wait"

// The commands of "ovs-ctl restart". SaveFlows prints a script that restores them.
var (
	SaveFlows = []string{"/bin/sh", "-ec", `PATH=$PATH:/usr/share/openvswitch/scripts:/usr/local/share/openvswitch/scripts
		bridges=$(ovs-vsctl -- --real list-br); ovs-save save-flows $bridges`}
	AwaitFlows    = []string{"ovs-vsctl", "--no-wait", "set", "Open_vSwitch", ".", "other_config:" + restoreWait + "=true"}
	FlowsRestored = []string{"ovs-vsctl", "--if-exists", "remove", "Open_vSwitch", ".", "other_config", restoreWait}
)
