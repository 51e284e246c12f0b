package probe

import (
	"net/netip"

	"github.com/reconverge/reconverge/reports/history"
)

// arrival is a probe as its receiver got it.
type arrival struct {
	number uint32
	source netip.Addr
	data   []byte
}

// inspect records what is wrong with a probe that has reached its receiver.
func (rx *receiver) inspect(t *path, got arrival) {
	flaw, slot := history.Flaw{At: rx.prober.now, Path: t.index}, &t.heard[got.number%uint32(len(t.heard))]
	switch {
	case got.number == 0 || got.number > t.numbered || !whole(got.data, t.size()):
		flaw.Damage = history.Changed
	case *slot == got.number:
		flaw.Damage = history.Repeated
	case t.route.permits(got.source):
	case t.route.Offer == history.WayOut && got.source == t.from.Address.Addr():
		flaw.Damage, flaw.Source = history.Exposed, got.source.String()
	default:
		flaw.Damage, flaw.Source = history.Rewritten, got.source.String()
	}
	if *slot = got.number; flaw.Damage != "" {
		rx.keep(t, flaw)
	}
}

// misdelivered records that a probe of an offer has reached an endpoint that must not get it. Between
// workloads, a probe that goes astray is only lost.
func (rx *receiver) misdelivered(t *path, at *endpoint) {
	if t.Route != nil && t.Closed == 0 {
		rx.keep(t, history.Flaw{At: rx.prober.now, Path: t.index, Damage: history.Misdelivered, Receiver: at.index})
	}
}

func (rx *receiver) keep(t *path, flaw history.Flaw) {
	// No step excuses the first private source, so no other flaw may hide it.
	exposes := flaw.Damage == history.Exposed && !t.exposed
	if t.flawed == 0 || flaw.At-t.flawed >= history.FlawSpacing || exposes {
		t.flawed, t.exposed, rx.flaws = flaw.At, t.exposed || exposes, append(rx.flaws, flaw)
	}
}
