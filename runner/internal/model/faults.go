package model

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Fault is a fault of one host that lasts. Its fields are the model's from Inject on.
type Fault struct {
	Host string
	// Bound and Reach are those of the disturbance that its end is.
	Bound string
	Reach Reach
	// Lasts is a time, Passing or UntilEnded.
	Lasts time.Duration
	// Services names those that it keeps down or frozen, and Off is set if it keeps the host off.
	Services []string
	Off      bool
	// Prevents lists what it does to its node's paths by itself. All others must be up meanwhile.
	Prevents []Prevention
	// Peers, if set, makes it a partition: its host loses only these.
	Peers []string

	// acted is the last action of the step that began it.
	began, acted, ended time.Duration
	// derived marks one that the model infers from others: its host, or everyone, has lost the control plane.
	derived bool
	// met holds the disturbances that the network could not get over while it was active.
	met []Disturbance
}

// How long a fault lasts, if not for a time.
const (
	// UntilEnded is until a later step ends it.
	UntilEnded time.Duration = 0
	// Passing is as long as its step takes, as a restart does.
	Passing time.Duration = -1
)

func (f *Fault) active() bool { return f.ended == 0 }

// changed is when it had landed, or ended.
func (f *Fault) changed() time.Duration {
	if f.active() {
		return f.acted
	}
	return f.ended
}

// Effect is what a fault does to a path while it is active.
type Effect int

// The effects, the weakest first.
const (
	unaffected Effect = iota
	// Unsettles leaves it open whether the path works, though an implementation could keep it up.
	Unsettles
	// StopsSwitch is Impairs on the userspace datapath, and Unsettles on the kernel's.
	StopsSwitch
	// Impairs loses packets, whatever the implementation does.
	Impairs
	// Cuts loses all of them, so the path must be seen down.
	Cuts
)

// Prevention is an effect on the paths that a fault reaches.
type Prevention struct {
	Effect Effect
	// Large limits it to the kinds with large packets. In and Out limit it to the paths into the node, and out of it.
	Large, In, Out bool
}

// Connected reports whether a node must have its own reach on the network that a kind is about: no
// active fault is in the way, and the scenario has not taken down a path that leaves the node.
func (m *Model) Connected(node string, kind history.Kind) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	out := Path{From: history.Endpoint{Node: node}, Kind: kind}
	in := Path{To: out.From, Kind: kind}
	return !slices.ContainsFunc(m.activeFaults(), func(f *Fault) bool {
		if len(f.Peers) > 0 {
			return (f.Host == node || slices.Contains(f.Peers, node)) && f.splitsControl() == (kind == history.Management)
		}
		return f.Host == node && (f.Off || f.Reach == OfControl && kind == history.Management || max(m.network.effect(f, in), m.network.effect(f, out)) > unaffected)
	}) && !slices.ContainsFunc(m.paths, func(p path) bool { return p.givenUp && !p.closed && p.Offer == "" && p.crosses() && p.touches(node) })
}

// meet remembers a disturbance that the fault may keep the network from getting over.
func (m *Model) meet(f *Fault, d Disturbance) {
	if f.Lasts == UntilEnded && slices.ContainsFunc(d.Hosts, func(host string) bool { return m.network.obstructs(f, host) }) {
		f.met = append(f.met, d)
	}
}

// Inject makes a fault active. It comes before the action, so that nothing that it breaks is blamed on
// the implementation.
func (m *Model) Inject(at time.Duration, f *Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inject(at, f)
	m.derive(at)
}

func (m *Model) inject(at time.Duration, f *Fault) {
	f.began, f.acted, m.faults = at, at, append(m.faults, f)
	for _, d := range m.window.disturbances {
		m.meet(f, d)
	}
	firm := func(from time.Duration, selected Selection) {
		m.excuses.add(excuse{Excuse: history.Excuse{Step: m.step.index, Paths: m.probed(selected), From: from, Firm: true}, during: f})
	}
	firm(at, func(p Path) bool { return m.network.effect(f, p) >= Impairs })
	if m.config.Headless > 0 && (f.Reach == OfControl || m.network.central(f)) {
		firm(at+m.config.Headless, func(p Path) bool { return m.network.deafens(f, p) })
	}
}

// Release ends the active faults that match, and returns them, the latest first.
func (m *Model) Release(at time.Duration, match func(*Fault) bool) []*Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.derive(at)
	return m.release(at, func(f *Fault) bool { return !f.derived && match(f) })
}

func (m *Model) release(at time.Duration, match func(*Fault) bool) (released []*Fault) {
	for _, f := range slices.Backward(m.faults) {
		if f.active() && match(f) {
			f.ended, released = at, append(released, f)
		}
	}
	for _, f := range released {
		for _, d := range f.met {
			m.disturb(at, d)
		}
		// A network that has run out of time without its control plane still has to come back.
		m.excuses.end(at, func(e *excuse, _ int) bool { return e.during == f && (e.From == f.began || at <= e.From) })
	}
	return released
}

// LetGo takes a service out of the faults that keep it down, which ends those that kept no other.
func (m *Model) LetGo(at time.Duration, host, service string) {
	m.Release(at, func(f *Fault) bool {
		if f.Host != host || f.Lasts == Passing || !slices.Contains(f.Services, service) {
			return false
		}
		f.Services = slices.DeleteFunc(slices.Clone(f.Services), func(name string) bool { return name == service })
		return len(f.Services) == 0
	})
}

// Keeps reports whether a fault has not let go of a service.
func (m *Model) Keeps(f *Fault, service string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(f.Services, service)
}

// Active lists the steps' faults that are active, the earliest first.
func (m *Model) Active() []*Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(m.activeFaults(), func(f *Fault) bool { return f.derived })
}

func (m *Model) activeFaults() []*Fault {
	return slices.DeleteFunc(slices.Clone(m.faults), func(f *Fault) bool { return !f.active() })
}
