package filter

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// Rule is a list of conditions, or a whole rule: conditions and then what is done.
type Rule []expr.Any

// And joins parts of a rule.
func And(parts ...Rule) Rule { return slices.Concat(parts...) }

func compare(load expr.Any, op expr.CmpOp, data []byte) Rule {
	return Rule{load, &expr.Cmp{Op: op, Register: 1, Data: data}}
}

func meta(key expr.MetaKey, data []byte) Rule {
	return compare(&expr.Meta{Key: key, Register: 1}, expr.CmpOpEq, data)
}

func field(base expr.PayloadBase, offset uint32, op expr.CmpOp, data []byte) Rule {
	return compare(&expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: uint32(len(data))}, op, data)
}

func linkName(name string) []byte {
	padded := make([]byte, unix.IFNAMSIZ)
	copy(padded, name)
	return padded
}

func word(value uint16) []byte { return binary.BigEndian.AppendUint16(nil, value) }

// From matches the frames that come in by a port.
func From(port string) Rule { return meta(expr.MetaKeyIIFNAME, linkName(port)) }

// To matches the frames that go out by a port.
func To(port string) Rule { return meta(expr.MetaKeyOIFNAME, linkName(port)) }

// Each makes a rule for each of some alternatives, with what comes before and after it.
func Each(before Rule, alternatives []Rule, after Rule) (rules []Rule) {
	for _, alternative := range alternatives {
		rules = append(rules, And(before, alternative, after))
	}
	return rules
}

func ipv4() Rule { return meta(expr.MetaKeyPROTOCOL, word(unix.ETH_P_IP)) }

func ipv6() Rule { return meta(expr.MetaKeyPROTOCOL, word(unix.ETH_P_IPV6)) }

// IP matches IP, with an alternative for each family.
func IP() []Rule { return []Rule{ipv4(), ipv6()} }

// source matches the packets from an address, once their family is known.
func source(ip netip.Addr) Rule {
	if ip.Is6() {
		return field(expr.PayloadBaseNetworkHeader, 8, expr.CmpOpEq, ip.AsSlice())
	}
	return field(expr.PayloadBaseNetworkHeader, 12, expr.CmpOpEq, ip.AsSlice())
}

// TCP matches TCP.
func TCP() Rule { return meta(expr.MetaKeyL4PROTO, []byte{unix.IPPROTO_TCP}) }

// Destination matches the packets to an address.
func Destination(ip netip.Addr) Rule {
	if ip.Is6() {
		return And(ipv6(), field(expr.PayloadBaseNetworkHeader, 24, expr.CmpOpEq, ip.AsSlice()))
	}
	return And(ipv4(), field(expr.PayloadBaseNetworkHeader, 16, expr.CmpOpEq, ip.AsSlice()))
}

// Larger matches the IP packets that would not fit an MTU, with an alternative for each family.
func Larger(mtu int) []Rule {
	const header6 = 40 // which that family's length leaves out
	return []Rule{
		And(ipv4(), field(expr.PayloadBaseNetworkHeader, 2, expr.CmpOpGt, word(uint16(mtu)))),
		And(ipv6(), field(expr.PayloadBaseNetworkHeader, 4, expr.CmpOpGt, word(uint16(max(0, mtu-header6))))),
	}
}

// Connection matches one direction of a TCP connection.
func Connection(from, to netip.AddrPort) Rule {
	return And(
		Destination(to.Addr()), source(from.Addr()),
		TCP(), field(expr.PayloadBaseTransportHeader, 0, expr.CmpOpEq, append(word(from.Port()), word(to.Port())...)),
	)
}

// Chance matches a share of all frames, at random.
func Chance(percent int) Rule {
	// The kernel compares byte by byte, which is right in either byte order for numbers below 256.
	random := &expr.Numgen{Register: 1, Modulus: 100, Type: unix.NFT_NG_RANDOM}
	return compare(random, expr.CmpOpLt, binary.NativeEndian.AppendUint32(nil, uint32(percent)))
}

// Drop counts a frame and drops it.
func Drop() Rule { return Rule{&expr.Counter{}, &expr.Verdict{Kind: expr.VerdictDrop}} }

// Reject is the rules that count the matching IP packets, and answer them as a closed port would.
func Reject(alternatives []Rule) []Rule {
	return slices.Concat(
		Each(nil, alternatives, And(TCP(), Rule{&expr.Counter{}, &expr.Reject{Type: unix.NFT_REJECT_TCP_RST}})),
		Each(nil, alternatives, Rule{&expr.Counter{}, &expr.Reject{Type: unix.NFT_REJECT_ICMPX_UNREACH, Code: unix.NFT_REJECT_ICMPX_PORT_UNREACH}}),
	)
}
