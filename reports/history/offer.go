package history

// Offer is something that a network provides beyond paths between its workloads.
type Offer string

// The offers. Each is also the class of its paths.
const (
	// WayOut leads from a workload to the outside.
	WayOut Offer = "way-out"
	// Public leads from the outside to the holder of a public address, and Published to a workload by a port of its node.
	Public    Offer = "public"
	Published Offer = "published"
	// Service leads from a workload to any backend of a virtual address.
	Service Offer = "service"
	// Policy is a path that a rule denies, or its allowed twin.
	Policy Offer = "policy"
	// Spoofing is a path whose sender uses another's address.
	Spoofing Offer = "spoofing"
	// DHCP leads from a workload to the server of its lease, and DNS to the one that knows another workload's name.
	DHCP Offer = "dhcp"
	DNS  Offer = "dns"
)

// External reports whether an offer's paths cross the external network.
func (o Offer) External() bool { return o == WayOut || o == Public || o == Published }

// OfferRoute is what a path of an offer has beyond its two ends. It never changes: a path to a service with
// other backends is a new one.
type OfferRoute struct {
	Offer Offer `json:"offer"`
	// Destination is the address and port that its probes are sent to.
	Destination string `json:"destination"`
	// Receivers indexes History.Endpoints: those that may get them. A forbidden path has none.
	Receivers []int `json:"receivers,omitempty"`
	// Sources holds the prefixes of the addresses that a receiver may see. If it is empty, any will do.
	Sources []string `json:"sources,omitempty"`
	// As is the address that the sender claims, if that is not its own.
	As string `json:"as,omitempty"`
	// Name is what a query asks for.
	Name string `json:"name,omitempty"`
}

// Offer is the one that the path belongs to, or "".
func (p *Path) Offer() Offer {
	if p.Route == nil {
		return ""
	}
	return p.Route.Offer
}

// Workload reports whether the endpoint is one.
func (e Endpoint) Workload() bool { return !e.Host && !e.Outside && !e.Service }
