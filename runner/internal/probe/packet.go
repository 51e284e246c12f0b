package probe

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	// Port is where every endpoint listens, for UDP and TCP.
	Port = 7471
	// FlowPort is both ports of a flow.
	FlowPort = 7472
)

// record is what a probe carries, whatever its kind.
type record struct{ path, number uint32 }

const recordSize = 12

var magic = []byte("rcvg")

func (r record) bytes() []byte {
	data := append(make([]byte, 0, recordSize), magic...)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(data, r.path), r.number)
}

func parseRecord(data []byte) (record, bool) {
	if len(data) < recordSize || !bytes.HasPrefix(data, magic) {
		return record{}, false
	}
	return record{binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])}, true
}

// filler is what follows the record in a large probe. No stretch of it is like another, so that parts
// which have changed places show.
var filler = func() []byte {
	data := make([]byte, 1<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}()

// payload is the record, filled up to a size.
func (r record) payload(size int) []byte { return append(r.bytes(), filler[recordSize:size]...) }

// whole reports whether data that begins with a record is the payload of that size.
func whole(data []byte, size int) bool {
	return len(data) == size && bytes.Equal(data[recordSize:], filler[recordSize:size])
}

// syn is a TCP segment that opens a connection, and carries the record so that it is known under any
// address. Its ports come round only after thousands, since a tracker may still know the last connection.
func (r record) syn(from, to netip.Addr) []byte {
	const firstPort, ports = 32768, 28000
	segment := layers.TCP{SrcPort: layers.TCPPort(firstPort + r.number*7919%ports), DstPort: Port, Seq: r.number << 16, SYN: true, Window: 1 << 15}
	var network gopacket.NetworkLayer = &layers.IPv4{SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
	if from.Is6() {
		network = &layers.IPv6{SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
	}
	// Neither fails with two addresses of one family.
	_ = segment.SetNetworkLayerForChecksum(network)
	out := gopacket.NewSerializeBuffer()
	_ = gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, &segment, gopacket.Payload(r.bytes()))
	return out.Bytes()
}

func (r record) echoRequest(f *family) []byte {
	message := icmp.Message{Type: ipv4.ICMPTypeEcho, Body: &icmp.Echo{ID: int(r.path), Seq: int(r.number), Data: r.bytes()}}
	if f == six { // whose checksum the kernel fills in
		message.Type = ipv6.ICMPTypeEchoRequest
	}
	data, _ := message.Marshal(nil) // an echo always marshals
	return data
}

// echo is a probe of the kind icmp, or its reply.
type echo struct {
	record
	reply bool
	data  []byte
}

// parseEcho reads from a raw socket, which gives the IP header only in IPv4.
func parseEcho(f *family, packet []byte) (echo, bool) {
	if f == four {
		header, err := ipv4.ParseHeader(packet)
		if err != nil {
			return echo{}, false
		}
		packet = packet[header.Len:]
	}
	message, err := icmp.ParseMessage(f.icmp, packet)
	if err != nil {
		return echo{}, false
	}
	body, isEcho := message.Body.(*icmp.Echo)
	if !isEcho {
		return echo{}, false
	}
	r, ok := parseRecord(body.Data)
	return echo{r, message.Type == ipv4.ICMPTypeEchoReply || message.Type == ipv6.ICMPTypeEchoReply, body.Data}, ok
}
