package steps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Networks",
		allHosts[Partition]("partition", "drops the packets between the hosts and those of `from`, by default all others. Each side keeps the rest of the lab"),
	)
}

// Partition silently drops the packets between two sets of hosts on one network, until Heal. A host that is in
// neither reaches both. On the underlay, the paths between the two sets are not judged meanwhile, since a network
// may or may not find a way round. On the management network all paths must stay up.
type Partition struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// From is the other side, less the hosts of On. By default it is every host.
	From    selector.Hosts `yaml:"from,omitempty"`
	Network Network        `yaml:"network,omitempty" enum:"underlay,management"`
	// Direction limits it to what the hosts of On receive (in) or send (out).
	Direction Direction `yaml:"direction,omitempty" enum:"in,out"`
	// For is how long it lasts.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Partition) about() About {
	about := s.Network.about(s.On, s.text(string(cmp.Or(s.From, "all others"))), s.For, impairs)
	about.Needs = append(about.Needs, change(s.From, "", "").Needs...)
	return about
}

func (s Partition) text(peers string) string {
	format := map[Direction]string{"": "cut {on} off from %s", In: "drop all packets to {on} from %s", Out: "drop all packets from {on} to %s"}[s.Direction]
	return fmt.Sprintf(format+" on the %s network", peers, s.Network.Name())
}

func (s Partition) run(l *Lab, hosts []*topology.Host) error {
	peers, err := l.Resolve(cmp.Or(s.From, selector.All))
	if err != nil {
		return err
	}
	if peers = slices.DeleteFunc(peers, func(h *topology.Host) bool { return slices.Contains(hosts, h) }); len(peers) == 0 {
		return fmt.Errorf("no host is on the other side of %s", enumerate(ids(hosts)))
	}
	if s.From != "" && l.Record.Step().Name == Word(s) {
		l.Record.Rename(strings.Replace(s.text(enumerate(ids(peers))), "{on}", enumerate(ids(hosts)), 1) + lasting(s.For))
	}
	loss := topology.Loss{KeepIn: s.Direction == Out, KeepOut: s.Direction == In}
	return each(hosts, func(h *topology.Host) error {
		f := faultOf(s, h)
		f.Peers = ids(peers)
		return cableFault{host: h, proof: "a test frame was dropped", tally: "frames dropped", begin: func(n *topology.Network) (mend, error) {
			return n.Partition(h, peers, loss)
		}}.inject(l, f)
	})
}
