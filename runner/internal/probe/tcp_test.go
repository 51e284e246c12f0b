package probe

import (
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAHeldConnectionGetsAPortThatNoEarlierOneHad(t *testing.T) {
	var s sockets
	seen := map[int]bool{}
	for range 50 {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		err = s.bindHeld(fd, netip.MustParseAddr("10.0.0.1"))
		own, _ := unix.Getsockname(fd)
		_ = unix.Close(fd)
		port := own.(*unix.SockaddrInet4).Port
		if err != nil || seen[port] || port < firstHeldPort || port >= firstHeldPort+heldPorts {
			t.Fatalf("got the port %d (%v) after %v", port, err, seen)
		}
		seen[port] = true
	}
}
