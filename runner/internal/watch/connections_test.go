package watch

import (
	"testing"

	"github.com/reconverge/reconverge/topology"
)

func TestOnlyAConnectionThatLeavesItsServiceIsAwaited(t *testing.T) {
	owners := map[uint32]string{1: "containerd", 2: "containerd", 3: "dockerd"}
	for _, c := range []struct {
		id, peer uint32
		want     string
	}{{1, 2, ""}, {3, 1, "dockerd"}, {3, 0, "dockerd"}, {3, 9, "dockerd"}, {9, 1, ""}} {
		if got := linkOf(topology.Connection{Host: &topology.Host{}, ID: c.id, Peer: c.peer}, owners).service; got != c.want {
			t.Errorf("from socket %d to %d: got %q, want %q", c.id, c.peer, got, c.want)
		}
	}
}
