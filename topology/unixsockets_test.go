package topology

import (
	"net"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSocketsOfOtherTypesHideNoConnection(t *testing.T) {
	for range 20 {
		for _, kind := range []int{unix.SOCK_DGRAM, unix.SOCK_SEQPACKET} {
			fd, err := unix.Socket(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = unix.Close(fd) })
		}
	}
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	const opened = 5
	for range opened {
		for _, open := range []func() (net.Conn, error){func() (net.Conn, error) { return net.Dial("unix", path) }, listener.Accept} {
			conn, err := open()
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = conn.Close() })
		}
	}

	list, err := unixConnections(nil)
	found := 0
	for _, c := range list {
		if c.To == path {
			found++
		}
	}
	if err != nil || found != opened {
		t.Errorf("found %d of %d connections (%v)", found, opened, err)
	}
}
