package topology

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/filter"
)

// chains is the filters of one fault.
type chains struct {
	all []filter.Chain
	// proofs counts what they caught up to the proof that they work.
	proofs uint64
}

func (c *chains) add(chain filter.Chain, err error) error {
	if err == nil {
		c.all = append(c.all, chain)
	}
	return err
}

// prove sends frames until the newest chain has caught one. A network may be idle, so the
// implementation's own traffic cannot be relied on for that.
func (c *chains) prove(send func() error) error {
	var caught uint64
	var failed error
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	burst := 1
	err := poll(ctx, func() bool {
		// A fault that drops one frame in a hundred needs many.
		for range burst {
			failed = send()
		}
		burst = min(2*burst, 64)
		var err error
		caught, err = c.all[len(c.all)-1].Count()
		failed = errors.Join(failed, err)
		return caught > 0
	})
	if c.proofs += caught; err != nil {
		return errors.Join(errors.New("the fault did not land: no test frame was caught"), failed)
	}
	return nil
}

func (c *chains) remove() (caught uint64, err error) {
	for _, chain := range c.all {
		count, uncounted := chain.Count()
		caught, err = caught+count, errors.Join(err, uncounted, chain.Remove())
	}
	return caught - min(caught, c.proofs), err
}

// sendFrom makes a host send an IP packet of at least the given size, which is meant for nobody.
func (n *Network) sendFrom(h *Host, size int) error {
	link, err := h.netlink.LinkByName(n.hostLink)
	if err != nil {
		return err
	}
	return h.Enter(func() error { return sendFrame(link.Attrs().Index, n.mac(h), n.nobody(), size) })
}

// sendTo sends a host such a packet.
func (n *Network) sendTo(h *Host, size int) error {
	return sendFrame(n.bridge.Attrs().Index, n.nobody(), n.mac(h), size)
}

// nobody is a MAC address that no host has.
func (n *Network) nobody() net.HardwareAddr { return macOf(n.prefix.Addr()) }

// sendFrame takes the IP addresses from the MAC addresses.
func sendFrame(link int, from, to net.HardwareAddr, size int) error {
	const header, experimental = 20, 253
	return send(link,
		&layers.Ethernet{SrcMAC: from, DstMAC: to, EthernetType: layers.EthernetTypeIPv4},
		&layers.IPv4{Version: 4, TTL: 1, Protocol: experimental, SrcIP: net.IP(from[2:]), DstIP: net.IP(to[2:])},
		gopacket.Payload(make([]byte, max(size-header, 0))),
	)
}

func send(link int, parts ...gopacket.SerializableLayer) error {
	frame := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(frame, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, parts...); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// Closing a packet socket waits for the kernel's clean-up, which would blur the fault's times.
	defer func() { go unix.Close(socket) }()
	return unix.Sendto(socket, frame.Bytes(), 0, &unix.SockaddrLinklayer{Ifindex: link})
}
