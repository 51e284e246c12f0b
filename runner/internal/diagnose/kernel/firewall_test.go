package kernel

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
)

// The conditions of random rules: a UDP packet meets the first, fails the second, and may meet the third.
var conditions = []history.Condition{{Field: "l4proto", Value: "udp"}, {Field: "l4proto", Value: "tcp"}, {Field: "limit"}}

// verdictOf runs a chain as the kernel does. luck decides the conditions that a snapshot does not tell.
func verdictOf(chains []history.Chain, at int, luck func() bool) history.Action {
	for _, rule := range chains[at].Rules {
		if c := rule.Conditions[0]; c == conditions[1] || c == conditions[2] && !luck() {
			continue
		}
		verdict := rule.Action
		if rule.Target != "" {
			verdict = verdictOf(chains, slices.IndexFunc(chains, func(c history.Chain) bool { return c.Name == rule.Target }), luck)
		}
		if verdict != history.Return || rule.Action != history.Jump {
			return verdict
		}
	}
	return history.Return
}

func TestADropIsSureOnlyIfItIsAndIsNeverMissed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chains := make([]history.Chain, 3)
		for i := range chains {
			chains[i] = history.Chain{Family: "ip", Name: fmt.Sprint(i)}
			for range rapid.IntRange(0, 3).Draw(t, "rules") {
				rule := history.FirewallRule{Conditions: []history.Condition{rapid.SampledFrom(conditions).Draw(t, "condition")}}
				rule.Action = rapid.SampledFrom([]history.Action{history.Accept, history.Drop, history.Return, history.Jump, history.Goto}).Draw(t, "action")
				if rule.Action == history.Jump || rule.Action == history.Goto {
					if i == len(chains)-1 {
						continue
					}
					rule.Target = fmt.Sprint(rapid.IntRange(i+1, len(chains)-1).Draw(t, "target"))
				}
				chains[i].Rules = append(chains[i].Rules, rule)
			}
		}
		chains[0].Hook, chains[0].Drops = "forward", rapid.Bool().Draw(t, "policy")
		outcomes := Filter(history.Stack{Tables: &history.Tables{Chains: chains}}, "forward", Packet{Protocol: "udp"}, "ip")
		sure := slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Sure })
		for bits := range 256 {
			verdict := verdictOf(chains, 0, func() (lucky bool) {
				lucky, bits = bits&1 != 0, bits>>1
				return lucky
			})
			if dropped := verdict == history.Drop || verdict == history.Return && chains[0].Drops; sure && !dropped || dropped && len(outcomes) == 0 {
				t.Fatalf("the verdict may be %s, and the outcomes are %+v", verdict, outcomes)
			}
		}
	})
}

func TestWhatAPacketMeets(t *testing.T) {
	plain := Packet{Protocol: "udp", Src: netip.MustParseAddr("10.0.0.1"), DstPort: 4789, In: "veth12"}
	noted := plain
	noted.Notes = Notes{Marked: true, Untracked: true}
	for _, c := range []struct {
		history.Condition
		plain, noted answer
	}{
		{history.Condition{Field: "ip saddr", Value: "10.0.0.0/24"}, yes, yes},
		{history.Condition{Field: "ip saddr", Value: "10.0.0.1", Not: true}, no, no},
		{history.Condition{Field: "iifname", Value: "veth*"}, yes, yes},
		{history.Condition{Field: "iifname", Value: "veth1"}, no, no},
		{history.Condition{Field: "dport", Value: "4000-5000"}, yes, yes},
		{history.Condition{Field: "sport", Value: "53"}, maybe, maybe},
		{history.Condition{Field: "ether type", Value: "arp"}, no, no},
		{history.Condition{Field: "mark", Value: "0x4000/0x4000"}, no, maybe},
		{history.Condition{Field: "ct state", Value: "established,related"}, no, maybe},
		{history.Condition{Field: "ct state", Value: "new"}, yes, maybe},
		{history.Condition{Field: "ct state", Value: "dnat"}, maybe, maybe},
		{history.Condition{Field: "ip daddr", Not: true}, maybe, maybe},
	} {
		rule := history.FirewallRule{Conditions: []history.Condition{c.Condition}}
		if plain.meets(rule) != c.plain || noted.meets(rule) != c.noted {
			t.Errorf("%s: got %d and %d", FirewallText(rule), plain.meets(rule), noted.meets(rule))
		}
	}
}
