package probe

import (
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

func TestAConnectionGetsAPortThatNoEarlierOneOfItsAddressHad(t *testing.T) {
	for kind, want := range map[history.Kind]portRange{history.HeldTCP: heldPorts, history.NewTCP: briefPorts, history.Bulk: briefPorts} {
		var ports tcpPorts
		seen := map[int]bool{}
		for range 2000 {
			fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				t.Fatal(err)
			}
			// Each time another workload has the address.
			err = ports.bind(fd, &path{Path: history.Path{Kind: kind}, from: &endpoint{Endpoint: Endpoint{Address: netip.MustParsePrefix("10.0.0.1/24")}}})
			own, _ := unix.Getsockname(fd)
			_ = unix.Close(fd)
			port := own.(*unix.SockaddrInet4).Port
			if err != nil || seen[port] || port < want.first || port >= want.first+want.count {
				t.Fatalf("%s: got the port %d (%v) after %d others", kind, port, err, len(seen))
			}
			seen[port] = true
		}
	}
}
