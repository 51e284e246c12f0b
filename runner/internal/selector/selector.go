// Package selector reads the words by which a scenario names hosts and services, and finds what they stand for.
package selector

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
)

// Hosts selects hosts by a list, separated by commas, of ids (node-2), groups (control, node) and
// the words below. The empty value is Target.
type Hosts string

// The words for hosts.
const (
	// Target is the node that the scenario aims at.
	Target Hosts = "target"
	// Peer is the node after the target, and Others is every node but the target.
	Peer   Hosts = "peer"
	Others Hosts = "others"
	// Newest is the node that was added last.
	Newest Hosts = "newest"
	// Nodes is every node, and Control every host of the group "control".
	Nodes   Hosts = fixtures.NodeGroup
	Control Hosts = "control"
	// All is every host of the lab.
	All Hosts = "all"
	// Gateways is those that the manifest declares. ActiveGateway is the one that carries the probes when the step
	// begins, and StandbyGateway the others that are on.
	Gateways       Hosts = "gateways"
	ActiveGateway  Hosts = "active-gateway"
	StandbyGateway Hosts = "standby-gateway"
	// Members is the hosts of the first group that says who leads. Of those that have its quorum when the step begins,
	// Leader is the one that leads, Followers the others, and Follower the first of these, or follower-2 the second.
	// A word such as leader:GROUP is about another group.
	Members   Hosts = "members"
	Leader    Hosts = "leader"
	Follower  Hosts = "follower"
	Followers Hosts = "followers"
)

// IsGateways reports whether it is one of the words for gateways.
func (h Hosts) IsGateways() bool { return h == Gateways || h == ActiveGateway || h == StandbyGateway }

// Fixed leaves out the words for gateways and members, for which a running lab has to be asked.
func (h Hosts) Fixed() Hosts {
	var words []string
	for _, term := range Terms(h) {
		if !term.Word.IsGateways() && term.Member == "" {
			words = append(words, string(term.Word))
		}
	}
	return Hosts(strings.Join(words, ","))
}

// Keywords lists the words that are neither a group nor an id.
func Keywords() []Hosts {
	return []Hosts{Target, Peer, Others, Newest, All, Gateways, ActiveGateway, StandbyGateway, Members, Leader, Follower, Followers}
}

const rolePrefix = "role:"

// Running selects the target if it runs a service, and otherwise every host that does.
func Running(role Role) Hosts { return Hosts(rolePrefix + role) }

// Term is one word of a selector.
type Term struct {
	Word Hosts
	// ByRole is set for a word such as role:store, and Role is then what follows the colon.
	ByRole bool
	Role   Role
	// Group is the group that it aims at, or "" if only a lab can tell. Number is that of an id such as node-2, or 0.
	Group  string
	Number int
	// Member is set for one of the words for members, and Quorum is then the group after its colon, if any.
	Member Hosts
	Quorum string
}

// Terms splits a selector. The empty one has none.
func Terms(h Hosts) (terms []Term) {
	for word := range strings.FieldsFuncSeq(string(h), func(r rune) bool { return r == ',' || r == ' ' }) {
		terms = append(terms, parse(word))
	}
	return terms
}

func parse(word string) Term {
	t := Term{Word: Hosts(word)}
	if role, ok := strings.CutPrefix(word, rolePrefix); ok {
		t.ByRole, t.Role = true, Role(role)
		return t
	}
	member, group, _ := strings.Cut(word, ":")
	if name, n := numbered(member); Hosts(name) == Follower || n == 0 && slices.Contains([]Hosts{Members, Leader, Followers}, Hosts(name)) {
		t.Member, t.Number, t.Quorum = Hosts(name), n, group
		return t
	}
	switch t.Word {
	case All, Gateways, ActiveGateway, StandbyGateway:
	case Target, Peer, Others, Newest:
		t.Group = fixtures.NodeGroup
	default:
		t.Group, t.Number = numbered(word)
	}
	return t
}

// numbered splits a word such as node-2. Any other is returned whole, with 0.
func numbered(word string) (name string, number int) {
	at := strings.LastIndexByte(word, '-')
	if n, err := strconv.Atoi(word[at+1:]); err == nil && at > 0 && n > 0 && word[at+1:] == strconv.Itoa(n) {
		return word[:at], n
	}
	return word, 0
}

// NodeNumber reads an id such as node-2. It is 0 for any other word.
func NodeNumber(id string) int {
	if t := parse(id); t.Group == fixtures.NodeGroup {
		return t.Number
	}
	return 0
}

// NodeID is the id of the nth node.
func NodeID(n int) string { return fixtures.NodeGroup + "-" + strconv.Itoa(n) }

// Host is what a selector needs to know of one.
type Host struct{ ID, Group string }

// Scope is what gives the words their meaning in one lab.
type Scope struct {
	// Target is the target's id, and Nodes how many the lab began with.
	Target string
	Nodes  int
	// Runs reports whether the hosts of a group run a service.
	Runs func(group string, role Role) bool
}

// Pick returns the ids of the hosts that a term stands for.
func (s Scope) Pick(t Term, among []Host) []string {
	only := func(match func(Host) bool) (ids []string) {
		for _, h := range among {
			if match(h) {
				ids = append(ids, h.ID)
			}
		}
		return ids
	}
	isNode := func(h Host) bool { return h.Group == fixtures.NodeGroup }
	if t.ByRole {
		ids := only(func(h Host) bool { return s.Runs(h.Group, t.Role) })
		if slices.Contains(ids, s.Target) {
			return []string{s.Target}
		}
		return ids
	}
	switch t.Word {
	case All:
		return only(func(Host) bool { return true })
	case Target:
		return only(func(h Host) bool { return h.ID == s.Target })
	case Peer: // it stays the same node, whichever are added or removed
		peer := NodeID(NodeNumber(s.Target)%max(s.Nodes, 2) + 1)
		return only(func(h Host) bool { return h.ID == peer })
	case Others:
		return only(func(h Host) bool { return isNode(h) && h.ID != s.Target })
	case Newest:
		nodes := only(isNode)
		return nodes[max(0, len(nodes)-1):]
	}
	return only(func(h Host) bool { return Hosts(h.ID) == t.Word || Hosts(h.Group) == t.Word })
}

// Role selects a host's services by their role or name. The empty value is the agent or, on a host
// that is no node and has none, every service. A step that names a service and no host aims at the
// target if that runs it, and otherwise at the hosts that do. Of several, as in "bus|store", the first
// that the implementation has is taken.
type Role string

// Name is the role, with the default filled in.
func (r Role) Name() string { return cmp.Or(string(r), "agent") }

// Alternatives lists the roles or names that a role stands for, the preferred first.
func Alternatives(r Role) []string { return strings.Split(r.Name(), "|") }
