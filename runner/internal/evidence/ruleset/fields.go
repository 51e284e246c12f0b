package ruleset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const lastPort = math.MaxUint16

// load is what a register holds: a field of the packet, or a constant.
type load struct {
	field string
	// text writes a value of the field. It is nil, or returns nothing, for what is not understood.
	text func(data, mask []byte) string
	// port marks a field whose values have an order, and flags one whose bits count one by one.
	port, flags    bool
	mask, constant []byte
}

func (l load) masked(b *expr.Bitwise) load {
	if l.mask != nil || !zero(b.Xor) {
		l.text = nil
	}
	l.mask = b.Mask
	return l
}

func zero(data []byte) bool { return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) }

// compared is the value that a comparison asks for, or asks not to have.
func (l load) compared(c *expr.Cmp) (value string, not bool) {
	switch equality := c.Op == expr.CmpOpEq || c.Op == expr.CmpOpNeq; {
	case l.text == nil:
	case equality && l.flags && l.mask != nil && zero(c.Data):
		return l.text(l.mask, nil), c.Op == expr.CmpOpEq
	case equality:
		value = l.text(c.Data, l.mask)
	case c.Op == expr.CmpOpGte || c.Op == expr.CmpOpLt:
		return l.between(c.Data, []byte{0xff, 0xff}), c.Op == expr.CmpOpLt
	default:
		return l.between([]byte{0, 0}, c.Data), c.Op == expr.CmpOpGt
	}
	return value, c.Op == expr.CmpOpNeq
}

func (l load) between(from, to []byte) string {
	if !l.port || l.mask != nil || len(from) != 2 || len(to) != 2 {
		return ""
	}
	return portRange(binary.BigEndian.Uint16(from), binary.BigEndian.Uint16(to))
}

func portRange(from, to uint16) string {
	if from == to {
		return fmt.Sprint(from)
	}
	return fmt.Sprintf("%d-%d", from, to)
}

// whole writes the values of a field of some size, if all of it is compared.
func whole(size int, text func(data []byte) string) func(data, mask []byte) string {
	return func(data, mask []byte) string {
		if len(data) != size || mask != nil {
			return ""
		}
		return text(data)
	}
}

func oneOf(names map[byte]string) func(data, mask []byte) string {
	return whole(1, func(data []byte) string { return cmp.Or(names[data[0]], fmt.Sprint(data[0])) })
}

var (
	protocol  = load{field: "l4proto", text: oneOf(map[byte]string{unix.IPPROTO_ICMP: "icmp", unix.IPPROTO_TCP: "tcp", unix.IPPROTO_UDP: "udp"})}
	etherType = load{field: "ether type", text: whole(2, func(data []byte) string {
		number := binary.BigEndian.Uint16(data)
		return cmp.Or(map[uint16]string{unix.ETH_P_IP: "ip", unix.ETH_P_ARP: "arp", unix.ETH_P_IPV6: "ip6"}[number], fmt.Sprintf("%#04x", number))
	})}
)

// prefix writes an address of some size, of which a rule may load only the first bytes.
func prefix(field string, size int) load {
	return load{field: field, text: func(data, mask []byte) string {
		bits := 8 * len(data)
		if mask != nil {
			var all int
			if bits, all = net.IPMask(mask).Size(); all == 0 {
				return ""
			}
		}
		if len(data) > size {
			return ""
		}
		address, _ := netip.AddrFromSlice(append(slices.Clone(data), make([]byte, size-len(data))...))
		if bits == address.BitLen() {
			return address.String()
		}
		return netip.PrefixFrom(address, bits).String()
	}}
}

func (d *decoder) payload(p *expr.Payload) load {
	type place struct {
		base   expr.PayloadBase
		offset uint32
	}
	port := func(field string) load {
		return load{field: field, port: true, text: whole(2, func(data []byte) string { return fmt.Sprint(binary.BigEndian.Uint16(data)) })}
	}
	mac := func(field string) load {
		return load{field: field, text: whole(6, func(data []byte) string { return net.HardwareAddr(data).String() })}
	}
	const link, network, transport = expr.PayloadBaseLLHeader, expr.PayloadBaseNetworkHeader, expr.PayloadBaseTransportHeader
	fields := map[place]load{{link, 0}: mac("ether daddr"), {link, 6}: mac("ether saddr"), {link, 12}: etherType}
	switch {
	case d.family == "arp" || d.asked("arp"):
	case d.family == "ip6" || d.asked("ip6"):
		fields[place{network, 8}], fields[place{network, 24}] = prefix("ip6 saddr", net.IPv6len), prefix("ip6 daddr", net.IPv6len)
	default:
		fields[place{network, 12}], fields[place{network, 16}] = prefix("ip saddr", net.IPv4len), prefix("ip daddr", net.IPv4len)
		fields[place{network, 9}] = protocol
	}
	if !d.asked("icmp") {
		fields[place{transport, 0}], fields[place{transport, 2}] = port("sport"), port("dport")
	}
	if l, known := fields[place{p.Base, p.Offset}]; known {
		return l
	}
	return load{field: "payload"}
}

// asked reports whether the rule has asked for a protocol, which tells what its headers are.
func (d *decoder) asked(name string) bool {
	for _, c := range d.Conditions {
		if c.Value == name && !c.Not && (c.Field == protocol.field || c.Field == etherType.field) {
			return true
		}
	}
	return false
}

func (d *decoder) meta(key expr.MetaKey) load {
	byName := func(data, mask []byte) string {
		switch name, _, ends := bytes.Cut(data, []byte{0}); {
		case mask != nil:
			return ""
		case ends:
			return string(name)
		}
		return string(data) + "*"
	}
	byIndex := whole(4, func(data []byte) string { return d.links[int(binary.NativeEndian.Uint32(data))] })
	if l, known := map[expr.MetaKey]load{
		expr.MetaKeyIIFNAME: {field: "iifname", text: byName}, expr.MetaKeyOIFNAME: {field: "oifname", text: byName},
		expr.MetaKeyIIF: {field: "iifname", text: byIndex}, expr.MetaKeyOIF: {field: "oifname", text: byIndex},
		expr.MetaKeyL4PROTO: protocol, expr.MetaKeyPROTOCOL: etherType, expr.MetaKeyMARK: {field: "mark", text: mark}, expr.MetaKeyLEN: {field: "length"},
		expr.MetaKeyNFPROTO: {field: etherType.field, text: oneOf(map[byte]string{unix.NFPROTO_IPV4: "ip", unix.NFPROTO_IPV6: "ip6"})},
	}[key]; known {
		return l
	}
	return load{field: "meta"}
}

func mark(data, mask []byte) string {
	if len(data) != 4 {
		return ""
	}
	text := fmt.Sprintf("%#x", binary.NativeEndian.Uint32(data))
	if len(mask) == len(data) {
		text += fmt.Sprintf("/%#x", binary.NativeEndian.Uint32(mask))
	}
	return text
}

func connection(key expr.CtKey) load {
	if key != expr.CtKeySTATE {
		return load{field: "ct"}
	}
	return load{field: "ct state", flags: true, text: whole(4, func(data []byte) string { return stateNames(binary.NativeEndian.Uint32(data), "untracked") })}
}

// stateNames lists a connection's states. nft and iptables differ in the bits from the seventh on.
func stateNames(bits uint32, later ...string) string {
	var names []string
	for i, name := range append([]string{"invalid", "established", "related", "new", "", ""}, later...) {
		if bits&(1<<i) != 0 && name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}
