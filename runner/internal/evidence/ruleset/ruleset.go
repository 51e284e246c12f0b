// Package ruleset turns the programs of nftables, whether nft or iptables wrote them, into conditions and actions.
package ruleset

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

var (
	families = map[nftables.TableFamily]string{
		nftables.TableFamilyINet: "inet", nftables.TableFamilyIPv4: "ip", nftables.TableFamilyIPv6: "ip6",
		nftables.TableFamilyARP: "arp", nftables.TableFamilyNetdev: "netdev", nftables.TableFamilyBridge: "bridge",
	}
	hooks    = map[nftables.ChainHook]string{0: "prerouting", 1: "input", 2: "forward", 3: "output", 4: "postrouting", 5: "ingress"}
	ownHooks = map[string]map[nftables.ChainHook]string{"netdev": {0: "ingress", 1: "egress"}, "arp": {0: "input", 1: "output"}}
	verdicts = map[expr.VerdictKind]history.Action{
		expr.VerdictAccept: history.Accept, expr.VerdictDrop: history.Drop, expr.VerdictReturn: history.Return,
		expr.VerdictJump: history.Jump, expr.VerdictGoto: history.Goto, expr.VerdictQueue: history.Delegate,
	}
	// targets has those of iptables whose action is not their name.
	targets = map[string]history.Action{
		"CONNMARK": history.Mark, "CT": history.NoTrack, "REDIRECT": history.DNAT, "NETMAP": history.DNAT, "NFQUEUE": history.Delegate, "TPROXY": history.Delegate,
	}
)

// Decode reads a chain. links names the links by their indexes.
func Decode(chain *nftables.Chain, rules []*nftables.Rule, links map[int]string) history.Chain {
	c := history.Chain{Family: families[chain.Table.Family], Table: chain.Table.Name, Name: chain.Name, NAT: chain.Type == nftables.ChainTypeNAT}
	if chain.Hooknum != nil && chain.Priority != nil {
		c.Hook, c.Priority = cmp.Or(ownHooks[c.Family][*chain.Hooknum], hooks[*chain.Hooknum]), int(*chain.Priority)
		c.Drops = chain.Policy != nil && *chain.Policy == nftables.ChainPolicyDrop
	}
	for _, rule := range rules {
		d := decoder{family: c.Family, links: links, registers: map[uint32]load{}}
		for _, e := range rule.Exprs {
			d.take(e)
		}
		c.Rules = append(c.Rules, d.FirewallRule)
	}
	return c
}

// decoder follows one rule's program.
type decoder struct {
	history.FirewallRule
	family    string
	links     map[int]string
	registers map[uint32]load
}

func (d *decoder) require(field string, not bool, value string) {
	d.Conditions = append(d.Conditions, history.Condition{Field: cmp.Or(field, "expression"), Not: not, Value: value})
}

// use empties a register. The library leaves out the expressions that it does not know, so what a
// register held must not be taken for what the next comparison is about.
func (d *decoder) use(register uint32) load {
	defer delete(d.registers, register)
	return d.registers[register]
}

func (d *decoder) take(e expr.Any) {
	switch e := e.(type) {
	case *expr.Payload:
		if e.OperationType == expr.PayloadLoad {
			d.registers[e.DestRegister] = d.payload(e)
		} else {
			d.Action = history.Rewrite
		}
	case *expr.Meta:
		if d.registers[e.Register] = d.meta(e.Key); e.SourceRegister {
			d.Action = history.Mark
		}
	case *expr.Ct:
		if d.registers[e.Register] = connection(e.Key); e.SourceRegister {
			d.Action = history.Mark
		}
	case *expr.Fib:
		d.registers[e.Register] = load{field: "fib"}
	case *expr.Numgen:
		d.registers[e.Register] = load{field: "numgen"}
	case *expr.Hash:
		d.registers[e.DestRegister] = load{field: "hash"}
	case *expr.Immediate:
		d.registers[e.Register] = load{constant: e.Data}
	case *expr.Bitwise:
		d.registers[e.DestRegister] = d.use(e.SourceRegister).masked(e)
	case *expr.Cmp:
		l := d.use(e.Register)
		value, not := l.compared(e)
		if d.require(l.field, not, value); e.Op == expr.CmpOpGte { // the upper end of a range follows
			d.registers[e.Register] = l
		}
	case *expr.Range:
		l := d.use(e.Register)
		d.require(l.field, e.Op == expr.CmpOpNeq, l.between(e.FromData, e.ToData))
	case *expr.Lookup:
		// A set's name, such as __set3, may differ each time that the rule is written.
		if l := d.use(e.SourceRegister); !e.IsDestRegSet || e.DestRegister != 0 {
			d.require(strings.TrimSpace(l.field+" in a set"), e.Invert, "")
		} else {
			d.Action = history.Delegate
		}
	case *expr.Limit, *expr.Quota, *expr.Connlimit:
		d.require("limit", false, "")
	case *expr.Dynset: // a meter
		for _, inner := range e.Exprs {
			d.take(inner)
		}
	case *expr.Objref:
		if e.Type != unix.NFT_OBJECT_COUNTER {
			d.require("object", false, "")
		}
	case *expr.Match:
		d.match(e)
	default:
		d.act(e)
	}
}

func (d *decoder) act(e expr.Any) {
	switch e := e.(type) {
	case *expr.Verdict:
		d.Action, d.Target = verdicts[e.Kind], e.Chain
	case *expr.Reject:
		d.Action = history.Reject
	case *expr.Masq:
		d.Action = history.Masquerade
	case *expr.Redir:
		d.Action = history.DNAT
	case *expr.Queue:
		d.Action = history.Delegate
	case *expr.Notrack:
		d.Action = history.NoTrack
	case *expr.NAT:
		if d.Action, d.Target = history.SNAT, addressText(d.use(e.RegAddrMin).constant); e.Type == expr.NATTypeDestNAT {
			d.Action = history.DNAT
		}
	case *expr.Target:
		d.Action = cmp.Or(targets[e.Name], history.Action(strings.ToLower(e.Name)))
		switch info := e.Info.(type) {
		case *xt.NatRange2:
			d.Target = d.translation(info.MinIP)
		case *xt.NatRange:
			d.Target = d.translation(info.MinIP)
		}
	}
}

// translation reads an address of iptables, which always has room for IPv6.
func (d *decoder) translation(ip []byte) string {
	if d.family == "ip" {
		ip = ip[:min(len(ip), 4)]
	}
	return addressText(ip)
}

func addressText(data []byte) string {
	if address, ok := netip.AddrFromSlice(data); ok && !address.IsUnspecified() {
		return address.String()
	}
	return ""
}

// match reads an extension of iptables.
func (d *decoder) match(m *expr.Match) {
	ports := func(source, destination [2]uint16, inverted uint8) {
		for i, field := range []string{"sport", "dport"} {
			if r := [][2]uint16{source, destination}[i]; r != [2]uint16{0, lastPort} {
				d.require(field, inverted&(1<<i) != 0, portRange(r[0], r[1]))
			}
		}
	}
	switch info := m.Info.(type) {
	case *xt.Comment:
	case *xt.Udp:
		ports(info.SrcPorts, info.DstPorts, uint8(info.InvFlags))
	case *xt.Tcp:
		if ports(info.SrcPorts, info.DstPorts, uint8(info.InvFlags)); info.FlagsMask != 0 || info.Option != 0 {
			d.require("tcp flags", false, "")
		}
	case *xt.ConntrackMtinfo3:
		const byState = uint16(xt.ConntrackState)
		if info.MatchFlags&byState != 0 {
			d.require("ct state", info.InvertFlags&byState != 0, stateNames(uint32(info.StateMask), "snat", "dnat", "untracked"))
		}
		if info.MatchFlags&^(byState|uint16(xt.ConntrackStateAlias)) != 0 {
			d.require("ct", false, "")
		}
	default:
		d.require(m.Name, false, "")
	}
}
