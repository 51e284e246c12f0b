// Package watch carries out checks: it asks the model what is expected, and looks at the lab until the
// judge has seen enough. It gives no verdicts.
package watch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/runner/internal/traffic"
)

const (
	defaultHold = time.Second
	// baselineBound is the least time that a new lab gets to come right. It is no part of any verdict
	// but error, so it can afford to be generous.
	baselineBound = 15 * time.Second
)

// Config is what holds for every check.
type Config struct {
	Impl *fixtures.Implementation
	// Within and Hold, if not zero, take the place of what the scenario and the manifest declare.
	Within, Hold time.Duration
	// Ceiling is how long to keep watching a network that has missed its bound, to time its recovery.
	Ceiling time.Duration
	// Started is when the run's clock began.
	Started time.Time
	// Flushing is called before a host's cached flows are dropped.
	Flushing func(ctx context.Context, host string)
}

// Watcher makes one check at a time.
type Watcher struct {
	// Connections is what the services keep open.
	Connections *Connections

	config  Config
	driver  *fixtures.Driver
	model   *model.Model
	record  *record.Recorder
	traffic *traffic.Traffic
	// state is the latest snapshot, which consecutive checks of state share.
	state *stateReading
	// ring is the nodes' own paths in the latest check of converge.
	ring *traffic.Ring
}

// New returns a watcher of a lab.
func New(config Config, driver *fixtures.Driver, m *model.Model, r *record.Recorder, t *traffic.Traffic) *Watcher {
	return &Watcher{Connections: newConnections(driver.Lab, r.Now), config: config, driver: driver, model: m, record: r, traffic: t}
}

// SetCeiling changes that of the Config for the checks to come.
func (w *Watcher) SetCeiling(ceiling time.Duration) { w.config.Ceiling = ceiling }

// newCheck asks about the steps since the last check. within is the scenario's own bound, or zero.
func (w *Watcher) newCheck(invariant history.Invariant, within time.Duration) history.Check {
	c := w.model.Check(invariant)
	c.Declared, c.Settle, c.Ceiling = cmp.Or(within, c.Declared), w.config.Impl.Settle(), w.config.Ceiling
	if c.Bound = cmp.Or(w.config.Within, c.Declared); c.Baseline {
		// A lab's start costs more the larger it is, and none of that is on any clock.
		c.Bound = max(c.Bound, c.Declared, baselineBound+time.Duration(len(w.driver.Group(fixtures.NodeGroup)))*time.Second/4)
		c.Declared = c.Bound
	}
	for _, h := range w.driver.Lab.Hosts() {
		for _, service := range h.Services() {
			c.Patience = max(c.Patience, service.Config().Ready.Timeout)
		}
	}
	return c
}

// watch probes until the judge has seen enough, records the check, and reports whether it has passed.
// reconnecting is nil if the check does not wait for services to reconnect.
func (w *Watcher) watch(c *history.Check, reconnecting *reconnecting) (passed bool, err error) {
	w.state = nil
	w.traffic.Rouse(*c)
	w.traffic.Survey()
	defer w.traffic.Ease()
	asked := w.record.Now() // the paths that the check has opened must be in what is judged
	// The judge settles every case long before this, unless the machine keeps stalling.
	limit := asked + 10*(c.Bound+c.Ceiling+c.Hold+c.Settle) + c.Patience + 5*time.Minute
	var tookBefore time.Duration
	for open, wasStuck := true, false; open; {
		if _, err := reconnecting.look(c, false); err != nil {
			return false, err
		}
		if c.End, err = w.record.Collect(); err != nil {
			return false, err
		}
		began, found, sighted := w.record.Now(), judge.Finding{Open: true}, false
		w.record.Read(func(h *history.History) {
			if sighted = len(h.Leaks)+len(h.Duplicates) > 0; c.End >= max(c.Clock, asked) {
				found = judge.Check(h, *c)
			}
		})
		took := w.record.Now() - began
		cooled, err := w.steer(c, found.Next)
		if err != nil {
			return false, err
		}
		if open, passed = (found.Open || cooled) && began < limit, found.Verdict == reports.Pass && !cooled; passed {
			if open, err = w.premature(c, reconnecting); err != nil {
				return false, err
			}
		}
		wasStuck = wasStuck || open && w.unstickBaseline(*c)
		if !open && found.Stuck && !c.Baseline {
			if err := w.flushCaches(c); err != nil {
				return false, err
			}
		}
		if sighted && open {
			return false, nil // the verdict is settled, and a storm should not be left to rage
		}
		// Judging a large lab takes time, which must stay a small share. One slow turn was only preempted.
		if open {
			time.Sleep(max(2*probe.Period, 20*min(took, tookBefore)))
		}
		tookBefore = took
	}
	// A port that the lab failed to guard meanwhile could have let packets go round the implementation.
	if err := traffic.Sync(w.driver.Lab.Hosts()); err != nil {
		return false, err
	}
	err = w.traffic.EndSurvey(c)
	w.record.Add(history.Event{Check: new(*c)})
	return passed && err == nil, err
}

// steer sends the probes that the judge is waiting for. It reports whether it has begun the cold round.
func (w *Watcher) steer(c *history.Check, next judge.Next) (cooled bool, err error) {
	if c.Invariant != history.Converge {
		return false, nil
	}
	if next.Warm && !c.Baseline && c.Cooled == 0 {
		if err := w.ring.Refresh(); err != nil {
			return false, err
		}
		if cooled, err = w.traffic.Cool(*c); cooled {
			c.Cooled = w.record.Now()
		}
	}
	if w.traffic.Hurry(next.Wanted, next.LastRound); !c.Baseline {
		w.traffic.Press(*c, next.Doubted)
		w.traffic.Relax(next.Warm)
	}
	return cooled, err
}

// premature reports whether a last look has found a reason to watch for longer.
func (w *Watcher) premature(c *history.Check, reconnecting *reconnecting) (bool, error) {
	if rides, err := w.ridesOnCache(*c); rides || err != nil {
		return rides, err
	}
	return reconnecting.look(c, true)
}

// Question is a check of packets. What is zero is left to the manifest and the defaults.
type Question struct {
	Within, Hold time.Duration
	Paths        model.Selection
	// harmless is set for a check of hitless.
	harmless bool
}

// Converge watches the paths come right and stay so. If they do, their excuses end.
func (w *Watcher) Converge(q Question) (c history.Check, passed bool, err error) {
	if c = w.newCheck(history.Converge, q.Within); !c.Baseline {
		c.DeclaredHold = cmp.Or(q.Hold, defaultHold)
		c.Hold = cmp.Or(w.config.Hold, c.DeclaredHold)
	}
	w.traffic.Load()
	if err := w.traffic.Offers.Rediscover(); err != nil {
		return c, false, err
	}
	if w.ring, err = w.traffic.Uplinks.Open(q.Paths); err != nil {
		return c, false, err
	}
	defer func() { err = cmp.Or(err, w.ring.Close()) }()
	if w.model.Expect(w.record.Now(), &c, q.Paths); q.harmless {
		w.model.RequireGateways(&c, q.Paths)
	}
	if passed, err = w.watch(&c, &reconnecting{Connections: w.Connections}); !passed {
		return c, false, err
	}
	w.Connections.giveUp(c.Reconnections)
	right := w.model.Confirm(c)
	if w.traffic.Offers.Confirmed(c); right || c.Baseline {
		w.record.Add(history.Event{Segment: &history.Segment{Step: c.Step, From: c.End}})
	}
	return c, true, nil
}

// Hitless is Converge, and then asks about the gaps in the same time.
func (w *Watcher) Hitless(budget traffic.Budget) error {
	watched, passed, err := w.Converge(Question{Paths: budget.Paths, harmless: true})
	if passed {
		w.record.Add(history.Event{Check: &history.Check{
			Step: watched.Step, Invariant: history.Hitless, Since: watched.Since, Clock: watched.Clock, Cause: watched.Cause, End: watched.End,
			Bound: budget.Longest, Declared: budget.Longest, Down: watched.Down, Ignored: watched.Ignored,
			Cooled: watched.Cooled, NamesHeld: budget.Held, Rotation: watched.Rotation, Sampled: traffic.Spacing(budget.Longest),
		}})
	}
	return err
}

// Down watches the paths be down.
func (w *Watcher) Down(paths model.Selection) error {
	c := w.newCheck(history.Converge, 0)
	c.Settle = 0
	w.model.ExpectDown(&c, paths)
	_, err := w.watch(&c, nil)
	return err
}

// Forbidden watches until the probes that could break isolate or noloop have been tried.
func (w *Watcher) Forbidden(invariant history.Invariant) error {
	c := w.newCheck(invariant, 0)
	w.model.Expect(w.record.Now(), &c, model.Every)
	_, err := w.watch(&c, nil)
	return err
}

// Baseline sees that every path, and the state, is right before the first fault. targets are the hosts
// to watch closely from then on.
func (w *Watcher) Baseline(targets []string) (passed bool, err error) {
	w.model.Rest(w.record.Now(), true, targets)
	w.traffic.Unfocus()
	w.traffic.NoteSample()
	if _, passed, err = w.Converge(Question{Paths: model.Every}); !passed {
		return false, err
	}
	w.traffic.Focus()
	if w.config.Impl.Lacks("state") != "" {
		w.readState(true) // a diagnosis compares with it
	} else if passed, err = w.State(history.Match, 0); !passed {
		return false, err
	}
	passed, err = w.State(history.Unique, 0)
	w.model.Rest(w.record.Now(), false, targets)
	return passed, err
}

// Faltering waits for the probes that are on their way, and reports whether a path that must be up is down.
func (w *Watcher) Faltering() (down bool, err error) {
	asked := w.record.Now()
	for through := time.Duration(0); through < asked; time.Sleep(probe.Period / 4) {
		if through, err = w.record.Collect(); err != nil {
			return false, err
		}
	}
	w.record.Read(func(h *history.History) {
		down = slices.ContainsFunc(w.model.Paths(model.Every), func(index int) bool {
			spans := h.Paths[index].Spans
			return len(spans) > 0 && spans[len(spans)-1].Fate == history.Lost && h.Expected(index, asked) == history.Up
		})
	})
	return down, nil
}
