package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

func describePath(h *history.History, index int) string {
	p := h.Paths[index]
	from, to := describeEndpoint(h.Endpoints[p.From]), describeEndpoint(h.Endpoints[p.To])
	switch p.Offer() {
	case "", history.WayOut:
	case history.Spoofing:
		from += " as " + p.Route.As
	case history.DHCP:
		to = p.Route.Destination
	case history.DNS:
		to = p.Route.Destination + " for " + p.Route.Name
	default:
		to += " at " + p.Route.Destination
	}
	if h.FamilyOf(index) == history.IPv6 {
		to += " in IPv6"
	}
	return fmt.Sprintf("%s from %s to %s", p.Kind, from, to)
}

// OnlyFamily is the one that all of some paths have, if the lab has open paths of their kinds in the other too. Otherwise it is "".
func OnlyFamily(h *history.History, paths []int) history.Family {
	type sort struct {
		kind  history.Kind
		offer history.Offer
	}
	sorts := map[sort]bool{}
	for _, index := range paths {
		if sorts[sort{h.Paths[index].Kind, h.Paths[index].Offer()}] = true; h.FamilyOf(index) != h.FamilyOf(paths[0]) {
			return ""
		}
	}
	for index := range h.Paths {
		if p := &h.Paths[index]; p.Closed == 0 && sorts[sort{p.Kind, p.Offer()}] && h.FamilyOf(index) != h.FamilyOf(paths[0]) {
			return h.FamilyOf(paths[0])
		}
	}
	return ""
}

func describeEndpoint(e history.Endpoint) string {
	switch {
	case e.Host:
		return e.Node + " itself"
	case e.Outside:
		return "the outside"
	case e.Service:
		return "the service " + e.Name
	}
	return e.Name + " on " + e.Node
}

// class is a set of pairs of endpoints that a person would name in one phrase.
type class struct {
	phrase string
	has    func(from, to history.Endpoint) bool
}

// classes lists the phrases that could cover a broken pair, the more general first.
func classes(from, to history.Endpoint) []class {
	list := []class{
		{"every path", func(_, _ history.Endpoint) bool { return true }},
		{"every path between nodes", func(a, b history.Endpoint) bool { return a.Node != b.Node }},
		{"every path between a host and a workload", func(a, b history.Endpoint) bool { return a.Host != b.Host }},
	}
	for _, e := range []history.Endpoint{to, from} {
		n := e.Node
		if e.Outside || e.Service {
			list = append(list, around(e)...)
			continue
		}
		list = append(list,
			class{"every path that touches " + n, func(a, b history.Endpoint) bool { return a.Node == n || b.Node == n }},
			class{"every path between " + n + " and another node", func(a, b history.Endpoint) bool { return (a.Node == n) != (b.Node == n) }},
			class{"every path from another node into " + n, func(a, b history.Endpoint) bool { return a.Node != n && b.Node == n }},
			class{"every path from " + n + " to another node", func(a, b history.Endpoint) bool { return a.Node == n && b.Node != n }},
			class{"every path within " + n, func(a, b history.Endpoint) bool { return a.Node == n && b.Node == n }},
		)
		list = append(list, around(e)...)
	}
	return append(list,
		class{fmt.Sprintf("every path from %s to %s", from.Node, cmp.Or(to.Node, describeEndpoint(to))), func(a, b history.Endpoint) bool { return a.Node == from.Node && b.Node == to.Node }},
		class{fmt.Sprintf("%s to %s", describeEndpoint(from), describeEndpoint(to)), func(a, b history.Endpoint) bool { return a == from && b == to }},
	)
}

func around(e history.Endpoint) []class {
	return []class{
		{"every path to and from " + describeEndpoint(e), func(a, b history.Endpoint) bool { return a == e || b == e }},
		{"every path to " + describeEndpoint(e), func(_, b history.Endpoint) bool { return b == e }},
		{"every path from " + describeEndpoint(e), func(a, _ history.Endpoint) bool { return a == e }},
	}
}

// maxPhrases bounds a pattern. What is left over is counted.
const maxPhrases = 3

// pattern says in a few phrases which of the judged paths are broken, and how the rest fared.
func pattern(h *history.History, judged []track, broken []int, clock time.Duration) []string {
	// A pair is down if it is so in either family.
	type pair struct{ from, to history.Endpoint }
	pairOf := func(t track) pair {
		p := pair{h.Endpoints[t.From], h.Endpoints[t.To]}
		p.from.Address, p.to.Address = "", ""
		return p
	}
	// One-way probes tell which direction is at fault. The other kinds need both, so they count only
	// where no one-way probe was lost.
	oneWay := slices.ContainsFunc(broken, func(index int) bool { return h.Paths[index].Kind == history.UDP })
	// A kind that only a sample of the pairs has says nothing of the rest.
	sampled, brokenKinds := true, map[history.Kind]bool{}
	for _, index := range broken {
		kind := h.Paths[index].Kind
		sampled, brokenKinds[kind] = sampled && kind.OnDemand(), true
	}
	down, kinds := map[pair]bool{}, map[string]bool{}
	var others time.Duration
	for _, t := range judged {
		isBroken := listed(broken, t.index)
		if (sampled || t.Kind.OnDemand()) && (oneWay || !brokenKinds[t.Kind]) {
			continue
		}
		down[pairOf(t)] = down[pairOf(t)] || isBroken && (t.Kind == history.UDP || !oneWay)
		if isBroken {
			kinds[string(t.Kind)] = true
		} else if n := len(t.gaps); n > 0 && !t.gaps[n-1].coarse {
			others = max(others, t.gaps[n-1].back-clock)
		}
	}
	var left []pair
	counted := map[pair]bool{}
	for _, t := range judged {
		if p := pairOf(t); down[p] && !counted[p] {
			left, counted[p] = append(left, p), true
		}
	}

	var phrases []string
	for len(left) > 0 && len(phrases) < maxPhrases {
		var best class
		var most int
		for _, candidate := range classes(left[0].from, left[0].to) {
			has := func(p pair) bool { return candidate.has(p.from, p.to) }
			exact := true
			for p, isDown := range down {
				exact = exact && (isDown || !has(p))
			}
			if covered := len(left) - len(slices.DeleteFunc(slices.Clone(left), has)); exact && covered > most {
				best, most = candidate, covered
			}
		}
		if most == 0 {
			break
		}
		phrases = append(phrases, best.phrase)
		left = slices.DeleteFunc(left, func(p pair) bool { return best.has(p.from, p.to) })
	}
	line := "down: " + strings.Join(phrases, ", ")
	if len(left) > 0 {
		line += fmt.Sprintf(", and %d more pairs", len(left))
	}
	if !oneWay {
		line += " (only " + strings.Join(slices.Sorted(maps.Keys(kinds)), ", ") + ")"
	}
	if family := OnlyFamily(h, broken); family != "" {
		line += ", in " + string(family) + " only"
	}
	if others > 0 {
		line += fmt.Sprintf("; all else recovered in %s", round(others))
	}
	return []string{line}
}
