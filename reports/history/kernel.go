package history

import "time"

// Namespace is a network namespace that the implementation has made inside a host, and that is no workload's.
type Namespace struct {
	// Name is that of the file that it is mounted on, or else of a program that runs in it.
	Name string `json:"name"`
	Stack
}

// Tables is what else a kernel consults about a packet, beside its links, main routes and neighbours.
// No verdict depends on it.
type Tables struct {
	// Routes are those of IPv4 outside the main and the local table.
	Routes []Route `json:"routes,omitempty"`
	// Rules leaves out the three that a kernel starts with.
	Rules      []RoutingRule `json:"rules,omitempty"`
	Forwarding []Forwarding  `json:"forwarding,omitempty"`
	Chains     []Chain       `json:"chains,omitempty"`
	// Settings holds the sysctls that bear on forwarding, by their names below /proc/sys/net.
	Settings map[string]int `json:"settings,omitempty"`
	// Unread says what could not be read.
	Unread string `json:"unread,omitempty"`
}

// VXLAN is how one of the kernel's VXLAN devices is set up.
type VXLAN struct {
	VNI  int `json:"vni"`
	Port int `json:"port"`
	// Local is the source of its packets, if that is fixed.
	Local    string `json:"local,omitempty"`
	Learning bool   `json:"learning,omitempty"`
	// Proxy is set if it answers ARP from its neighbour entries, and passes no request on.
	Proxy bool `json:"proxy,omitempty"`
	// External is set if each packet brings its own VNI and destination.
	External bool `json:"external,omitempty"`
}

// RoutingRule chooses a routing table. What is empty holds for all packets.
type RoutingRule struct {
	Priority int    `json:"priority"`
	From     string `json:"from,omitempty"`
	To       string `json:"to,omitempty"`
	In       string `json:"in,omitempty"`
	// Other describes its other conditions and options, which no trace follows.
	Other string `json:"other,omitempty"`
	// Table is 0 for a rule that refuses the packet.
	Table int `json:"table,omitempty"`
}

// Forwarding is an entry of a Linux bridge's or a VXLAN device's forwarding table.
type Forwarding struct {
	// MAC is all zeros in the entries by which a VXLAN device floods.
	MAC  string `json:"mac"`
	Link string `json:"link"`
	// Remote is the VTEP in a VXLAN device's entry, and VNI is set if that has one of its own.
	// An entry without Remote is the bridge's, and Link its port.
	Remote string `json:"remote,omitempty"`
	VNI    int    `json:"vni,omitempty"`
	// Learned is set if the kernel took it from a packet. Otherwise Age is the time since it was written.
	Learned bool          `json:"learned,omitempty"`
	Age     time.Duration `json:"age,omitempty"`
}

// Chain is one of nftables, whether nft or iptables made it.
type Chain struct {
	Family string `json:"family"`
	Table  string `json:"table"`
	Name   string `json:"name"`
	// Hook, such as "forward", is empty for a chain that is only jumped to.
	Hook     string `json:"hook,omitempty"`
	Priority int    `json:"priority,omitempty"`
	NAT      bool   `json:"nat,omitempty"`
	// Drops is set if its policy is to drop.
	Drops bool           `json:"drops,omitempty"`
	Rules []FirewallRule `json:"rules,omitempty"`
}

// FirewallRule acts on the packets that meet all its conditions.
type FirewallRule struct {
	Conditions []Condition `json:"conditions,omitempty"`
	// Action is one of the constants or, for one that lets the packet go on, any other word.
	Action Action `json:"action,omitempty"`
	// Target is the chain to go to, or the address to translate to.
	Target string `json:"target,omitempty"`
}

// Condition asks for a value of a field, both as nft writes them. Value is empty if it was not understood.
type Condition struct {
	Field string `json:"field"`
	Not   bool   `json:"not,omitempty"`
	Value string `json:"value,omitempty"`
}

// Action is what a firewall rule does.
type Action string

// The actions that end a chain, or leave it.
const (
	Accept     Action = "accept"
	Drop       Action = "drop"
	Reject     Action = "reject"
	Return     Action = "return"
	Jump       Action = "jump"
	Goto       Action = "goto"
	DNAT       Action = "dnat"
	SNAT       Action = "snat"
	Masquerade Action = "masquerade"
	// Delegate leaves the verdict to a map or to a program.
	Delegate Action = "delegate"
)

// The actions after which a rule's packet is no longer quite the same.
const (
	// Mark gives it or its connection a mark, and NoTrack keeps it from having a connection.
	Mark    Action = "mark"
	NoTrack Action = "notrack"
	// Rewrite changes one of its headers.
	Rewrite Action = "rewrite"
)

// Decision is what a kernel looked up for a packet at a hop.
type Decision struct {
	// Namespace and Workload are empty for the host's own.
	Namespace string  `json:"namespace,omitempty"`
	Workload  string  `json:"workload,omitempty"`
	By        Decider `json:"by"`
	// Link and Key are what was looked up, and Found the answer. Each Decider says what they hold.
	Link  string `json:"link,omitempty"`
	Key   string `json:"key,omitempty"`
	Found string `json:"found,omitempty"`
	// From is the packet's source for a route, its new one for a translation, and the port that it came in by for a bridge.
	From string `json:"from,omitempty"`
}

// Decider is a part of a kernel that can stop a packet, or send it astray.
type Decider string

// The deciders.
const (
	// ByRoute has the link that the packet came in by, its destination, and the link that it leaves by.
	ByRoute Decider = "route"
	// ByNeighbour has a link, and an address for which it has no entry that a program wrote.
	ByNeighbour Decider = "neighbour"
	// ByBridge has a Linux bridge, a MAC, and the port of an entry that a program wrote.
	ByBridge Decider = "bridge"
	// ByForwarding has a VXLAN device, a MAC, and the host that should get the packet.
	ByForwarding Decider = "forwarding"
	// ByTunnel has the VXLAN device that takes a packet in, if there is one, and the VNI.
	ByTunnel Decider = "tunnel"
	// ByLink has a link and, if the packet is refused there, the MAC that it is addressed to.
	ByLink Decider = "link"
	// BySetting has the name of a sysctl.
	BySetting Decider = "setting"
	// ByFirewall has a chain, and the rule that drops the packet, or none if the policy does.
	ByFirewall Decider = "firewall"
	// BySource has a chain, and the rule that gives the packet another source.
	BySource Decider = "source"
	// BySuspect has a chain, and a rule that changes the packet or may drop it, for all that a trace can tell.
	BySuspect Decider = "suspect"
	// ByProgram has a link whose programs may do anything.
	ByProgram Decider = "program"
)

// Connection is an entry of a kernel's connection table that translates the destination of a broken path.
type Connection struct {
	Host      string `json:"host"`
	Namespace string `json:"namespace,omitempty"`
	// Path indexes History.Paths.
	Path int `json:"path"`
	// To is the address and port that a packet comes with, and NewTo those that it leaves with.
	To    string `json:"to"`
	NewTo string `json:"new_to"`
}
