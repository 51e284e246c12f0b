package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/evidence"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/runner/internal/usage"
	"github.com/reconverge/reconverge/runner/internal/watch"
	"github.com/reconverge/reconverge/topology"
)

// build is step 0: the lab and, unless the scenario has steps to set it up further, the baseline.
func (e *engine) build() {
	l, facts := &e.lab, e.Blank(e.started)
	facts.Period, facts.Budget = probe.Period, cmp.Or(e.Bounds["hitless"], e.Impl.Bound("hitless"), history.DefaultBudget)
	l.Impl, l.Conditions, l.Within, l.Budget, e.coming = e.Impl, e.Conditions, e.Settings.Within, facts.Budget, e.Steps
	l.UpgradeTo = e.Settings.UpgradeTo
	l.Model = model.New(model.Config{Bound: e.bound, Headless: e.Impl.Headless(), Userspace: facts.Datapath == string(topology.Userspace)})
	l.Record = record.New(e.now, l.Model, e.probes, func(event history.Event) { e.out.send(Reply{Event: &event}) })
	l.Record.Read(func(h *history.History) { e.judge = judge.New(h) })
	l.Record.Add(history.Event{Lab: new(facts)})
	for _, step := range e.LeftOut {
		l.Record.Add(history.Event{Uncovered: step})
	}
	l.Record.During(history.Step{Name: "lab", Text: "build the lab"}, func() error {
		if err := e.assemble(topology.Datapath(facts.Datapath)); err != nil {
			return err
		}
		err := l.Driver.Build(context.Background(), e.Conditions.Nodes, e.Conditions.NamedByIP)
		for _, h := range l.Driver.Lab.Hosts() {
			if l.RecordHost(h); h.OVS() != nil {
				facts.OVSVersion = cmp.Or(facts.OVSVersion, h.OVS().Version())
			}
		}
		if err != nil {
			return err
		}
		l.LearnQuorums()
		if err := l.Runtime.Populate(l.Driver.Group(fixtures.NodeGroup), e.Conditions); err != nil {
			return err
		}
		if err := l.Stand(); err != nil {
			return err
		}
		facts.Up = e.now()
		if l.Record.Add(history.Event{Lab: new(facts)}); len(e.Prepare) > 0 {
			return nil
		}
		return e.baseline()
	})
	for _, step := range e.Prepare {
		if e.passing() {
			l.Perform(step)
		}
	}
	if len(e.Prepare) > 0 && e.passing() {
		l.Record.During(history.Step{Name: "baseline", Text: "take the baseline"}, e.baseline)
	}
}

// bound is the time to converge after a kind of fault. What the scenario says wins over the manifest.
func (e *engine) bound(kind string) time.Duration {
	return cmp.Or(e.Bounds[kind], e.Bounds["default"], e.Impl.Bound(kind))
}

func (e *engine) probes() (probe.News, error) {
	if e.prober == nil {
		return probe.News{}, nil
	}
	return e.prober.Collect()
}

// assemble makes the parts of the lab, and joins them.
func (e *engine) assemble(datapath topology.Datapath) (err error) {
	l, logs := &e.lab, &evidence.Logs{}
	if e.prober, err = probe.New(e.now, traffic.Allowed(e.Impl)); err != nil {
		return err
	}
	if e.Settings.Sparse {
		e.prober.Thin()
		l.Record.Add(history.Event{Note: fmt.Sprintf("it is part of a search, so no path was probed more often than every %s", probe.SparsePeriod)})
	}
	driver, err := e.Impl.Drive(topology.Config{
		Datapath: datapath,
		OnService: func(event topology.ServiceEvent) {
			l.Record.Add(history.Event{Service: &history.ServiceEvent{
				At: e.now(), Host: event.Host, Service: event.Service, Role: event.Role,
				What: history.ServiceChange(event.What), PID: event.PID, Detail: event.Detail, Uncaught: event.Uncaught,
			}})
		},
		OnLog: func(host, program string, text []byte) {
			line := history.LogLine{At: e.now(), Host: host, Service: program, Text: slices.Clone(text)}
			logs.Add(line)
			e.out.send(Reply{Log: &line})
		},
		OnNote: func(text string) { l.Record.Add(history.Event{Note: text}) },
	})
	if err != nil {
		return err
	}
	if e.Settings.Runtime == plan.DockerRuntime {
		driver.UseDocker(func() {
			if l.Record.Step().Index > 0 {
				l.Record.Acted()
			}
		})
	}
	l.Driver, e.evidence = driver, evidence.New(driver, l.Record, logs)
	l.Traffic = traffic.New(e.trafficConfig(), e.prober, l.Model, l.Record)
	l.Usage = usage.New(e.Impl, driver, l.Traffic.Endpoints)
	l.Queue = operator.NewQueue(operator.Pace{
		Blocked: time.Second + 2*e.Impl.Settle(), Retry: 100 * time.Millisecond,
		Bound: func(kind string) time.Duration { return max(e.bound(kind), e.Settings.Within) },
	}, l.Model, l.Record)
	l.Runtime = operator.NewRuntime(driver, l.Traffic, l.Queue)
	l.Offers = operator.NewOffers(e.Impl, l.Runtime, driver.Provide, l.Traffic.Offers.Want)
	l.Watch = watch.New(watch.Config{
		Impl: e.Impl, Within: e.Settings.Within, Hold: e.Settings.Hold, Ceiling: e.Settings.Ceiling, Started: e.started,
		Flushing: e.evidence.KeepCache,
	}, driver, l.Model, l.Record, l.Traffic)
	return nil
}

func (e *engine) trafficConfig() traffic.Config {
	config := traffic.Config{Impl: e.Impl, Conditions: e.Conditions, Joining: e.evidence.Capture}
	config.Userspace = e.lab.Driver.Lab.Datapath() == topology.Userspace
	config.Outside, config.WayOut, config.Servers = e.lab.Driver.Lab.Outside(), e.lab.Driver.WayOut, e.lab.Driver.Servers
	for _, step := range steps.Flatten(e.Steps) {
		_, noLoop := step.(steps.NoLoop)
		config.Flows, config.Broadcasts = config.Flows || steps.Names(steps.Describe(step).Paths, history.Flow), config.Broadcasts || noLoop
	}
	if e.Sampled() {
		config.Aimed = func() []*topology.Host {
			aimed, _ := e.lab.Resolve(selector.Target)
			for _, step := range slices.Concat(e.Prepare, e.Steps) {
				hosts, _ := e.lab.Resolve(steps.Describe(step).On.Fixed()) // one that does not exist yet is asked for again when it does
				aimed = append(aimed, hosts...)
			}
			return aimed
		}
	}
	return config
}

// baseline sees that the lab is right, and from that learns the part that each host has in the network.
func (e *engine) baseline() error {
	l := &e.lab
	if _, err := l.Resolve(selector.Target); err != nil {
		return err
	}
	if passed, err := l.Watch.Baseline([]string{e.Conditions.Target}); !passed {
		return err
	}
	if headless := e.Impl.Headless(); headless > 0 {
		l.Record.Note("the manifest declares that the network forwards for only %s without its control plane", headless)
	}
	parts, err := l.Usage.Survey(len(l.Model.Paths(func(p model.Path) bool { return p.Offer == "" && p.From.Node != p.To.Node })))
	for _, part := range parts {
		l.Model.SetHost(part)
	}
	if err != nil {
		return err
	}
	return l.Traffic.Uplinks.Prove(l.Usage.Networks())
}
