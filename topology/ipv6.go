package topology

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// UnderlayPrefix6 holds the IPv6 addresses of the underlay.
func UnderlayPrefix6() netip.Prefix { return netip.MustParsePrefix("fd00:18::/64") }

// ExternalPrefix6 holds those of the external network.
func ExternalPrefix6() netip.Prefix { return netip.MustParsePrefix("fd00:24::/64") }

// Within is the address of an IPv6 prefix that ends as another address does, in its last 32 bits. A script
// can spell it with no arithmetic: fd00:18::198.18.0.1.
func Within(prefix netip.Prefix, address netip.Addr) netip.Addr {
	whole := prefix.Masked().Addr().As16()
	copy(whole[12:], lastFour(address))
	return netip.AddrFrom16(whole)
}

func lastFour(address netip.Addr) []byte { return address.AsSlice()[address.BitLen()/8-4:] }

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

// UnderlayIP6 is the host's IPv6 address on the underlay. It is unset in a lab without IPv6.
func (h *Host) UnderlayIP6() netip.Addr {
	if !h.lab.hostsHaveIPv6() {
		return netip.Addr{}
	}
	return Within(UnderlayPrefix6(), h.UnderlayIP)
}

func (l *Lab) hostsHaveIPv6() bool { return l.config.IPv6 || l.config.Underlay6 }

// setIPv6 turns IPv6 on or off for the links to come, in the calling thread's namespace.
func setIPv6(on bool) error {
	err := errors.Join(tuneIPv6("ip6frag_time", "1"), tuneIPv6("conf/all/forwarding", "0"))
	if !on {
		return errors.Join(err, sandbox.DisableIPv6())
	}
	// The search for a duplicate address would add a second to each outage.
	for _, setting := range []string{"all/accept_dad", "default/accept_dad", "default/disable_ipv6", "lo/disable_ipv6"} {
		err = errors.Join(err, sandbox.Sysctl("net/ipv6/conf/"+setting, "0"))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the manifest asks for IPv6, which the machine's kernel lacks")
	}
	return err
}

// tuneIPv6 leaves alone what does not exist: a kernel may lack IPv6, and a link with an MTU below 1280 does.
func tuneIPv6(name, value string) error {
	if err := sandbox.Sysctl("net/ipv6/"+name, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
