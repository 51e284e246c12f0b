package model

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Reach is what a step may disturb, beside the paths that it adds or removes.
type Reach int

// The reaches.
const (
	// Nothing leaves every path that worked before to go on working.
	Nothing Reach = iota
	// OfHost is the paths that end on a node, or go through a gateway. On any other host it is OfControl.
	OfHost
	// OfUnderlay is those of them that leave the node.
	OfUnderlay
	// OfControl is a fault of the control plane or the management network. It excuses only what changed meanwhile.
	OfControl
	// OfExternal is the paths to and from the outside that may cross the host's link to it.
	OfExternal
)

// Disturbance is a step's fault, as far as it bears on what is expected.
type Disturbance struct {
	// Bound is the kind of fault whose bound applies after it.
	Bound string
	Reach Reach
	Hosts []string
	// Unfilters is set if it takes away the hosts' rules, and so lets through what they kept back.
	Unfilters bool
}

type disturbance struct {
	Disturbance
	step  step
	acted time.Duration
}

// window is the steps that the next check judges.
type window struct {
	// since is when the first began, and clock when the harness last acted.
	since, clock time.Duration
	cause        string
	disturbances []Disturbance
	// checked is set once packets have judged it, so that the next fault opens a new one.
	checked  bool
	baseline bool
}

// Disturb excuses the paths that the running step can reach, until a check has seen them work. It
// comes before the step's first action.
func (m *Model) Disturb(at time.Duration, d Disturbance) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.disturb(at, d)
}

func (m *Model) disturb(at time.Duration, d Disturbance) {
	w := &m.window
	if w.checked {
		*w = window{clock: w.clock, cause: w.cause}
	}
	if w.disturbances = append(w.disturbances, d); w.since == 0 {
		w.since = at
	}
	m.disturbances = append(m.disturbances, &disturbance{Disturbance: d, step: m.step})
	for _, f := range m.faults {
		if f.active() {
			m.meet(f, d)
		}
	}
	has := m.excuses.paths(func(e *excuse) bool { return e.Step == m.step.index && !e.Firm })
	paths := slices.DeleteFunc(m.probed(func(p Path) bool { return m.network.disturbs(d, p) }), func(index int) bool { return has[index] })
	m.excuses.add(excuse{Excuse: history.Excuse{Step: m.step.index, Paths: paths, From: at}})
	if d.Unfilters {
		m.unfilter(at, d)
	}
}

// Act restarts the clock. A step does so at each action after which the implementation must react.
func (m *Model) Act(at time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window.clock, m.window.cause = at, m.step.text
	for _, f := range m.faults {
		if f.began >= m.step.start {
			f.acted = at
		}
	}
	for _, d := range slices.Backward(m.disturbances) {
		if d.step.index != m.step.index {
			break
		}
		d.acted = at
	}
}

// Disturbed lists the hosts of the faults that the next check judges.
func (m *Model) Disturbed() (hosts []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.window.disturbances {
		hosts = append(hosts, d.Hosts...)
	}
	return hosts
}

// clockOf is when the last step acted that a path's recovery can have waited for. One of the control
// plane can hold up any.
func (m *Model) clockOf(p path) (clock time.Duration, cause string) {
	clock, cause = p.opened, p.cause
	for _, d := range m.disturbances {
		central := d.Reach == OfControl || slices.ContainsFunc(d.Hosts, func(host string) bool { return m.network.hosts[host].Control })
		// The path of an offer is opened before its step tells the implementation.
		own := p.Offer != "" && d.step.start <= p.opened
		if d.acted > clock && (central || own || m.network.disturbs(d.Disturbance, p.Path)) {
			clock, cause = d.acted, d.step.text
		}
	}
	return clock, cause
}
