package history

import (
	"strings"
	"time"
)

// Endpoint is where probes start and end: a workload, a node's own network stack, the outside or a service. A workload
// that is recreated, or a node whose address changes, is a new endpoint with the old name. What has addresses of
// both families is two endpoints. One that has migrated has the Node that it was last on.
type Endpoint struct {
	Name string `json:"name"`
	Node string `json:"node"`
	Host bool   `json:"host,omitempty"`
	// Outside marks the endpoint beyond the external network, whose Node is its name. A Service has no Node.
	Outside bool `json:"outside,omitempty"`
	Service bool `json:"service,omitempty"`
	// Address is empty for a node that has none on the overlay.
	Address string `json:"address,omitempty"`
	// Subnet is that of a workload's link.
	Subnet string `json:"subnet,omitempty"`
	MAC    string `json:"mac,omitempty"`
	MTU    int    `json:"mtu,omitempty"`
	Tenant int    `json:"tenant,omitempty"`
}

// Family is that of an address, and so of the paths that begin there.
type Family string

// The families.
const (
	IPv4 Family = "IPv4"
	IPv6 Family = "IPv6"
)

// Family is that of the endpoint's address.
func (e Endpoint) Family() Family {
	if strings.Contains(e.Address, ":") {
		return IPv6
	}
	return IPv4
}

// FamilyOf is that of a path.
func (h *History) FamilyOf(path int) Family { return h.Endpoints[h.Paths[path].From].Family() }

// Kind is the sort of traffic that a path carries.
type Kind string

// The kinds.
const (
	UDP     Kind = "udp"
	ICMP    Kind = "icmp"
	NewTCP  Kind = "tcp-new"
	HeldTCP Kind = "tcp-held"
	FullMTU Kind = "full-mtu"
	// Flow is UDP between fixed ports that goes on while its receiver is being replaced.
	Flow Kind = "udp-flow"
	// Bulk is a TCP transfer of many segments, and Fragmented a datagram that its sender must split.
	Bulk       Kind = "tcp-bulk"
	Fragmented Kind = "udp-fragmented"
	// Flooded goes to the sender's whole subnet, and is delivered when the path's receiver gets it.
	Flooded Kind = "udp-broadcast"
	// Renewal is a DHCP request for the sender's own address, and Query asks the DNS for that of the path's
	// other end. Each is delivered when the right answer is back.
	Renewal Kind = "dhcp-renew"
	Query   Kind = "dns-query"
	// Underlay and Management are an echo between two nodes' own addresses on those networks.
	Underlay   Kind = "underlay"
	Management Kind = "management"
	// Denied is the UDP probe, sent to another tenant. It must never arrive, and nor must a SYN or an echo request.
	Denied     Kind = "udp-denied"
	DeniedTCP  Kind = "tcp-denied"
	DeniedICMP Kind = "icmp-denied"
	// Broadcast goes to the sender's whole subnet, and its path's To is the sender. It is delivered
	// when any other workload gets it.
	Broadcast Kind = "broadcast"
)

// Arrives reports whether a kind's probes are meant to arrive at one receiver.
func (k Kind) Arrives() bool { return !k.Forbidden() && k != Broadcast }

// Forbidden reports whether a kind's probes must not arrive: they go to another tenant, or a Route bars them.
func (k Kind) Forbidden() bool { return k == Denied || k == DeniedTCP || k == DeniedICMP }

// Large reports whether a kind's packets are as large as the sender's MTU.
func (k Kind) Large() bool { return k == FullMTU || k == Bulk || k == Fragmented }

// OnDemand reports whether a kind is probed only when a check of converge asks, once all else works.
// Such a path has no gaps to measure, and is never seen down.
func (k Kind) OnDemand() bool {
	return k == Bulk || k == Fragmented || k == Flooded || k.OfNodes() || k.Asks()
}

// Asks reports whether a kind is answered by a server of the network's own.
func (k Kind) Asks() bool { return k == Renewal || k == Query }

// OfNodes reports whether a kind is about the nodes' own networks, and not the workloads'.
func (k Kind) OfNodes() bool { return k == Underlay || k == Management }

// Path is one kind of traffic from one endpoint to another.
type Path struct {
	// From and To index History.Endpoints.
	From int  `json:"from"`
	To   int  `json:"to"`
	Kind Kind `json:"kind"`
	// Route is set on the path of an offer.
	Route *OfferRoute `json:"route,omitempty"`
	// Opened is when probing began. Closed is when an endpoint went, or zero.
	Opened time.Duration `json:"opened"`
	Closed time.Duration `json:"closed,omitempty"`
	Spans  []Span        `json:"spans"`
}

// Fate is what became of a probe.
type Fate string

// The fates. A probe that is Late arrived, but only after it had been held up on the way.
const (
	Delivered Fate = "up"
	Late      Fate = "late"
	Lost      Fate = "down"
	// Sent is all that is recorded of a Denied probe. If it arrives, that is a leak.
	Sent Fate = "sent"
)

// Span is a run of a path's consecutive probes that had the same fate.
type Span struct {
	Fate Fate `json:"fate"`
	// First and Last are when the first and the last of them were sent.
	First time.Duration `json:"first"`
	Last  time.Duration `json:"last"`
	// Arrived is when the first of them arrived.
	Arrived time.Duration `json:"arrived,omitempty"`
	// Transit is how long the slowest of the last few took, if they were delivered.
	Transit time.Duration `json:"transit,omitempty"`
	Probes  int           `json:"probes"`
	// Coarse is set if the path was in rotation, not watched closely, when the span began.
	Coarse bool `json:"coarse,omitempty"`
}

// Sighting is the arrival of a packet that should not have arrived.
type Sighting struct {
	At time.Duration `json:"at"`
	// Path indexes History.Paths, and Receiver indexes History.Endpoints.
	Path     int `json:"path"`
	Receiver int `json:"receiver"`
	// Frame names the protocol of a leak that was seen on the receiver's link. If that carried no probe,
	// Path is just one of its sender's.
	Frame string `json:"frame,omitempty"`
}

// Flaw is the arrival of a probe that was not as it had been sent.
type Flaw struct {
	At time.Duration `json:"at"`
	// Path indexes History.Paths.
	Path   int    `json:"path"`
	Damage Damage `json:"damage"`
	// Source is the address that it came from, if that is the damage.
	Source string `json:"source,omitempty"`
	// Receiver indexes History.Endpoints, if it was Misdelivered.
	Receiver int `json:"receiver,omitempty"`
}

// FlawSpacing is how long after one flaw of a path no other is recorded.
const FlawSpacing = 100 * time.Millisecond

// Damage is what was wrong with a probe.
type Damage string

// The damages.
const (
	Repeated  Damage = "repeated"
	Changed   Damage = "changed"
	Rewritten Damage = "rewritten"
	// Exposed is a probe that left with its private source, and Misdelivered one that reached an endpoint that must not get it.
	Exposed      Damage = "exposed"
	Misdelivered Damage = "misdelivered"
)

// OpenAt reports whether the path was being probed at the given time.
func (p *Path) OpenAt(at time.Duration) bool {
	return p.Opened <= at && (p.Closed == 0 || p.Closed > at)
}
