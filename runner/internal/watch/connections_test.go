package watch

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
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

func TestAPoolIsBackOnlyOnceItsSeveredConnectionsHaveGone(t *testing.T) {
	bus, now := link{"node-1", "agent", "port 5672"}, 5*time.Second
	pool := func() *Connections {
		c := newConnections(nil, func() time.Duration { return now })
		c.open = map[uint32]*connection{1: {link: bus, severed: true}, 2: {link: bus, working: time.Second}}
		return c
	}
	expect := func(c *Connections, want time.Duration, when string) {
		since := map[link]time.Duration{bus: 0}
		if c.date(since); since[bus] != want {
			t.Errorf("%s, it has worked since %s, and not %s", when, since[bus], want)
		}
	}

	c := pool()
	expect(c, 0, "with one of two replaced")
	delete(c.open, 1)
	expect(c, now, "with both replaced")

	c = pool()
	c.giveUp([]history.Reconnection{{Host: bus.host, Service: bus.service, To: bus.to}})
	expect(c, time.Second, "after a whole bound with an idle one")
}
