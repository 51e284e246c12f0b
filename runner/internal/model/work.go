package model

import (
	"slices"
	"time"
)

// Work is an operation that the implementation owes, unless the scenario itself is in its way.
type Work struct {
	// Host is where it happens, or "" if only the control plane has a part in it.
	Host string
	// Releaser, if set, is a host that may first have to give up what the work asks for.
	Releaser string
	// Heeds, if set, limits the faults that count as being in its way.
	Heeds func(*Fault) bool
	// Waits is set if it only waits for a service.
	Waits bool
}

func (w Work) heeds(f *Fault) bool { return w.Heeds == nil || w.Heeds(f) }

// Blocked reports whether a fault that only a later step will end is in the way of some work.
func (m *Model) Blocked(w Work) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.faults, func(f *Fault) bool { return f.active() && f.Lasts == UntilEnded && m.network.hinders(f, w) })
}

// Hindered tells the last moment, up to now, at which a fault was in the way of some work, and the longest that
// the implementation may take to get over those faults. Both are zero if a check has since seen it recover.
func (m *Model) Hindered(now time.Duration, w Work) (last, recovery time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.faults {
		at := f.changed()
		switch hinders := m.network.hinders(f, w); {
		case w.Waits && f.Lasts == Passing: // it may be the very restart that is waited for
			continue
		case hinders && f.active():
			at = now
		case !hinders && (!m.network.covered(f) || !w.heeds(f)), !m.unjudged(at) && !m.takingOver(now, f):
			continue
		}
		last, recovery = max(last, at), max(recovery, m.config.Bound(f.Bound))
	}
	return last, recovery
}

// unjudged reports whether no check has passed since a moment.
func (m *Model) unjudged(at time.Duration) bool {
	return at > m.step.start || at > m.window.since && !m.window.checked
}
