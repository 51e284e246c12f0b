package steps

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

const (
	tick    = 10 * time.Millisecond
	forEver = time.Hour
)

// outage is a time in which a path delivers nothing.
type outage struct {
	path     int
	from, to time.Duration
}

// dryRun takes a plan through the model and the judge with no lab, knowing of each step only what it
// declares. Its network loses packets only across a cut, and in the outages that a test gives it.
type dryRun struct {
	history.History
	model   *model.Model
	now     time.Duration
	hosts   []selector.Host
	outages []outage
	// cuts holds the outages that each active fault has begun.
	cuts map[*model.Fault][]int
}

func newDryRun(outages ...outage) *dryRun {
	r := &dryRun{
		model: model.New(model.Config{Bound: func(string) time.Duration { return 5 * time.Second }, Userspace: true}),
		now:   tick, outages: outages, cuts: map[*model.Fault][]int{},
		hosts: []selector.Host{{ID: "control", Group: "control"}, {ID: "monitor", Group: "monitor"}},
	}
	r.Lab = history.Lab{Period: tick, Budget: history.DefaultBudget}
	r.model.SetHost(model.Host{ID: "control", Control: true})
	r.model.SetHost(model.Host{ID: "monitor"})
	r.during("build the lab", func() {
		for n := 1; n <= 3; n++ {
			r.hosts = append(r.hosts, selector.Host{ID: selector.NodeID(n), Group: fixtures.NodeGroup})
			r.model.SetHost(model.Host{ID: selector.NodeID(n), Node: true})
			r.addWorkload(selector.NodeID(n))
			r.addWorkload(selector.NodeID(n))
		}
		r.model.Rest(r.now, true, nil)
		r.converge(model.Every)
		r.model.Rest(r.now, false, nil)
	})
	return r
}

func (r *dryRun) during(text string, do func()) {
	r.now += tick
	r.Steps = append(r.Steps, history.Step{Index: len(r.Steps), Text: text, Start: r.now})
	r.model.Begin(r.now, len(r.Steps)-1, text)
	do()
	r.now += tick
	r.Add(history.Event{Excuses: r.model.News()})
	r.Steps[len(r.Steps)-1].End = r.now
}

func (r *dryRun) act() {
	r.now += 5 * tick
	r.Steps[len(r.Steps)-1].Acted = r.now
	r.model.Act(r.now)
}

func (r *dryRun) path(index int) model.Path {
	p := r.Paths[index]
	return model.Path{From: r.Endpoints[p.From], To: r.Endpoints[p.To], Kind: p.Kind}
}

func (r *dryRun) addWorkload(node string) {
	added := len(r.Endpoints)
	r.Endpoints = append(r.Endpoints, history.Endpoint{Name: fmt.Sprint("w", added+1), Node: node})
	for other := range added {
		for _, ends := range [][2]int{{added, other}, {other, added}} {
			if r.Endpoints[other].Tenant == 0 {
				r.Paths = append(r.Paths, history.Path{From: ends[0], To: ends[1], Kind: history.UDP, Opened: r.now})
				r.model.Open(r.now, r.path(len(r.Paths)-1))
			}
		}
	}
}

// removeWorkload marks the endpoint by a tenant, so that no later one gets a path to it. It spares a node's last two.
func (r *dryRun) removeWorkload(node string) {
	present := func(e history.Endpoint) bool { return e.Node == node && e.Tenant == 0 }
	if len(slices.DeleteFunc(slices.Clone(r.Endpoints), func(e history.Endpoint) bool { return !present(e) })) <= 2 {
		return
	}
	gone := slices.IndexFunc(r.Endpoints, present)
	r.model.Close(r.now, r.Endpoints[gone])
	r.Endpoints[gone].Tenant = 1
	for i := range r.Paths {
		if p := &r.Paths[i]; p.Closed == 0 && (p.From == gone || p.To == gone) {
			p.Closed = r.now
		}
	}
}

func (r *dryRun) pick(on selector.Hosts) (ids []string) {
	scope := selector.Scope{Target: "node-1", Nodes: 3, Runs: func(group string, role selector.Role) bool {
		return (group == fixtures.NodeGroup) == (role != "store") && group != "monitor"
	}}
	for _, term := range selector.Terms(cmp.Or(on, selector.Target)) {
		ids = append(ids, scope.Pick(term, r.hosts)...)
	}
	return ids
}

func (r *dryRun) perform(plan ...Step) *dryRun {
	for _, step := range plan {
		about := step.about()
		r.during(about.Text, func() {
			var hosts []string
			if about.Aimed {
				hosts = r.pick(about.On)
			}
			if about.Bound != "" {
				r.model.Disturb(r.now, about.Disturbance(hosts))
			}
			r.carryOut(step, hosts)
			for _, host := range hosts {
				r.inject(step.about().Fault, host)
			}
			if about.Bound != "" {
				r.act()
			}
		})
	}
	return r
}

func (r *dryRun) carryOut(step Step, hosts []string) {
	switch s := step.(type) {
	case Wait:
		r.now += s.For
	case Heal:
		r.heal()
	case Converge:
		touching := r.pick(cmp.Or(s.Paths.Touching, selector.Nodes))
		r.converge(func(p model.Path) bool {
			return slices.Contains(touching, p.From.Node) || slices.Contains(touching, p.To.Node)
		})
	case AddWorkload:
		r.addWorkload(hosts[0])
	case RemoveWorkload:
		r.removeWorkload(hosts[0])
	}
}

func (r *dryRun) inject(f *model.Fault, host string) {
	if f == nil {
		return
	}
	f.Host = host
	r.model.Inject(r.now, f)
	if r.cuts[f] = nil; f.Lasts != model.UntilEnded {
		r.cut()
		r.now += max(f.Lasts, 10*tick)
		r.release(f)
	}
}

// cut takes down the paths that the active faults must, from now on.
func (r *dryRun) cut() {
	var c history.Check
	r.model.Expect(r.now, &c, model.Every)
	for _, f := range r.model.Active() {
		for _, index := range c.Down {
			if p := r.path(index); len(f.Prevents) > 0 && (p.From.Node == f.Host || p.To.Node == f.Host) {
				r.cuts[f], r.outages = append(r.cuts[f], len(r.outages)), append(r.outages, outage{index, r.now, forEver})
			}
		}
	}
}

func (r *dryRun) release(f *model.Fault) {
	r.model.Release(r.now, func(other *model.Fault) bool { return other == f })
	for _, at := range r.cuts[f] {
		r.outages[at].to = r.now
	}
}

func (r *dryRun) heal() {
	for _, f := range r.model.Active() {
		r.model.Disturb(r.now, model.Disturbance{Bound: f.Bound, Reach: f.Reach, Hosts: []string{f.Host}})
		r.act()
		r.release(f)
	}
}

// probe fills in the paths' spans, up to a time.
func (r *dryRun) probe(until time.Duration) {
	for index := range r.Paths {
		p := &r.Paths[index]
		end := min(until, cmp.Or(p.Closed, until))
		mine := slices.DeleteFunc(slices.Clone(r.outages), func(o outage) bool { return o.path != index })
		edges := []time.Duration{p.Opened, end}
		for _, o := range mine {
			edges = append(edges, min(max(o.from, p.Opened), end), min(max(o.to, p.Opened), end))
		}
		slices.Sort(edges)
		edges, p.Spans = slices.Compact(edges), nil
		for i, from := range edges[:len(edges)-1] {
			span := history.Span{Fate: history.Delivered, First: from, Arrived: from, Last: edges[i+1] - tick}
			if slices.ContainsFunc(mine, func(o outage) bool { return o.from <= from && from < o.to }) {
				span.Fate = history.Lost
			}
			if n := len(p.Spans); n > 0 && p.Spans[n-1].Fate == span.Fate {
				p.Spans[n-1].Last = span.Last
			} else {
				p.Spans = append(p.Spans, span)
			}
		}
	}
}

func (r *dryRun) converge(selected model.Selection) {
	c := r.model.Check(history.Converge)
	c.Bound, c.Hold = c.Declared, 50*tick
	r.model.Expect(r.now, &c, selected)
	if len(c.Down)+len(c.Ignored) == len(r.model.Paths(model.Every)) && len(c.Down) == 0 {
		return // the judge refuses such a check, which is tested there
	}
	r.cut()
	r.probe(forEver)
	found := judge.Finding{Open: true}
	for found.Open {
		r.now += 30 * tick
		c.End = r.now
		found = judge.Check(&r.History, c)
	}
	if r.Checks = append(r.Checks, c); found.Verdict == reports.Pass && (r.model.Confirm(c) || c.Baseline) {
		r.Segments = append(r.Segments, history.Segment{Step: c.Step, From: c.End})
	}
}

// finish ends the run as Settle does, and judges it.
func (r *dryRun) finish() judge.Finding {
	if paths, owed := r.model.Owed(); owed {
		r.during("heal", r.heal)
		r.during("converge", func() { r.converge(paths) })
	}
	r.End = &history.End{At: r.now}
	r.probe(r.now)
	return judge.Whole(&r.History)
}

// pathOf is the path from the first workload of one node to the second of another, or the same.
func pathOf(from, to int) int {
	r := newDryRun()
	return slices.IndexFunc(r.Paths, func(p history.Path) bool { return p.From == 2*from-2 && p.To == 2*to-1 })
}
