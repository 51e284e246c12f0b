package steps

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
)

// NewMAC stands for a MAC address that no workload has had.
const NewMAC = "new"

// addWithMAC adds a workload with a chosen MAC, and has it announce that.
func addWithMAC(l *Lab, order operator.Order, text string) error {
	if order.MAC, _ = net.ParseMAC(text); text == NewMAC {
		step, node := l.Record.Step().Index, order.Host.Index
		order.MAC = net.HardwareAddr{0x02, 0x78, byte(step >> 8), byte(step), byte(node >> 8), byte(node)}
	}
	for _, other := range l.Traffic.Endpoints() {
		if other.MAC == order.MAC.String() && other.Tenant == order.Tenant {
			return fmt.Errorf("%s still has %s", other.Name, other.MAC)
		}
	}
	w, err := l.Runtime.Add(order)
	switch {
	case err != nil:
		return err
	case w == nil:
		return errors.New("an active fault has put the workload off, so it cannot announce its MAC; heal first")
	case !slices.Equal(w.MAC, order.MAC):
		return fmt.Errorf("%s asked for %s and has %s", w.Name, order.MAC, w.MAC)
	}
	c := l.Model.Check(history.Converge)
	l.Model.Expect(l.Record.Now(), &c, model.Every)
	all := l.Model.Paths(func(p model.Path) bool { return p.From.Name == w.Name && p.Kind == history.UDP })
	open := slices.DeleteFunc(slices.Clone(all), func(index int) bool {
		return slices.Contains(c.Down, index) || slices.Contains(c.Ignored, index)
	})
	if len(open) < len(all) && hadOtherMAC(l, w) {
		return fmt.Errorf("an active fault may keep the new MAC of %s from workloads that remember the old one; heal first", w.Address.Addr())
	}
	wired, err := awaitWired(l, c, open)
	for _, own := range w.Addresses() {
		if err == nil {
			err = w.Announce(own.Addr())
		}
	}
	if err != nil {
		return err
	}
	if wired { // or else the bound has run out already
		l.Record.Acted()
	}
	l.Record.Saw("%s announced %s", w.Name, w.MAC)
	return nil
}

// hadOtherMAC reports whether a workload's address has been used with another MAC. No network can put right a
// neighbour that misses the announcement then.
func hadOtherMAC(l *Lab, w *fixtures.Workload) (had bool) {
	l.Record.Read(func(h *history.History) {
		had = slices.ContainsFunc(h.Endpoints, func(e history.Endpoint) bool {
			return e.Address == w.Address.Addr().String() && e.Tenant == w.Tenant && e.MAC != w.MAC.String()
		})
	})
	return had
}

// awaitWired waits until a new workload's datagrams arrive, or are overdue. A guest boots only once its port is
// wired, and an announcement that came sooner would be lost through no fault of the network's.
func awaitWired(l *Lab, c history.Check, paths []int) (wired bool, err error) {
	for deadline := c.Clock + max(c.Declared, l.Within); ; time.Sleep(20 * time.Millisecond) {
		through, err := l.Record.Collect()
		var overdue bool
		l.Record.Read(func(h *history.History) {
			overdue = judge.Overdue(h, c.Clock, deadline, through)
			wired = !slices.ContainsFunc(paths, func(index int) bool {
				return index >= len(h.Paths) || !slices.ContainsFunc(h.Paths[index].Spans, func(s history.Span) bool { return s.Fate == history.Delivered })
			})
		})
		if err != nil || wired || overdue {
			return wired && through <= deadline, err
		}
	}
}
