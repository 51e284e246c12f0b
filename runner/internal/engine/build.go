package engine

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// baselineBound is the least time that a new lab gets to come right. It is no part of any verdict
// but error, so it can afford to be generous.
const baselineBound = 15 * time.Second

// build is step 0: the lab and, unless the scenario has steps to set it up further, the baseline.
func (e *engine) build() {
	lab := e.Blank(e.started)
	lab.Period = probe.Period
	e.record(history.Event{Lab: new(lab)})
	e.during(history.Step{Name: "lab", Text: "build the lab"}, func() (err error) {
		if e.prober, err = probe.New(e.now); err != nil {
			return err
		}
		driver, err := e.Impl.Drive(topology.Config{Datapath: topology.Datapath(lab.Datapath), OnService: e.onService, OnLog: e.onLog, OnNote: func(text string) { e.note("%s", text) }})
		if err != nil {
			return err
		}
		e.driver = driver
		e.useRuntime()
		err = e.driver.Build(e.ctx, e.Conditions.Nodes, e.Conditions.NamedByIP)
		for _, h := range e.driver.Lab.Hosts() {
			e.recordHost(h)
		}
		if err != nil {
			return err
		}
		if err := e.populate(); err != nil {
			return err
		}
		lab.Up = e.now()
		e.record(history.Event{Lab: new(lab)})
		if len(e.Prepare) > 0 {
			return nil
		}
		return e.baseline()
	})
	for i, step := range e.Prepare {
		if e.step.Problem != nil || e.stepWentWrong() {
			return
		}
		if e.perform(step.Step); i == len(e.Prepare)-1 && e.step.Problem == nil && !e.stepWentWrong() {
			e.during(history.Step{Name: "baseline", Text: "take the baseline"}, e.baseline)
		}
	}
}

func (e *engine) recordHost(h *topology.Host) {
	e.record(history.Event{Host: &history.Host{ID: h.ID, Group: h.Group, Underlay: h.UnderlayIP.String(), Management: h.ManagementIP.String()}})
}

// populate attaches the first workloads: each node's in turn, so that they get the same addresses in every run.
func (e *engine) populate() error {
	var all errgroup.Group
	all.SetLimit(fixtures.Concurrency())
	for n, node := range e.driver.Group(fixtures.NodeGroup) {
		count := e.Conditions.Workloads
		if e.Conditions.Layout != nil {
			count = e.Conditions.Layout[n]
		}
		var mine []*fixtures.Workload
		for i := range count {
			w, err := e.driver.NewWorkload(node, e.nextWorkloadName(), i%e.Conditions.Tenants+1, netip.Addr{})
			if err != nil {
				return err
			}
			mine = append(mine, w)
		}
		all.Go(func() error {
			for _, w := range mine {
				if err := e.driver.Attach(e.ctx, w); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	return e.startProbing(e.driver.Workloads()...)
}

// baseline sees that every path, and the state, is right before the first fault.
func (e *engine) baseline() error {
	targets, err := e.resolve(plan.Target)
	if err != nil {
		return err
	}
	e.window = window{since: e.now(), clock: e.now(), cause: "build the lab", baseline: true, hosts: targets}
	e.state = nil
	e.unfocus() // nothing is timed yet, so the whole budget goes to getting round
	if skipped := e.pairs.possible - e.pairs.probed; skipped > 0 {
		e.note("probed %d of %d pairs of endpoints: all through the fault, and a sample of the rest that touches every endpoint",
			e.pairs.probed, e.pairs.possible)
	}
	if err := e.converge(plan.Converge{}); err != nil || e.stepWentWrong() {
		return err
	}
	e.focus()
	if e.Impl.Lacks("state") == "" {
		if err := e.checkState(history.Match, 0); err != nil || e.stepWentWrong() {
			return err
		}
	} else {
		e.readState(true) // a diagnosis compares with it
	}
	err = e.checkState(history.Unique, 0)
	e.window = window{since: e.now(), clock: e.now(), cause: "the baseline", hosts: targets, judged: true}
	return err
}

func (e *engine) nextWorkloadName() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.workloadsNamed++
	return fmt.Sprint("w", e.workloadsNamed)
}

func ids(hosts []*topology.Host) (list []string) {
	for _, h := range hosts {
		list = append(list, h.ID)
	}
	return list
}

func enumerate(words []string) string {
	if len(words) > 4 {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:3], ", "), len(words)-3)
	}
	return strings.Join(words, ", ")
}
