package steps

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/topology"
)

// readdress gives a running node a new underlay address. The agent is told its address when it starts, so it is restarted.
func (s ChangeAddress) readdress(l *Lab, h *topology.Host) error {
	agents, err := servicesOf(h, "agent")
	if err == nil && !isNode(h) {
		err = fmt.Errorf("%s is no node", h.ID)
	}
	if err == nil {
		err = l.Usage.Link(h, topology.UnderlayLink)
	}
	if err != nil {
		return err
	}
	moving := faultOf(s, h)
	return l.inject(moving, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
		defer cancel()
		for _, agent := range slices.Backward(agents) {
			agent.Stop()
		}
		old := h.UnderlayIP
		to, _ := netip.ParsePrefix(s.To) // by default it is not set
		if err := h.Readdress(ctx, to.Addr()); err != nil {
			return err
		}
		l.RecordHost(h)
		l.Record.Saw("the uplink of %s went from %s to %s", h.ID, old, h.UnderlayIP)
		if err := l.Traffic.Readdressed(h, old); err != nil {
			return err
		}
		if err := l.Driver.Rename(h, h.Name()); err != nil { // which writes the manifest's files again
			return err
		}
		if err := l.Queue.Attempt(operator.Task{
			Host: h, Bound: "node", What: "announcing the new address of " + h.ID,
			Try:   func(ctx context.Context) error { return l.Driver.Announce(ctx, h) },
			Heeds: func(f *model.Fault) bool { return f != moving },
		}); err != nil {
			return err
		}
		return inTurn(agents, with(l, startService))
	}, nil)
}
