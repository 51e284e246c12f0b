package trace

import (
	"fmt"
	"net/netip"
	"strings"
)

const broadcastMAC = "ff:ff:ff:ff:ff:ff"

// The protocols of a packet.
const (
	arp  = "arp"
	udp  = "udp"
	tcp  = "tcp"
	icmp = "icmp"
)

// packet is a frame, as far as a trace needs it.
type packet struct {
	srcMAC, dstMAC string
	// vlan is 0 for an untagged frame.
	vlan     int
	protocol string
	// For ARP, src and dst are the sender's and the target's address, and sender and target their MACs.
	src, dst         netip.Addr
	sender, target   string
	srcPort, dstPort int
	reply            bool
	ttl              int
	// size is that of the IP packet, or 0 if it fits everywhere.
	size   int
	tunnel tunnel
}

// tunnel is a packet's outer header.
type tunnel struct {
	// kind is empty unless the userspace datapath has put the header on.
	kind     string
	src, dst netip.Addr
	dstMAC   string
	key      string
	// options are Geneve's, as the datapath prints them.
	options string
}

func (p packet) String() string {
	switch {
	case p.protocol == arp && p.reply:
		return "ARP reply"
	case p.protocol == arp:
		return "ARP request for " + p.dst.String()
	case p.reply:
		return p.protocol + " reply"
	case p.size > 0:
		return fmt.Sprintf("%s of %d bytes", p.protocol, p.size)
	}
	return p.protocol
}

// answer is the packet with which the receiver replies. It has no MACs yet.
func (p packet) answer() packet {
	return packet{protocol: p.protocol, src: p.dst, dst: p.src, srcPort: p.dstPort, dstPort: p.srcPort, reply: true, ttl: initialTTL}
}

// answerARP is the reply that gives a MAC for the address that was asked for.
func (p packet) answerARP(mac string) packet {
	reply := p.answer()
	reply.srcMAC, reply.dstMAC, reply.sender, reply.target = mac, p.sender, mac, p.sender
	return reply
}

// withPort names the packet by its protocol and, if that is fixed, the port that it goes to.
func (p packet) withPort() string {
	if p.protocol != udp && p.protocol != tcp || p.dstPort == anyPort {
		return p.protocol
	}
	return fmt.Sprintf("%s for port %d", p.protocol, p.dstPort)
}

const (
	initialTTL = 64
	// anyPort stands for one that the sender's kernel picks.
	anyPort = 40000
)

// datapathFlow writes the packet for ofproto/trace. Given a datapath's port and not an OpenFlow port,
// OVS itself finds the tunnel port that would take it.
func (p packet) datapathFlow(port int) string {
	var b strings.Builder
	if t := p.tunnel; t.dst.IsValid() {
		fmt.Fprintf(&b, "tunnel(tun_id=%s,src=%s,dst=%s,ttl=%d,", t.key, t.src, t.dst, initialTTL)
		if t.options != "" {
			fmt.Fprintf(&b, "geneve(%s),", t.options)
		}
		b.WriteString("flags(key)),")
	}
	fmt.Fprintf(&b, "in_port(%d),eth(src=%s,dst=%s),", port, p.srcMAC, p.dstMAC)
	if p.vlan != 0 {
		fmt.Fprintf(&b, "eth_type(0x8100),vlan(vid=%d,pcp=0),encap(%s)", p.vlan, p.payload())
	} else {
		b.WriteString(p.payload())
	}
	return b.String()
}

func (p packet) payload() string {
	pick := func(request, reply int) int {
		if p.reply {
			return reply
		}
		return request
	}
	ip := func(protocol int) string {
		return fmt.Sprintf("eth_type(0x0800),ipv4(src=%s,dst=%s,proto=%d,tos=0,ttl=%d,frag=no),", p.src, p.dst, protocol, p.ttl)
	}
	const syn, ack = 0x02, 0x10
	switch p.protocol {
	case arp:
		return fmt.Sprintf("eth_type(0x0806),arp(sip=%s,tip=%s,op=%d,sha=%s,tha=%s)", p.src, p.dst, pick(1, 2), p.sender, p.target)
	case icmp:
		return ip(1) + fmt.Sprintf("icmp(type=%d,code=0)", pick(8, 0))
	case tcp:
		return ip(6) + fmt.Sprintf("tcp(src=%d,dst=%d),tcp_flags(0x%03x)", p.srcPort, p.dstPort, pick(syn, syn|ack))
	}
	return ip(17) + fmt.Sprintf("udp(src=%d,dst=%d)", p.srcPort, p.dstPort)
}

// overhead is what a tunnel adds to an IP packet.
func (t tunnel) overhead() int {
	const ethernet, ip, overUDP, gre, option = 14, 20, 16, 8, 8
	if t.kind == "gre" {
		return ethernet + ip + gre
	}
	return ethernet + ip + overUDP + option*strings.Count(t.options, "{")
}
