package kernel

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// Packet is what a firewall sees. It is the first of its connection, or else the reply to that.
type Packet struct {
	// Protocol is "arp", "icmp", "tcp" or "udp". A port is 0 if it may be any.
	Protocol         string
	SrcMAC, DstMAC   string
	Src, Dst         netip.Addr
	SrcPort, DstPort int
	Reply            bool
	Notes
	// In and Out name links.
	In, Out string
}

// Notes says that rules may have marked a packet, or kept it from conntrack.
type Notes struct{ Marked, Untracked bool }

// Note takes the action of a rule that the packet may have met.
func (n *Notes) Note(action history.Action) {
	n.Marked, n.Untracked = n.Marked || action == history.Mark, n.Untracked || action == history.NoTrack
}

// Outcome is a rule that drops, marks or changes a packet. For a chain's policy, Rule has only its Action.
type Outcome struct {
	Chain  *history.Chain
	Rule   history.FirewallRule
	Policy bool
	// Sure is false if the packet meets it only under conditions that a snapshot does not tell.
	Sure bool
}

// Drops reports whether the packet ends there.
func (o Outcome) Drops() bool {
	return o.Rule.Action == history.Drop || o.Rule.Action == history.Reject
}

// Filter takes a packet through the chains of a hook, in some families. A sure drop is the last outcome.
func Filter(stack history.Stack, hook string, p Packet, families ...string) []Outcome {
	w := walk{chains: Tables(stack).Chains, packet: p}
	var bases []*history.Chain
	for i, chain := range w.chains {
		if chain.Hook == hook && slices.Contains(families, chain.Family) && (!chain.NAT || !p.Reply) {
			bases = append(bases, &w.chains[i])
		}
	}
	slices.SortStableFunc(bases, func(a, b *history.Chain) int { return a.Priority - b.Priority })
	for _, base := range bases {
		// Such a chain is for one link, and a snapshot does not tell which.
		w.escaped = hook == "ingress" || hook == "egress"
		if decided := w.through(base, true, 0); !decided && base.Drops {
			w.outcomes = append(w.outcomes, Outcome{base, history.FirewallRule{Action: history.Drop}, true, !w.escaped})
		}
		if n := len(w.outcomes); n > 0 && w.outcomes[n-1].Sure && w.outcomes[n-1].Drops() {
			break
		}
	}
	return w.outcomes
}

// walk is a packet's way through the chains of one hook.
type walk struct {
	chains   []history.Chain
	packet   Packet
	outcomes []Outcome
	// escaped is set once a rule may have let the packet out of the base chain.
	escaped bool
	rules   int
}

// Bounds on a walk. The kernel has the first too.
const maxDepth, maxRules = 16, 100_000

// through reports whether the packet, if it enters a chain, gets its verdict there. entered is false if it only may.
func (w *walk) through(chain *history.Chain, entered bool, depth int) (decided bool) {
	stays := true
	for _, rule := range chain.Rules {
		if w.rules++; w.rules > maxRules || depth > maxDepth {
			w.escaped = true
			return false
		}
		meets := w.packet.meets(rule)
		if meets == no {
			continue
		}
		sure, ends := entered && stays && meets == yes, true
		switch rule.Action {
		case history.Jump, history.Goto:
			at := slices.IndexFunc(w.chains, func(c history.Chain) bool {
				return c.Family == chain.Family && c.Table == chain.Table && c.Name == rule.Target
			})
			ends = at >= 0 && w.through(&w.chains[at], sure, depth+1)
		case history.Drop, history.Reject:
			w.outcomes = append(w.outcomes, Outcome{Chain: chain, Rule: rule, Sure: sure && !w.escaped})
		case history.DNAT, history.SNAT, history.Masquerade:
			w.outcomes = append(w.outcomes, Outcome{Chain: chain, Rule: rule, Sure: sure && !w.escaped})
			w.escaped = true
		case history.Accept:
			w.escaped = true
		case history.Mark, history.NoTrack, history.Rewrite:
			w.outcomes = append(w.outcomes, Outcome{Chain: chain, Rule: rule, Sure: sure && !w.escaped})
			w.packet.Note(rule.Action)
			w.escaped, ends = w.escaped || rule.Action == history.Rewrite, false
		case history.Delegate:
			w.escaped, ends = true, false
		default:
			ends = false
		}
		leaves := rule.Action == history.Return || rule.Action == history.Goto
		if meets == yes && (ends || leaves) {
			return ends && stays
		}
		stays = stays && !leaves
	}
	return false
}

type answer int

const (
	no answer = iota
	maybe
	yes
)

func (p Packet) meets(rule history.FirewallRule) answer {
	all := yes
	for _, c := range rule.Conditions {
		if holds, known := p.has(c.Field, c.Value); !known || c.Value == "" {
			all = maybe
		} else if holds == c.Not {
			return no
		}
	}
	return all
}

func (p Packet) has(field, value string) (holds, known bool) {
	link := func(name string) bool {
		start, open := strings.CutSuffix(value, "*")
		return name == value || open && strings.HasPrefix(name, start)
	}
	port := func(port int) (holds, known bool) {
		var from, to int
		if n, _ := fmt.Sscanf(value, "%d-%d", &from, &to); n == 1 {
			to = from
		}
		return from <= port && port <= to, port != 0
	}
	switch field {
	case "ether type":
		return value == "arp" && p.Protocol == "arp" || value == "ip" && p.Protocol != "arp", true
	case "ether saddr":
		return value == p.SrcMAC, p.SrcMAC != ""
	case "ether daddr":
		return value == p.DstMAC, p.DstMAC != ""
	case "ip saddr":
		return within(value, p.Src), p.Src.IsValid()
	case "ip daddr":
		return within(value, p.Dst), true
	case "l4proto":
		return value == p.Protocol, true
	case "sport":
		return port(p.SrcPort)
	case "dport":
		return port(p.DstPort)
	case "iifname":
		return link(p.In), true
	case "oifname":
		return link(p.Out), true
	case "mark":
		return value == "0x0" || strings.HasPrefix(value, "0x0/"), !p.Marked
	case "ct state":
		holds = slices.Contains(strings.Split(value, ","), map[bool]string{false: "new", true: "established"}[p.Reply])
		return holds, !p.Untracked && (holds || !strings.Contains(value, "nat"))
	}
	return false, false
}

// ChainText names a chain as nft does.
func ChainText(chain *history.Chain) string {
	return chain.Family + " " + chain.Table + " " + chain.Name
}

// FirewallText describes a rule much as nft does. A condition that was not understood is in brackets.
func FirewallText(rule history.FirewallRule) string {
	var words []string
	for _, c := range rule.Conditions {
		switch {
		case c.Value == "":
			words = append(words, "["+c.Field+"]")
		case c.Not:
			words = append(words, c.Field, "!=", c.Value)
		default:
			words = append(words, c.Field, c.Value)
		}
	}
	return strings.TrimSpace(strings.Join(append(words, string(rule.Action), rule.Target), " "))
}
