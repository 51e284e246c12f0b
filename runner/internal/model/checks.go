package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Rest starts the clock with no fault to recover from: for the baseline, and again once that has been
// seen to be right. watched are the hosts to keep an eye on.
func (m *Model) Rest(at time.Duration, baseline bool, watched []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window = window{
		since: at, clock: at, cause: "the baseline", checked: !baseline, baseline: baseline,
		disturbances: []Disturbance{{Hosts: watched}},
	}
	if baseline {
		m.window.cause = "build the lab"
	}
}

// Check begins a check of the steps since the last one. Its bound is the largest that those have.
func (m *Model) Check(invariant history.Invariant) history.Check {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.window
	c := history.Check{
		Step: m.step.index, Invariant: invariant, Baseline: w.baseline,
		Since: w.since, Clock: w.clock, Cause: w.cause, Declared: m.bound(w.disturbances),
	}
	active := m.activeFaults()
	for _, f := range active {
		// A check that saw the old paths stay up has not shown that the other members have taken over.
		if m.takingOver(w.since, f) {
			c.Declared = max(c.Declared, m.config.Bound(f.Bound))
		}
	}
	for _, host := range slices.Sorted(maps.Keys(m.network.hosts)) {
		if slices.ContainsFunc(active, func(f *Fault) bool { return m.network.obstructs(f, host) }) {
			c.Excused = append(c.Excused, host)
		}
	}
	return c
}

func (m *Model) bound(of []Disturbance) (longest time.Duration) {
	for _, d := range of {
		if d.Bound != "" {
			longest = max(longest, m.config.Bound(d.Bound))
		}
		if d.Bound == "node" && slices.ContainsFunc(d.Hosts, m.network.holdsControlPlane) {
			longest = max(longest, m.config.Bound("control"))
		}
	}
	return cmp.Or(longest, m.config.Bound("default"))
}

// Expect fills in what a check asks of each path. It requires every selected one that no active fault prevents.
func (m *Model) Expect(at time.Duration, c *history.Check, selected Selection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	active := m.activeFaults()
	// The time for which the network forwards without its control plane may run out during the check.
	expiring := m.excuses.paths(func(e *excuse) bool {
		return e.during != nil && e.during.active() && e.From <= at+c.Settle+c.Hold
	})
	for index, p := range m.paths {
		effect := m.network.gatewayEffect(active, p.Path)
		for _, f := range active {
			unheard := !p.worked && (!c.Baseline || p.opened > f.began) && m.network.deafens(f, p.Path)
			if effect = max(effect, m.network.effect(f, p.Path)); unheard || expiring[index] || p.Kind.Asks() && m.network.mayAnswer(f, p.Path) {
				effect = max(effect, Unsettles)
			}
		}
		switch {
		case p.closed:
		case !selected(p.Path) || unaffected < effect && effect < Cuts:
			c.Ignored = append(c.Ignored, index)
		case effect == Cuts:
			c.Down = append(c.Down, index)
		}
	}
	if len(active) == 0 && !c.Baseline {
		c.Earlier = m.earlier(c)
	}
}

// earlier finds the excused paths that the last steps could not reach, and so did not give more time.
func (m *Model) earlier(c *history.Check) (deadlines []history.Deadline) {
	var all []Disturbance
	for _, d := range m.disturbances {
		all = append(all, d.Disturbance)
	}
	for _, index := range slices.Sorted(maps.Keys(m.excuses.paths(func(*excuse) bool { return true }))) {
		clock, cause := m.clockOf(m.paths[index])
		if clock >= c.Clock || m.paths[index].givenUp {
			continue
		}
		at := slices.IndexFunc(deadlines, func(d history.Deadline) bool { return d.Cause == cause && (d.Clock-clock).Abs() < time.Second })
		if at < 0 {
			at, deadlines = len(deadlines), append(deadlines, history.Deadline{Cause: cause, Bound: max(c.Bound, m.bound(all))})
		}
		d := &deadlines[at]
		d.Paths, d.Clock = append(d.Paths, index), max(d.Clock, clock)
	}
	return deadlines
}

// ExpectDown fills in a check that wants the selected paths down. The scenario asks for that outage, so
// they are excused from the first of the steps that led to it.
func (m *Model) ExpectDown(c *history.Check, named Selection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// No scenario can name a kind on demand, so it goes down with those that it is made of.
	parts := map[history.Kind][]history.Kind{
		history.Bulk: {history.NewTCP, history.FullMTU}, history.Fragmented: {history.UDP, history.FullMTU}, history.Flooded: {history.UDP},
	}
	selected := func(p Path) bool {
		return named(p) || slices.ContainsFunc(parts[p.Kind], func(kind history.Kind) bool {
			part := p
			part.Kind = kind
			return named(part)
		})
	}
	forGood := len(m.activeFaults()) == 0
	for index := range m.paths {
		switch p := &m.paths[index]; {
		case p.closed:
		case selected(p.Path):
			c.Down, p.givenUp = append(c.Down, index), forGood
		default:
			c.Ignored = append(c.Ignored, index)
		}
	}
	if forGood {
		m.giveUpOffers(c.Down)
	}
	m.excuses.add(excuse{Excuse: history.Excuse{Step: m.step.index, Paths: m.probed(selected), From: c.Since, Firm: true}})
}

// Confirm ends the excuses of the paths that a check of converge has seen up. It reports whether the
// whole lab is right, so that a segment begins.
func (m *Model) Confirm(c history.Check) (right bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window.checked = true
	unseen := map[int]bool{}
	for _, index := range slices.Concat(c.Down, c.Ignored) {
		unseen[index] = true
	}
	for index := range m.paths {
		if p := &m.paths[index]; !unseen[index] {
			p.worked, p.givenUp = true, false
		}
	}
	m.excuses.end(c.End, func(e *excuse, index int) bool { return !unseen[index] && (e.during == nil || !e.during.active()) })
	if right = len(unseen) == 0 && len(m.activeFaults()) == 0; right {
		m.disturbances, m.faults = nil, nil
	}
	return right
}

// Owed reports whether a run that ended now would leave a step or a path unjudged. wanted selects the
// paths for the check that is then due: all but those that the scenario took down for good.
func (m *Model) Owed() (wanted Selection, owed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	givenUp := map[Path]bool{}
	for _, p := range m.paths {
		if p.givenUp && !p.closed {
			givenUp[p.Path] = true
		}
	}
	owed = !m.window.checked
	for index := range m.excuses.paths(func(*excuse) bool { return true }) {
		owed = owed || !m.paths[index].givenUp
	}
	return func(p Path) bool { return !givenUp[p] }, owed
}
