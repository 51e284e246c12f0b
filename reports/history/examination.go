package history

import "time"

// Examination is what was asked of a lab after a run went wrong, and before the lab went. It goes with
// the last snapshot. No verdict depends on it.
type Examination struct {
	Traces []Trace `json:"traces,omitempty"`
	// Switches tells of the bridges of the hosts that the failure points to.
	Switches []Switch `json:"switches,omitempty"`
	// Said holds the telling log lines of services, above all of those that exited.
	Said        []Saying     `json:"said,omitempty"`
	Gateways    []Gateway    `json:"gateways,omitempty"`
	Connections []Connection `json:"connections,omitempty"`
}

// Gateway is what one of the manifest's gateways was seen to do.
type Gateway struct {
	Host string `json:"host"`
	Off  bool   `json:"off,omitempty"`
	// Sent counts its frames on the external network during GatewayWatch.
	Sent uint64 `json:"sent"`
	// TrustedBy lists hosts whose BFD session says that it forwards.
	TrustedBy []string `json:"trusted_by,omitempty"`
}

// A gateway that sends Carrying frames during GatewayWatch carries probes. Fewer may be announcements.
const (
	GatewayWatch = 300 * time.Millisecond
	Carrying     = 4
)

// Trace is the way that one packet would take through the lab.
type Trace struct {
	// From and To index History.Endpoints. They are the packet's own ends, also for a reply.
	From int `json:"from"`
	To   int `json:"to"`
	// Packet says what was followed, such as "udp" or "ARP reply".
	Packet string `json:"packet"`
	// Forbidden marks a packet that must not arrive.
	Forbidden bool  `json:"forbidden,omitempty"`
	Hops      []Hop `json:"hops"`
	// Ending is what became of it at the last hop.
	Ending Ending `json:"ending"`
	// Formerly is where the kernels of the baseline's snapshot stop the same probe, if they do.
	Formerly *Hop `json:"formerly,omitempty"`
}

// Ending is how a trace ends.
type Ending string

// The endings.
const (
	// Arrived means that nothing on the way stops the packet, and Multiplied that it arrives more than once.
	Arrived    Ending = "arrived"
	Multiplied Ending = "multiplied"
	// Dropped means that flows, forwarding entries or a firewall send it nowhere, and Misdirected that they send it only elsewhere.
	Dropped     Ending = "dropped"
	Misdirected Ending = "misdirected"
	// Unplugged means that a link on the way is missing, is down, or is on no bridge.
	Unplugged Ending = "unplugged"
	// Unrouted means that a kernel has no route for it, or does not forward it.
	Unrouted Ending = "unrouted"
	// Misaddressed means that it is sent to a MAC or an IP address that the next hop does not have.
	Misaddressed Ending = "misaddressed"
	// NoTunnel means that it reaches a host which has no tunnel port for it.
	NoTunnel Ending = "no-tunnel"
	// TooLarge means that it exceeds a link's MTU.
	TooLarge Ending = "too-large"
	// Unfollowed means that the trace could not go on. The packet may well have.
	Unfollowed Ending = "unfollowed"
)

// Hop is a link, a bridge or a routing decision on a packet's way.
type Hop struct {
	// Host is empty for the underlay.
	Host   string `json:"host,omitempty"`
	Device string `json:"device,omitempty"`
	Text   string `json:"text,omitempty"`
	// Fields are the packet's as it enters an OVS bridge, written like a flow's match.
	Fields   string    `json:"fields,omitempty"`
	Lookups  []Lookup  `json:"lookups,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
}

// Lookup is a packet's visit to an OpenFlow table.
type Lookup struct {
	Table int `json:"table"`
	// Missed is set if no flow matched. Otherwise Priority and Match are the flow's.
	Missed   bool   `json:"missed,omitempty"`
	Priority int    `json:"priority,omitempty"`
	Match    string `json:"match,omitempty"`
	// Actions are those that were carried out before the next lookup, and Remarks what OVS said of them.
	Actions []string `json:"actions,omitempty"`
	Remarks []string `json:"remarks,omitempty"`
}

// Switch is what a snapshot does not tell of an OVS bridge.
type Switch struct {
	Host   string `json:"host"`
	Bridge string `json:"bridge"`
	// Secure is set if its fail mode is secure. Any other bridge switches by itself when it has no flows.
	Secure bool `json:"secure,omitempty"`
	// Flows holds its flows with the times at which they were installed.
	Flows []DatedFlow `json:"flows,omitempty"`
}

// DatedFlow is a flow, written as in Bridge.Flows.
type DatedFlow struct {
	Installed time.Duration `json:"installed"`
	Flow      string        `json:"flow"`
}

// Saying is a line of a service's log.
type Saying struct {
	At      time.Duration `json:"at"`
	Host    string        `json:"host"`
	Service string        `json:"service"`
	Text    string        `json:"text"`
}
