package known

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

var (
	onTarget, onPeer, onNew = []string{"target", "faulted"}, []string{"peer", "others"}, []string{"others", "new"}
	udp                     = []history.Kind{history.UDP}
	backsOff                = []history.LogLine{
		{At: time.Second, Service: "agent", Text: []byte("starting")}, {At: 3 * time.Second, Service: "agent", Text: []byte("retrying in 8s")},
	}
	l2pop = []reports.Implementation{{Name: failure().Impl, Components: []reports.Component{
		{Name: "/usr/bin/agent", Version: "2:1.10.3-2"}, {Name: "plugin=/src/plugin", SHA256: strings.Repeat("ab", 32)},
		{Name: "ovs-vswitchd", Version: "3.1.0-2+deb12u1"},
	}}}
)

// described is a run in which nothing gets from a new node into the target.
func described() reports.Run {
	run := failure()
	run.Conditions.Nodes = 3
	run.Failures = []reports.Failure{{
		Invariant: run.Invariant, Reason: run.Reason, Step: 3, Word: "restart-ovs", After: "restart OVS on node-1", SinceMS: 2000,
		Diagnosis: []reports.Cause{{Text: "dropped on node-1, br-tun table 0: no flow for in_port=vxlan-2 (there was one before the fault)"}},
		Paths:     []reports.BrokenPaths{{From: onNew, To: onTarget, Class: "cross", Kinds: udp}},
	}}
	return run
}

func listOf(entries ...string) *List {
	text := "issues:\n"
	for _, keys := range entries {
		text += "- {scenario: ovs/restart, impl: l2pop, reason: slow, " + keys + "}\n"
	}
	return must(parse(text)).Testing(l2pop)
}

func TestEachKeyFitsOrSaysWhatDiffered(t *testing.T) {
	for keys, differed := range map[string]string{
		"step: restart-ovs":                                 "",
		"step: [stop, restart-ovs]":                         "",
		"step: restart":                                     `it is for the step restart, and this began at restart-ovs ("restart OVS on node-1")`,
		"paths: {touching: faulted}":                        "",
		"paths: {between: [target, new]}":                   "",
		"paths: {from: others, classes: [cross]}":           "",
		"paths: {from: target}":                             "it is for the paths {from: target}, and this also broke udp from others+new to target+faulted (cross)",
		"paths: {between: [target, peer]}":                  "also broke",
		"paths: {to: target, classes: [local, host]}":       "also broke",
		"paths: {to: target, kinds: [full-mtu]}":            "also broke",
		"cause: no flow for in_port":                        "",
		"cause: has no flows":                               "`has no flows`, is not found in the diagnosis",
		"matches: broke again":                              "`broke again`, is not found in: 8 of 30",
		"log: {service: agent, line: retrying}":             "",
		"log: {service: server, line: retrying}":            "server did not log `retrying`",
		"log: {service: agent, line: starting}":             "agent did not log `starting`", // it did, but before the paths were last checked
		"versions: {ovs-vswitchd: 3.1, agent: [1.9, 1.10]}": "",
		"versions: {plugin: ABABABAB}":                      "",
		"versions: {agent: 1.1}":                            "it holds for agent 1.1, and this is 2:1.10.3-2",
		"versions: {plugin: 1.0}":                           "this is abababab",
		"versions: {server: 1.0}":                           "what was tested has no server",
	} {
		run := described()
		listOf("invariant: converge, "+keys).Apply(&run, backsOff)
		if near := strings.Join(run.Near, "\n"); (run.Verdict == reports.Known) != (differed == "") || !strings.Contains(near, differed) {
			t.Errorf("%s: got %s, %q", keys, run.Verdict, near)
		}
	}
}

func TestANodesOwnPathsMustBeNamed(t *testing.T) {
	for keys, want := range map[string]reports.Verdict{"touching: all": reports.Fail, "kinds: [underlay]": reports.Known} {
		run := described()
		run.Failures[0].Paths[0].Kinds = []history.Kind{history.Underlay}
		if listOf("invariant: converge, paths: {"+keys+"}").Apply(&run, nil); run.Verdict != want {
			t.Errorf("%s: got %s", keys, run.Verdict)
		}
	}
}

func TestAnEntryIsBroadUnlessItSaysWhatAndWhereOrWhy(t *testing.T) {
	for keys, broad := range map[string]bool{
		"matches: still down":                    true,
		"step: restart-ovs, cause: no flow":      true,
		"paths: {to: target}":                    true,
		"paths: {to: target}, cause: .+":         true,
		"paths: {to: target}, cause: no flow":    false,
		"paths: {to: target}, step: restart-ovs": false,
	} {
		run := described()
		listOf("invariant: converge", "invariant: converge, "+keys).Apply(&run, nil)
		if shown := strings.Contains(strings.Join(run.Lines(), "\n"), "broad"); run.Verdict != reports.Known || run.Broad != broad || shown != broad {
			t.Errorf("%s: got %+v", keys, run)
		}
	}
}

func TestEveryFailureOfARunMustBeAccepted(t *testing.T) {
	const narrow = "invariant: converge, step: restart-ovs, paths: {to: target}"
	again := described().Failures[0]
	again.Step, again.Reason = 5, "2 of 30 paths still down"
	crash := reports.Failure{Invariant: history.Survive, Reason: `agent on node-1 died of "panic: nil"`, Step: 3, Word: "restart-ovs"}
	stale := reports.Failure{Invariant: history.Match, Reason: "a port", Violations: []string{"a port", "a flow"}, Step: 3, Word: "restart-ovs"}
	for name, c := range map[string]struct {
		second  reports.Failure
		entries []string
		// reason is that of the run if it fails.
		reason string
	}{
		"a crash behind it":           {crash, []string{narrow}, crash.Reason},
		"that is listed too":          {crash, []string{narrow, "invariant: survive"}, ""},
		"that the entry's note names": {crash, []string{"invariant: converge, note: agent on \\S+ exited"}, ""},
		"the same at a later step":    {again, []string{narrow}, ""},
		"which a broad entry is not":  {again, []string{"invariant: converge"}, again.Reason},
		"one violation of two":        {stale, []string{narrow, "invariant: match, matches: port"}, "a flow"},
		"each by an entry":            {stale, []string{narrow, "invariant: match, matches: port", "invariant: match, matches: flow"}, ""},
	} {
		run := described()
		run.Failures, run.Notes = append(run.Failures, c.second), []string{"agent on node-1 exited with status 2 by itself"}
		listOf(c.entries...).Apply(&run, nil)
		if known := c.reason == ""; (run.Verdict == reports.Known) != known || (run.Waiver != "") != known || !known && run.Reason != c.reason {
			t.Errorf("%s: got %+v", name, run)
		}
		if listOf().Apply(&run, nil); run.Verdict != reports.Fail || run.Reason != failure().Reason || run.Waiver+run.Failures[0].Waiver != "" {
			t.Errorf("%s, with another list: got %+v", name, run)
		}
	}
}

func TestAStepThatIsNotJudgedAfterAKnownFailureIsAnError(t *testing.T) {
	run := described()
	run.Unjudged = "the harness stalled"
	if listOf("invariant: converge").Apply(&run, nil); run.Verdict != reports.Error || !strings.Contains(run.Reason, "stalled") {
		t.Errorf("got %+v", run)
	}
	if listOf().Apply(&run, nil); run.Verdict != reports.Fail || run.Reason != failure().Reason {
		t.Errorf("with no entry, got %+v", run)
	}
}

func TestAnUnprovedGapIsAnErrorUnlessItWouldBeKnown(t *testing.T) {
	for keys, want := range map[string]reports.Verdict{
		"step: restart-ovs, paths: {to: target}": reports.Known, "step: restart-ovs, paths: {from: target}": reports.Error, "step: restart-ovs": reports.Error,
	} {
		run := described()
		run.Unproved = described().Failures
		run.Unproved[0].Invariant = history.Hitless
		if listOf("invariant: converge", "invariant: hitless, "+keys).Apply(&run, nil); run.Verdict != want {
			t.Errorf("%s: got %s", keys, run.Verdict)
		}
		if told := strings.Contains(strings.Join(run.Lines(), "\n"), "it is for the paths"); told != strings.Contains(keys, "from: target") {
			t.Errorf("%s: what keeps the entry from accepting the gap is told wrongly: %q", keys, run.Lines())
		}
	}
}

func TestAScenarioGoesOnOnlyAfterANarrowEntryAndWithItsPathsUp(t *testing.T) {
	for keys, want := range map[string]bool{
		"hitless, step: restart-ovs, paths: {to: target}":              true,
		"hitless, log: {service: agent, line: x}, paths: {to: target}": true,
		"hitless, step: stop, paths: {to: target}":                     false,
		"hitless": false,
		"converge, step: restart-ovs, paths: {to: target}": false,
	} {
		run := described()
		invariant, _, _ := strings.Cut(keys, ",")
		run.Failures[0].Invariant = history.Invariant(invariant)
		if got := listOf("invariant: "+keys).GoesOn(&run, run.Failures[0]); got != want {
			t.Errorf("%s: got %v", keys, got)
		}
	}
}

func TestAPassIsNewsOnlyIfTheBugShouldHaveCome(t *testing.T) {
	for keys, note := range map[string]string{
		"step: restart-ovs":             "passed, though k.yaml:2",
		"intermittent: true":            "",
		"versions: {ovs-vswitchd: 2.9}": "",
		"intermittent: true, log: {service: agent, line: retrying}": "passed in spite of",
	} {
		run := described()
		run.Verdict, run.Failures = reports.Pass, nil
		if listOf("invariant: converge, "+keys).Apply(&run, backsOff); (len(run.Notes) == 0) != (note == "") || !strings.Contains(fmt.Sprint(run.Notes), note) {
			t.Errorf("%s: the notes are %q", keys, run.Notes)
		}
	}
}

func TestASkipForWantOfSomething(t *testing.T) {
	list := must(parse("issues: [{impl: l2pop, skip: true, lacks: [pool, 'role:store', 'operation:*'], except: 'operation:remove-*', reason: none}]"))
	for need, want := range map[string]bool{
		"pool": true, "role:store@control": true, "role:bus|store": true, "operation:compact": true, "role:agent": false, "": false,
		"operation:remove-node": false,
	} {
		run := reports.Run{Scenario: "any/one", Impl: "l2pop", Verdict: reports.Skip, Lacks: strings.Fields(need)}
		if list.Apply(&run, nil); (run.Waiver != "") != want {
			t.Errorf("%q: got %+v", need, run)
		}
	}
	run := reports.Run{Scenario: "any/one", Impl: "l2pop", Verdict: reports.Pass}
	if list.Apply(&run, nil); run.Notes != nil {
		t.Errorf("a pass has the notes %q", run.Notes)
	}
}

func TestThePrintedCauseKeepsWhatFollowsAnAside(t *testing.T) {
	run := described()
	run.Failures[0].Diagnosis[0].Text = "dropped on node-1: tap1 (the link of w1) is on no bridge (it was on br-int); likewise on node-2"
	if listOf().Apply(&run, nil); !strings.Contains(run.Entries, `cause: 'dropped on \S+ \S+ .* is on no bridge'`) {
		t.Errorf("got %s", run.Entries)
	}
}

func TestThePrintedEntriesAcceptTheirRunAndAreNotBroad(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "node-1", " ", "'", `"`, `\`, "(", "[", "*", ": ", " #", "}", ",", "\t", "\x1b", "é", "\xff"}), 0, 8),
		func(parts []string) string { return "x " + strings.Join(parts, "") })
	end := rapid.SampledFrom([][]string{onTarget, onPeer, onNew})
	rapid.Check(t, func(t *rapid.T) {
		run := described()
		run.Scenario, run.Impl = strings.Map(func(r rune) rune { return min(max(r, ' '), 'é') }, text.Draw(t, "id")), "/src/my-sdn.yaml,mtu=1400,agent=/src/agent"
		f := &run.Failures[0]
		f.Invariant = rapid.SampledFrom([]history.Invariant{history.Converge, history.Hitless, history.Match}).Draw(t, "invariant")
		f.Reason, f.Diagnosis[0].Text, f.OutageMS, f.Paths = text.Draw(t, "reason"), text.Draw(t, "cause"), rapid.Float64Range(1, 1e5).Draw(t, "gap"), nil
		for range rapid.IntRange(0, 3).Draw(t, "paths") {
			f.Paths = append(f.Paths, reports.BrokenPaths{
				From: end.Draw(t, "from"), To: end.Draw(t, "to"), Class: rapid.SampledFrom([]string{"local", "cross", "host"}).Draw(t, "class"),
				Kinds: []history.Kind{rapid.SampledFrom([]history.Kind{history.UDP, history.FullMTU, history.Underlay, history.Denied}).Draw(t, "kind")},
			})
		}
		listOf().Apply(&run, nil)
		file := "issues:\n"
		for _, line := range run.Lines() {
			if entry, printed := strings.CutPrefix(line, "  to accept: "); printed {
				file += entry + "\n"
			}
		}
		list, err := parse(file)
		if err != nil {
			t.Fatalf("%v in\n%s", err, file)
		}
		if list.Apply(&run, nil); run.Verdict != reports.Known || run.Broad || strings.Contains(file, "/src") {
			t.Fatalf("%s gives %+v", file, run)
		}
	})
}
