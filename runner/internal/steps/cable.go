package steps

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/topology"
)

// mend ends a fault of a cable, and counts what it has met.
type mend = func() (uint64, error)

// cableFault is a fault of one host's cable.
type cableFault struct {
	host *topology.Host
	// begin returns once the fault has been seen to work.
	begin func(*topology.Network) (mend, error)
	// proof says how it was seen to, and tally names what its end counts.
	proof, tally string
}

func dropping(h *topology.Host, direction Direction, loss topology.Loss) cableFault {
	loss.KeepIn, loss.KeepOut = direction == Out, direction == In
	return cableFault{
		host: h, proof: "a test frame was dropped", tally: "frames dropped",
		begin: func(n *topology.Network) (mend, error) { return n.Drop(h, loss) },
	}
}

func (c cableFault) inject(l *Lab, f *model.Fault) error {
	h, network, link := c.host, l.Driver.Lab.Management(), topology.ManagementLink
	switch {
	case f.Reach == model.OfUnderlay:
		network, link = l.Driver.Lab.Underlay(), topology.UnderlayLink
	case f.Reach == model.OfExternal && !h.External:
		return blame.Unused("%s has no link to the external network", h.ID)
	case f.Reach == model.OfExternal:
		network, link = l.Driver.Lab.External(), topology.ExternalLink
	}
	if err := l.Usage.Link(h, link); err != nil {
		return err
	}
	var end mend
	var began time.Duration
	return l.inject(f, func() (err error) {
		if end, err = c.begin(network); err == nil {
			l.Record.Acted()
			l.Record.Saw("on %s %s", h.ID, c.proof)
			began = l.Record.Now()
		}
		return err
	}, func() error {
		count, err := end()
		l.Record.Acted()
		err = cmp.Or(err, network.Announce(l.Driver.Lab.Hosts()))
		outcome := fmt.Sprintf("the %s network of %s is whole after %s", network, h.ID, (l.Record.Now() - began).Round(time.Millisecond))
		if c.tally != "" {
			outcome += fmt.Sprintf(", %s: %d", c.tally, count)
		}
		l.Record.Saw("%s", outcome)
		return err
	})
}
