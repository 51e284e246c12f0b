package known

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// Each entry of each file in known-issues must accept a real run, and refuse that run with a second bug in it.
// The runs of known-issues/NAME.yaml are in testdata/NAME. To add an entry:
//
//  1. Run its scenario into a folder, say /tmp/out. If the failure is one of hitless, unique or match, run it
//     again with the entry, since the scenario then goes on.
//  2. Put the entry that the failure prints into the file, and give its reason.
//  3. go test ./runner/internal/known -run Shipped -record /tmp/out
//
// To record a run again, delete its file first. For a rare bug that showed in another scenario, add -as ID.
func TestEachShippedEntryAcceptsItsBugAndNoOther(t *testing.T) {
	files := must(filepath.Glob("../../../known-issues/*.yaml"))
	if len(files) == 0 {
		t.Fatal("there are no files")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			list, dir := must(Read(file)), filepath.Join("testdata", name)
			record(t, list, dir)
			shown := map[string]bool{}
			for _, path := range recordingsIn(dir) {
				r := readRecording(path)
				in := r.judged(list)
				if in.run.Verdict != reports.Known || in.run.Broad {
					t.Errorf("%s is not known by narrow entries:\n%s", path, strings.Join(in.run.Lines(), "\n"))
					continue
				}
				for _, e := range list.entries {
					if f := e.accepted(in); f != nil && !shown[e.place] {
						shown[e.place] = true
						for bug, add := range secondBugs(r.History, *f) {
							// A run that was busy, or that ended early, cannot prove an outage. The gate refuses that error too.
							run := r.edited(add).judged(list).run
							if run.Verdict != reports.Fail && (run.Verdict != reports.Error || !strings.HasPrefix(bug, "an outage")) {
								t.Errorf("%s, with %s, does not fail:\n%s", path, bug, strings.Join(run.Lines(), "\n"))
							}
						}
					}
				}
			}
			for _, e := range list.entries {
				if !e.Skip && !shown[e.place] {
					t.Errorf("%s: no run in %s shows this entry; the test's comment says how to record one", e.place, dir)
				}
			}
		})
	}
}

// A need that is misspelt, or that the manifest has lost, would let every skip for want of it through.
func TestWhatAShippedEntryExceptsIsThere(t *testing.T) {
	for _, e := range must(Read(must(filepath.Glob("../../../known-issues/*.yaml"))...)).entries {
		for _, need := range e.Except {
			if add := must(fixtures.Load(e.Impl)).Lacks(fixtures.Need(need)); add != "" && need != "netem" { // that is the machine's
				t.Errorf("%s: %s lacks %s", e.place, e.Impl, add)
			}
		}
	}
}

// secondBugs lists ways to put another bug into the history of a failure. They know nothing of its entry.
func secondBugs(h *history.History, f reports.Failure) map[string]func(*history.History) {
	step := h.Steps[f.Step]
	broken, others := pathsOf(h, f)
	bugs := map[string]func(*history.History){
		"a crash in the same step": func(h *history.History) {
			exit := history.ServiceEvent{At: step.Acted, Host: h.Lab.Conditions.Target, Service: "another", What: history.Exited, Detail: "exited with status 2", Uncaught: "panic: nil"}
			at := slices.IndexFunc(append(h.Services, history.ServiceEvent{At: h.End.At + 1}), func(e history.ServiceEvent) bool { return e.At > exit.At })
			h.Services = slices.Insert(h.Services, at, exit, history.ServiceEvent{At: exit.At, Host: exit.Host, Service: exit.Service, What: history.Ready})
		},
		"a broadcast that loops in the same step": func(h *history.History) {
			h.Duplicates = append(h.Duplicates, history.Sighting{At: step.Acted, Receiver: h.Paths[0].To})
		},
		"the same invariant and words at a later step": func(h *history.History) {
			later(h).Problem = &history.Problem{Invariant: f.Invariant, Text: f.Reason}
		},
	}
	for how, index := range others {
		until := step.Acted + 3*h.Lab.Budget
		if f.Invariant == history.Converge {
			until = h.End.At
		}
		bugs["an outage in the same step of a path "+how] = func(h *history.History) { lose(h, index, step.Acted, until) }
	}
	if f.Invariant == history.Hitless {
		bugs["a gap on the same paths at a later step"] = func(h *history.History) {
			start := later(h).Start
			for _, index := range broken {
				lose(h, index, start, h.End.At)
			}
		}
	}
	if f.Invariant == history.Match {
		bugs["more that is stale in the same step"] = func(h *history.History) { leaveRoute(h, step.Index) }
	}
	return bugs
}

// pathsOf finds the UDP paths that a failure broke, and a few that lie otherwise than all of those, and that had
// to work: one off a node that the broken ones share, and one of each other class.
func pathsOf(h *history.History, f reports.Failure) (broken []int, others map[string]int) {
	step, ofLoss := h.Steps[f.Step], f.Invariant == history.Converge || f.Invariant == history.Hitless
	var shared []string
	classes, spared := map[string]bool{}, []int{}
	for index, p := range h.Paths {
		lost := func(s history.Span) bool { return s.Fate == history.Lost && s.Last >= step.Start }
		switch on := nodesOf(h, p); {
		case p.Kind != history.UDP || p.Closed != 0:
		case ofLoss && slices.ContainsFunc(p.Spans, lost) && (f.Invariant == history.Hitless || f.ConvergedMS > 0 || lost(p.Spans[len(p.Spans)-1])):
			if broken = append(broken, index); len(broken) == 1 {
				shared = slices.Clone(on)
			}
			shared, classes[classOf(h, p)] = slices.DeleteFunc(shared, func(node string) bool { return !slices.Contains(on, node) }), true
		// A step that fails ends the run before any check asks for the paths that are excused.
		case p.Opened < step.Start && (ofLoss && step.Problem == nil || h.Expected(index, step.Acted) == history.Up):
			spared = append(spared, index)
		}
	}
	others = map[string]int{}
	for _, index := range spared {
		p := h.Paths[index]
		if off := slices.IndexFunc(shared, func(node string) bool { return !slices.Contains(nodesOf(h, p), node) }); off >= 0 {
			others["that does not touch "+shared[off]] = index
		} else if p.Route == nil && !classes[classOf(h, p)] {
			others["of the class "+classOf(h, p)] = index
		}
	}
	return broken, others
}

func nodesOf(h *history.History, p history.Path) (nodes []string) {
	for _, end := range append([]int{p.From, p.To}, cmp.Or(p.Route, &history.OfferRoute{}).Receivers...) {
		if e := h.Endpoints[end]; !e.Outside && !e.Service {
			nodes = append(nodes, e.Node)
		}
	}
	return nodes
}

func classOf(h *history.History, p history.Path) string {
	switch from, to := h.Endpoints[p.From], h.Endpoints[p.To]; {
	case p.Route != nil:
		return string(p.Offer())
	case from.Host || to.Host:
		return "host"
	case from.Node == to.Node:
		return "local"
	}
	return "cross"
}

// lose makes a path lose every probe for a time.
func lose(h *history.History, index int, from, to time.Duration) {
	var before, after []history.Span
	for _, span := range h.Paths[index].Spans {
		if early := span; span.First < from {
			early.Last = min(span.Last, from-1)
			before = append(before, early)
		}
		if span.Last > to {
			span.First = max(span.First, to+1)
			span.Arrived = max(span.Arrived, span.First)
			after = append(after, span)
		}
	}
	h.Paths[index].Spans = slices.Concat(before, []history.Span{{Fate: history.Lost, First: from, Last: to, Probes: int((to - from) / h.Lab.Period)}}, after)
}

// later adds a step that excuses nothing, and a second in which to see what comes of it.
func later(h *history.History) *history.Step {
	start := h.End.At + time.Second
	h.End.At = start + time.Second + h.Lab.Budget
	h.Steps = append(h.Steps, history.Step{Index: len(h.Steps), Name: "compact-store", Text: "compact the store", Start: start, Acted: start, End: h.End.At})
	return &h.Steps[len(h.Steps)-1]
}

// leaveRoute makes each check of match from a step on find a route to a workload that has gone.
func leaveRoute(h *history.History, step int) {
	const address = "10.99.99.99"
	for i := range h.Checks {
		if c := &h.Checks[i]; c.Invariant == history.Match && c.Step >= step {
			c.Gone = append(slices.Clip(c.Gone), history.Departed{Workload: "old", Node: "node-2", Addresses: []string{address}})
		}
	}
	for _, snapshot := range h.Snapshots {
		for i := range snapshot.Hosts {
			if host := &snapshot.Hosts[i]; snapshot.Step >= step {
				host.Routes = append(slices.Clip(host.Routes), history.Route{To: address + "/32", Link: "eth0"})
			}
		}
	}
}
