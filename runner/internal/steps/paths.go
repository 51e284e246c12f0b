package steps

import (
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/traffic"
)

// Paths selects paths. The zero value selects all, and each field that is set narrows it.
type Paths struct {
	// From, To and Touching name hosts, or workloads, services and the outside by their names. A host stands for every endpoint on it.
	From     selector.Hosts `yaml:"from,omitempty"`
	To       selector.Hosts `yaml:"to,omitempty"`
	Touching selector.Hosts `yaml:"touching,omitempty"`
	// Classes are local, cross and host, and the offers': way-out, public, published, service, policy, spoofing, dhcp and dns.
	Classes []string `yaml:"classes,omitempty" enum:"local,cross,host,way-out,public,published,service,policy,spoofing,dhcp,dns"`
	// Kinds are udp, icmp, tcp-new, tcp-held and full-mtu. Naming udp-flow in any check adds that kind to the lab:
	// UDP between fixed ports, which goes on while its receiver is replaced.
	Kinds []string `yaml:"kinds,omitempty" enum:"udp,icmp,tcp-new,tcp-held,full-mtu,udp-flow"`
	// Family is ipv4 or ipv6.
	Family string `yaml:"family,omitempty" enum:"ipv4,ipv6"`
}

// Names reports whether the selection names a kind.
func Names(p Paths, kind history.Kind) bool { return slices.Contains(p.Kinds, string(kind)) }

// selection resolves the names in a selection of paths.
func (l *Lab) selection(paths Paths) (model.Selection, error) {
	var names [3][]string
	for i, hosts := range []selector.Hosts{paths.From, paths.To, paths.Touching} {
		for _, term := range selector.Terms(hosts) {
			if l.isEndpoint(string(term.Word)) {
				names[i] = append(names[i], string(term.Word))
				continue
			}
			found, err := l.Resolve(term.Word)
			if err != nil {
				return nil, err
			}
			names[i] = append(names[i], ids(found)...)
		}
	}
	allows := func(list []string, words ...string) bool {
		return len(list) == 0 || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
	}
	all := len(paths.Classes)+len(paths.Kinds)+len(paths.Family)+len(slices.Concat(names[:]...)) == 0
	return func(p model.Path) bool {
		if p.Kind.OfNodes() { // the fields speak of the workloads' network
			return all
		}
		return allows(names[0], p.From.Name, p.From.Node) && allows(names[1], p.To.Name, p.To.Node) &&
			allows(names[2], p.From.Name, p.From.Node, p.To.Name, p.To.Node) &&
			allows(paths.Classes, p.Class()) && allows(paths.Kinds, string(p.Kind)) &&
			(paths.Family == "" || strings.EqualFold(paths.Family, string(p.From.Family())))
	}, nil
}

// isEndpoint reports whether a name is a workload's, a service's or the outside's.
func (l *Lab) isEndpoint(name string) bool {
	return len(l.Runtime.Named(name)) > 0 || name == traffic.Outside && l.Impl.Offers("external") ||
		slices.ContainsFunc(l.Offers.Wanted().Services, func(s model.Service) bool { return s.Name == name })
}

// needs lists the offers without which the selection would be empty.
func (p Paths) needs() (needs []fixtures.Need) {
	offers := map[history.Offer]string{
		history.WayOut: "way-out", history.Public: "public-addresses", history.Published: "published-ports",
		history.Service: "services", history.Policy: "policy", history.Spoofing: "anti-spoofing", history.DHCP: "dhcp", history.DNS: "dns",
	}
	if len(p.Classes) == 1 && offers[history.Offer(p.Classes[0])] != "" {
		needs = append(needs, fixtures.Need("offer:"+offers[history.Offer(p.Classes[0])]))
	}
	if p.Family == "ipv6" {
		needs = append(needs, "offer:ipv6")
	}
	if slices.Contains([]selector.Hosts{p.From, p.To, p.Touching}, traffic.Outside) {
		needs = append(needs, "offer:external")
	}
	return needs
}
