package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

func init() {
	onLab((*engine).converge)
	onLab((*engine).down)
	onLab((*engine).hitless)
	onLab((*engine).unique)
	onLab((*engine).match)
}

const (
	defaultHold = time.Second
	// defaultGap is the budget of hitless where neither scenario nor manifest gives one.
	defaultGap = 100 * time.Millisecond
)

// newCheck asks about the current window. within is the scenario's own bound, or zero.
func (e *engine) newCheck(invariant history.Invariant, within time.Duration) history.Check {
	w := e.window
	c := history.Check{
		Step: e.step.Index, Invariant: invariant, Baseline: w.baseline,
		Since: w.since, Clock: w.clock, Cause: w.cause, Declared: within, Settle: e.Impl.Settle(),
	}
	if within == 0 {
		for _, kind := range w.kinds {
			c.Declared = max(c.Declared, e.bound(kind))
		}
		c.Declared = cmp.Or(c.Declared, e.bound("default"))
	}
	c.Bound, c.Ceiling = cmp.Or(e.Settings.Within, c.Declared), e.Settings.Ceiling
	if w.baseline {
		// A lab's start costs more the larger it is, and none of that is on any clock.
		c.Bound = max(c.Bound, c.Declared, baselineBound+time.Duration(e.Conditions.Nodes)*time.Second/4)
		c.Declared = c.Bound
	}
	c.Excused = e.excused()
	for _, h := range e.driver.Lab.Hosts() {
		for _, service := range h.Services() {
			c.Patience = max(c.Patience, service.Config().Ready.Timeout)
		}
	}
	return c
}

// bound is the time to converge after a kind of fault. What the scenario says wins over the manifest.
func (e *engine) bound(kind string) time.Duration {
	return cmp.Or(e.Bounds[kind], e.Bounds["default"], e.Impl.Bound(kind))
}

// expectation is what a check expects of a path.
type expectation int

const (
	mustBeUp expectation = iota
	notJudged
	mustBeDown
)

// heldFault is what a fault expects of some paths while it is held.
type heldFault struct {
	// affects selects the paths of which expect is expected meanwhile.
	affects pathFilter
	expect  expectation
}

// expect fills in which paths a check does not expect to be up. Those that selected leaves out are
// not judged; of the others, the held faults decide, or else usual.
func (e *engine) expect(c *history.Check, paths plan.Paths, usual expectation) error {
	selected, err := e.filter(paths)
	if err != nil {
		return err
	}
	if _, err := e.collect(); err != nil {
		return err
	}
	switchless := map[string]bool{}
	for _, h := range e.driver.Lab.Hosts() {
		if o := h.OVS(); o != nil {
			switchless[h.ID] = !o.Switch.Wanted() || !o.Database.Wanted() || o.Switch.Paused() || o.Database.Paused()
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for index, p := range e.history.Paths {
		from, to, expected := e.history.Endpoints[p.From], e.history.Endpoints[p.To], usual
		if switchless[from.Node] || switchless[to.Node] { // whether traffic outlives its daemons depends on the datapath
			expected = max(expected, notJudged)
		}
		for _, fault := range e.held {
			if fault.affects(from, to, p.Kind) {
				expected = max(expected, fault.expect)
			}
		}
		switch {
		case p.Closed != 0:
		case !selected(from, to, p.Kind) || expected == notJudged:
			c.Ignored = append(c.Ignored, index)
		case expected == mustBeDown:
			c.Down = append(c.Down, index)
		}
	}
	return nil
}

// watch probes until the judge has seen enough, and records the check. It returns the time up to which it watched.
func (e *engine) watch(c history.Check) (time.Duration, error) {
	e.state = nil
	e.prober.Survey()
	// The judge settles every case long before this, unless the machine keeps stalling.
	limit := e.now() + 10*(c.Bound+c.Ceiling+c.Hold+c.Settle) + c.Patience + 5*time.Minute
	for open := true; open; {
		var err error
		if c.End, err = e.collect(); err != nil {
			return 0, err
		}
		began := e.now()
		e.mu.Lock()
		var found judge.Finding
		if c.End >= c.Clock {
			found = judge.Check(&e.history, c)
		}
		open = (c.End < c.Clock || found.Open) && began < limit
		sighted := len(e.history.Leaks)+len(e.history.Duplicates) > 0
		e.mu.Unlock()
		if !open && found.Verdict == reports.Pass {
			if open, err = e.ridesOnCache(c); err != nil {
				return 0, err
			}
		}
		if sighted && open {
			return c.End, nil // the verdict is settled, and a storm should not be left to rage
		}
		if open { // judging a large lab takes time, which must stay a small share
			time.Sleep(max(2*probe.Period, 20*(e.now()-began)))
		}
	}
	// A port that the lab failed to guard meanwhile could have let packets go round the implementation.
	if err := e.syncHosts(); err != nil {
		return 0, err
	}
	e.record(history.Event{Check: &c})
	return c.End, e.endSurvey(c)
}

func (e *engine) converge(s plan.Converge) error {
	_, err := e.convergeUntil(s)
	return err
}

func (e *engine) convergeUntil(s plan.Converge) (time.Duration, error) {
	c := e.newCheck(history.Converge, s.Within)
	if !c.Baseline {
		c.DeclaredHold = cmp.Or(s.Hold, defaultHold)
		c.Hold = cmp.Or(e.Settings.Hold, c.DeclaredHold)
	}
	if err := e.expect(&c, s.Paths, mustBeUp); err != nil {
		return 0, err
	}
	e.window.judged = true
	return e.watch(c)
}

func (e *engine) down(s plan.Down) error {
	c := e.newCheck(history.Converge, 0)
	c.Settle = 0
	if err := e.expect(&c, s.Paths, mustBeDown); err != nil {
		return err
	}
	_, err := e.watch(c)
	return err
}

func (e *engine) hitless(s plan.Hitless) error {
	end, err := e.convergeUntil(plan.Converge{Paths: s.Paths})
	if err != nil || e.stepWentWrong() {
		return err
	}
	if e.restoredInUserspace() {
		e.note("gaps were not judged: the userspace datapath ends with ovs-vswitchd, whatever is restored")
		return nil
	}
	c := e.newCheck(history.Hitless, 0)
	c.Bound = cmp.Or(s.Budget, e.Bounds["hitless"], e.Impl.Bound("hitless"), defaultGap)
	c.Declared, c.End = c.Bound, end
	if err := e.expect(&c, s.Paths, mustBeUp); err != nil {
		return err
	}
	e.record(history.Event{Check: &c})
	return nil
}

func (e *engine) unique(s plan.Unique) error { return e.checkState(history.Unique, s.Within) }

func (e *engine) match(s plan.Match) error {
	if s.IfListed && e.Impl.Lacks("state") != "" {
		e.saw("left out: the manifest lists no state")
		return nil
	}
	return e.checkState(history.Match, s.Within)
}

// stateReading is a snapshot that consecutive checks of state can share.
type stateReading struct {
	*history.Snapshot
	// full is set if it covers OVS.
	full     bool
	recorded bool
}

func (e *engine) readState(full bool) {
	e.state = &stateReading{Snapshot: e.snapshot(full), full: full}
}

// checkState reads the state until it is right or overdue. Only the reading that decides is kept.
func (e *engine) checkState(invariant history.Invariant, within time.Duration) error {
	c := e.newCheck(invariant, within)
	full := invariant == history.Match
	for limit := e.now() + 10*c.Bound + time.Minute; ; {
		if e.state == nil || full && !e.state.full {
			e.readState(full)
		}
		if _, err := e.collect(); err != nil {
			return err
		}
		c.End = e.state.At
		e.mu.Lock()
		trial := e.history
		trial.Snapshots = append(slices.Clip(trial.Snapshots), *e.state.Snapshot)
		open := judge.Check(&trial, c).Open
		e.mu.Unlock()
		if !open || e.now() > limit {
			break
		}
		c.Unsettled = c.End
		// Reading costs processes, and the implementation needs the machine more.
		time.Sleep(min(50*time.Millisecond+(e.now()-e.step.Start)/2, (c.Clock+c.Bound-e.now()).Abs()/2+50*time.Millisecond))
		e.state = nil
	}
	if !e.state.recorded {
		e.state.recorded = true
		e.record(history.Event{Snapshot: e.state.Snapshot})
	}
	e.record(history.Event{Check: &c})
	return nil
}
