package model

import (
	"slices"
	"time"
)

// Work is an operation that the implementation owes, unless the scenario itself is in its way.
type Work struct {
	// Host is where it happens, or "" if only the control plane has a part in it.
	Host string
	// Heeds, if set, limits the faults that count as being in its way.
	Heeds func(*Fault) bool
	// Waits is set if it only waits for a service.
	Waits bool
}

// Blocked reports whether a fault that only a later step will end is in the way of some work.
func (m *Model) Blocked(w Work) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.faults, func(f *Fault) bool { return f.active() && f.Lasts == UntilEnded && m.network.hinders(f, w) })
}

// LastHindered is the last moment, up to now, at which a fault was in the way of some work. It is zero
// if a check has since seen the network recover.
func (m *Model) LastHindered(now time.Duration, w Work) (last time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.faults {
		switch {
		case !m.network.hinders(f, w):
		case w.Waits && f.Lasts == Passing: // it may be the very restart that is waited for
		case f.active():
			return now
		case m.unrecovered(f):
			last = max(last, f.ended)
		}
	}
	return last
}

// Recovery is the longest that the implementation may take to get over the faults that were in the way of some
// work, and that no check has seen it recover from.
func (m *Model) Recovery(w Work) (longest time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.faults {
		if m.network.hinders(f, w) && m.unrecovered(f) {
			longest = max(longest, m.config.Bound(f.Bound))
		}
	}
	return longest
}

func (m *Model) unrecovered(f *Fault) bool {
	return f.ended > m.step.start || f.ended > m.window.since && !m.window.checked
}
