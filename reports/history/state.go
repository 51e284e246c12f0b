package history

import (
	"net/netip"
	"slices"
	"time"
)

// Snapshot is what the control plane, the kernel and OVS showed at one moment.
type Snapshot struct {
	At time.Duration `json:"at"`
	// Step is the index of the step during which it was taken.
	Step int   `json:"step"`
	Rows []Row `json:"rows,omitempty"`
	// Unlisted says why the control plane's rows could not be read.
	Unlisted  string          `json:"unlisted,omitempty"`
	Hosts     []HostState     `json:"hosts"`
	Workloads []WorkloadState `json:"workloads"`
	// Off names the hosts that are switched off.
	Off []string `json:"off,omitempty"`
}

// Row is a fact that the control plane holds.
type Row struct {
	Kind  string `json:"kind"`
	Key   string `json:"key"`
	Owner string `json:"owner"`
	Value string `json:"value,omitempty"`
}

// Stack is the state of one network namespace.
type Stack struct {
	Links  []Link  `json:"links"`
	Routes []Route `json:"routes,omitempty"`
	// Routes6 are those of IPv6, but for the link-local.
	Routes6    []Route     `json:"routes6,omitempty"`
	Neighbours []Neighbour `json:"neighbours,omitempty"`
	// Tables is read only at the baseline and at the end, and never for a workload.
	Tables *Tables `json:"tables,omitempty"`
}

// Addresses lists those of all its links, but for the loopback's.
func (s Stack) Addresses() (list []netip.Addr) {
	for _, link := range s.Links {
		for _, text := range slices.Concat(link.Addresses, link.Addresses6) {
			if prefix, err := netip.ParsePrefix(text); err == nil && !prefix.Addr().IsLoopback() {
				list = append(list, prefix.Addr())
			}
		}
	}
	return list
}

// HostState is the state of a host that is running.
type HostState struct {
	ID string `json:"id"`
	// Name is the name that it goes by, and so what rows call it.
	Name string `json:"name"`
	Stack
	Namespaces []Namespace `json:"namespaces,omitempty"`
	Bridges    []Bridge    `json:"bridges,omitempty"`
	// Entries is what else its kernel keeps until someone deletes it.
	Entries []Entry `json:"entries,omitempty"`
	// Held is the processes and open files of the implementation's services. Only noleak reads it.
	Held []Entry `json:"held,omitempty"`
	// Unread says why its OVS could not be read.
	Unread string `json:"unread,omitempty"`
}

// WorkloadState is the state of a workload.
type WorkloadState struct {
	Name   string `json:"name"`
	Node   string `json:"node"`
	Tenant int    `json:"tenant"`
	Stack
}

// Link is a network interface.
type Link struct {
	Name  string `json:"name"`
	Index int    `json:"index"`
	Type  string `json:"type"`
	MAC   string `json:"mac,omitempty"`
	MTU   int    `json:"mtu"`
	Up    bool   `json:"up"`
	// Master is the Linux bridge that it is on, and Peer the index of a veth's other end.
	Master string `json:"master,omitempty"`
	Peer   int    `json:"peer,omitempty"`
	// Addresses are IPv4, with their prefix lengths, and Addresses6 the IPv6 ones that are not link-local.
	Addresses  []string `json:"addresses,omitempty"`
	Addresses6 []string `json:"addresses6,omitempty"`
	// Remote is the other end of a tunnel device that has only one.
	Remote string `json:"remote,omitempty"`
	VXLAN  *VXLAN `json:"vxlan,omitempty"`
	// Away is set if a veth's other end, or a tunnel's socket, is in another namespace.
	Away bool `json:"away,omitempty"`
	// Network names the lab's network that it is plugged into, such as "underlay".
	Network string `json:"network,omitempty"`
	// Isolated and Suppresses are a bridge port's flags isolated and neigh_suppress.
	Isolated   bool `json:"isolated,omitempty"`
	Suppresses bool `json:"suppresses,omitempty"`
	// Programs is set if XDP or filters of tc may act on its packets.
	Programs bool `json:"programs,omitempty"`
	// VLANs is set for a bridge that filters by them.
	VLANs bool `json:"vlans,omitempty"`
}

// Route is an entry of a routing table.
type Route struct {
	To   string `json:"to"`
	Via  string `json:"via,omitempty"`
	Link string `json:"link,omitempty"`
	// Type is set for one that forwards nothing, such as "blackhole".
	Type   string `json:"type,omitempty"`
	Metric int    `json:"metric,omitempty"`
	// Table is 0 for the main one.
	Table int `json:"table,omitempty"`
}

// Neighbour is an entry of the ARP table. MAC is empty while it is unresolved.
type Neighbour struct {
	Address string `json:"address"`
	MAC     string `json:"mac,omitempty"`
	Link    string `json:"link"`
	// Permanent is set for an entry that was written by hand, and so needs no ARP.
	Permanent bool `json:"permanent,omitempty"`
	// Installed is set for one that a control plane keeps in the kernel's place, and that needs no ARP either.
	Installed bool `json:"installed,omitempty"`
}

// Bridge is an OVS bridge.
type Bridge struct {
	Name  string `json:"name"`
	Ports []Port `json:"ports"`
	// Flows are as ovs-ofctl prints them, with port numbers and without counters.
	Flows []string `json:"flows"`
	// Groups are read only where a flow uses one, and for noleak.
	Groups []string `json:"groups,omitempty"`
}

// Port is an interface on an OVS bridge.
type Port struct {
	Name string `json:"name"`
	// Number is its OpenFlow port, or -1 if OVS could not open it.
	Number  int               `json:"number"`
	Type    string            `json:"type,omitempty"`
	Tag     int               `json:"tag,omitempty"`
	Options map[string]string `json:"options,omitempty"`
}

// Entry is something permanent in a host.
type Entry struct {
	// Kind is a noun, such as "route" or "firewall rule".
	Kind string `json:"kind"`
	// Text describes it, with every address that it names.
	Text string `json:"text"`
}

// Departed is a workload or a node that has gone for good.
type Departed struct {
	// Workload is empty for a node. Node is the id of the node, or of the workload's.
	Workload string `json:"workload,omitempty"`
	Node     string `json:"node"`
	// Addresses are its IP and MAC addresses, but for those that another has taken over.
	Addresses []string `json:"addresses,omitempty"`
	// Moved is set if the node stays, and has only left these addresses.
	Moved bool `json:"moved,omitempty"`
	// Awaiting is set if its node has dead workloads that are to come back, and whose ports may stay.
	Awaiting bool `json:"awaiting,omitempty"`
}
