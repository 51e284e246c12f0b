package kernel

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// Question asks a kernel what it does with a packet. From and Link are set for one that has come in.
type Question struct {
	To, From netip.Addr
	Link     string
}

// Choice is the route that a packet takes, and the rule that chose its table or refuses it. Either may be empty.
type Choice struct {
	Rule  history.RoutingRule
	Route history.Route
}

// Leads reports whether the packet goes anywhere.
func (c Choice) Leads() bool { return c.Route.To != "" && c.Route.Type == "" }

// Routes lists those of IPv4, of all tables.
func Routes(stack history.Stack) []history.Route {
	return slices.Concat(stack.Routes, Tables(stack).Routes)
}

// The main table, and the priority of its rule.
const mainTable, mainPriority = 254, 32766

// Choose looks a route up. It passes over the rules that ask for more than addresses and a link.
func Choose(stack history.Stack, q Question) Choice {
	main := history.RoutingRule{Priority: mainPriority, Table: mainTable}
	rules := append(slices.Clone(Tables(stack).Rules), main)
	slices.SortStableFunc(rules, func(a, b history.RoutingRule) int { return a.Priority - b.Priority })
	// The rule that leads to the tables of VRFs names none, and so looks like one that refuses.
	hasVRF := slices.ContainsFunc(stack.Links, func(link history.Link) bool { return link.Type == "vrf" })
	for _, rule := range rules {
		if rule.Other != "" || !applies(rule, q) || rule.Table == 0 && hasVRF {
			continue
		}
		if rule.Table == 0 {
			return Choice{Rule: rule}
		}
		if route := longest(stack, rule.Table, q.To); route.To != "" && route.Type != "throw" {
			if rule == main {
				return Choice{Route: route}
			}
			return Choice{rule, route}
		}
	}
	return Choice{}
}

// Undecided finds a rule that a kernel's answer to a question leaves out, though the packet may meet it.
func Undecided(stack history.Stack, q Question, marked bool) (history.RoutingRule, bool) {
	for _, rule := range Tables(stack).Rules {
		asks := func(word string) bool { return slices.Contains(strings.Fields(rule.Other), word) }
		if (asks("ipproto") || asks("ports") || asks("fwmark") && marked) && (asks("not") || applies(rule, q)) {
			return rule, true
		}
	}
	return history.RoutingRule{}, false
}

func applies(rule history.RoutingRule, q Question) bool {
	return within(rule.From, q.From) && within(rule.To, q.To) && (rule.In == "" || rule.In == cmp.Or(q.Link, "lo"))
}

// within reports whether an address is in a prefix, or is the address. An empty text holds all.
func within(text string, address netip.Addr) bool {
	prefix, _ := netip.ParsePrefix(text)
	return text == "" || text == address.String() || prefix.Contains(address)
}

func longest(stack history.Stack, table int, to netip.Addr) (best history.Route) {
	bits := -1
	for _, route := range Routes(stack) {
		prefix, _ := netip.ParsePrefix(route.To)
		if cmp.Or(route.Table, mainTable) == table && prefix.Contains(to) && (prefix.Bits() > bits || prefix.Bits() == bits && route.Metric < best.Metric) {
			best, bits = route, prefix.Bits()
		}
	}
	return best
}

// RouteText describes a route, to follow the word.
func RouteText(route history.Route) string {
	text := "to " + route.To + optional("via", route.Via) + optional("on", route.Link) + optional("in table", route.Table)
	if route.Type != "" {
		text += " (" + route.Type + ")"
	}
	return text
}

// RuleText describes a routing rule.
func RuleText(rule history.RoutingRule) string {
	words := fmt.Sprintf("%d: from %s%s%s %s %s", rule.Priority, cmp.Or(rule.From, "all"), optional("to", rule.To), optional("iif", rule.In),
		rule.Other, cmp.Or(optional("lookup", rule.Table), "refuse"))
	return strings.Join(strings.Fields(words), " ")
}
