package page

import (
	"cmp"

	"github.com/reconverge/reconverge/reports/history"
)

func endpointName(e history.Endpoint) string {
	switch {
	case e.Host:
		return text(e.Node + " itself" + familyMark(e))
	case e.Workload():
		return text(e.Name + " on " + e.Node + familyMark(e))
	}
	return text(shortName(e) + familyMark(e))
}

// familyMark tells an endpoint from the one that has its name in IPv4.
func familyMark(e history.Endpoint) string {
	if e.Family() == history.IPv6 {
		return " (IPv6)"
	}
	return ""
}

func shortName(e history.Endpoint) string {
	switch {
	case e.Outside:
		return "the outside"
	case e.Service:
		return "the service " + e.Name
	}
	return e.Name
}

// placeOf is an endpoint's node, or the endpoint itself if it is on none.
func placeOf(e history.Endpoint) string {
	if e.Outside || e.Service {
		return shortName(e)
	}
	return e.Node
}

// kindName tells a path from the others between its two ends.
func kindName(p *history.Path) string {
	if p.Route != nil {
		return text(string(p.Kind) + " (" + string(p.Offer()) + ")")
	}
	return text(string(p.Kind))
}

// offerName heads the paths of an offer.
func offerName(offer history.Offer) string {
	names := map[history.Offer]string{
		history.WayOut: "to the outside", history.Public: "to public addresses", history.Published: "to published ports",
		history.Service: "to services", history.Policy: "allowed by policy", history.DHCP: "DHCP renewals", history.DNS: "DNS queries",
	}
	return cmp.Or(names[offer], string(offer))
}
