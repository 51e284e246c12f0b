package ovs

import (
	"fmt"
	"net"
	"path"
)

// The usual places of Open vSwitch's files.
const (
	Database     = "/var/lib/openvswitch/conf.db"
	RunDir       = "/run/openvswitch"
	Socket       = RunDir + "/db.sock"
	LogDir       = "/var/log/openvswitch"
	ConfigDir    = "/etc/openvswitch"
	SystemIDFile = ConfigDir + "/system-id.conf"
)

// Env leads a build with another prefix, such as /usr/local, to those places.
var Env = []string{"OVS_RUNDIR=" + RunDir, "OVS_LOGDIR=" + LogDir, "OVS_DBDIR=" + path.Dir(Database), "OVS_SYSCONFDIR=" + path.Dir(ConfigDir)}

// UnderlayBridge holds a node's underlay address on the userspace datapath, which can send tunnel
// packets only through a bridge of its own.
const UnderlayBridge = "br-phy"

var logging = []string{"-vconsole:info", "-vsyslog:off", "--no-chdir", "--pidfile"}

// Server is the command line of ovsdb-server.
func Server(remotes []string) []string {
	argv := []string{
		"ovsdb-server", Database, "--remote=punix:" + Socket, "--remote=db:Open_vSwitch,Open_vSwitch,manager_options",
		"--private-key=db:Open_vSwitch,SSL,private_key", "--certificate=db:Open_vSwitch,SSL,certificate",
		"--bootstrap-ca-cert=db:Open_vSwitch,SSL,ca_cert",
	}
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

// spareTunnels are UDP ports one bit away from those of VXLAN and Geneve. The real ones would take the
// packets of a tunnel in the kernel.
var spareTunnels = []struct{ kind, port, vlan string }{{"vxlan", "4788", "4091"}, {"geneve", "6080", "4093"}}

// AddSpareTunnels is the arguments of ovs-vsctl that work around Version.MixesUpFlows.
//
// While a switch has no tunnel port, it caches a wide flow for a peer's packets, which overlaps the flow
// for that peer's tunnel. When a port comes back, OVS may update the wrong one, and sends tunnel packets to
// the host for good. With the spare ports it has to look at the protocol and at every bit of the UDP port,
// so no flow is wide. They are alone on their VLAN, so nothing is ever sent to them.
func AddSpareTunnels() (args []string) {
	for _, spare := range spareTunnels {
		name := "spare-" + spare.kind
		args = append(args, "--", "--may-exist", "add-port", UnderlayBridge, name,
			"--", "set", "Port", name, "vlan_mode=access", "tag="+spare.vlan,
			"--", "set", "Interface", name, "type="+spare.kind, "options:remote_ip=192.0.2.1", "options:dst_port="+spare.port)
	}
	return args
}

// RemoveSpareTunnels undoes AddSpareTunnels, as is due after an upgrade.
func RemoveSpareTunnels() (args []string) {
	for _, spare := range spareTunnels {
		args = append(args, "--", "--if-exists", "del-port", "spare-"+spare.kind)
	}
	return args
}

// AwaitRound returns when a round of the revalidators ends. An idle switch has one every 500 ms.
var AwaitRound = []string{"ovs-appctl", "revalidator/wait"}

// StartRound has the revalidators begin a round. Any edit of the tables does, also the deletion of a group
// that is not there, which changes nothing and is not logged.
func StartRound(bridge string) []string {
	return OpenFlow("--no-names", "del-groups", bridge, "group_id=0xfe5ec0de")
}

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
