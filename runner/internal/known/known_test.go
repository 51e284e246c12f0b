package known

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var today = time.Date(2030, 6, 15, 23, 59, 0, 0, time.UTC)

func parse(text string) (*List, error) {
	root, err := yamlfile.Parse("k.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	entries, err := decode(root, today)
	return &List{entries: entries}, err
}

func failure() reports.Run {
	return reports.Run{
		Scenario: "ovs/restart", Impl: "l2pop,defect=stale-ofports", Verdict: reports.Fail, Invariant: history.Converge,
		Reason: "8 of 30 paths still down",
	}
}

func TestWhatAnEntryCovers(t *testing.T) {
	for keys, want := range map[string]bool{
		"scenario: ovs/restart, impl: l2pop, invariant: converge":                         true,
		"scenario: '*', impl: l2pop, invariant: converge":                                 true,
		"scenario: OVS/*, impl: 'l2pop,defect=stale-ofports', invariant: converge":        true,
		"scenario: ovs/restart, impl: 'l2pop,tunnel=vxlan', invariant: converge":          true,
		"scenario: ovs/restart, impl: l2pop, invariant: converge, matches: '\\d+ paths'":  true,
		"scenario: [agent/*, ovs/restart], impl: l2pop, invariant: converge":              true,
		"scenario: [agent/*, ovs/rest], impl: l2pop, invariant: converge":                 false,
		"scenario: ovs/rest, impl: l2pop, invariant: converge":                            false,
		"scenario: ovs/restart, impl: pop, invariant: converge":                           false,
		"scenario: ovs/restart, impl: 'l2pop,defect=none', invariant: converge":           false,
		"scenario: ovs/restart, impl: 'l2pop,tunnel=gre', invariant: converge":            false,
		"scenario: ovs/restart, impl: 'l2pop,absent=', invariant: converge":               false,
		"scenario: ovs/restart, impl: l2pop, invariant: match":                            false,
		"scenario: ovs/restart, impl: l2pop, skip: true":                                  false,
		"scenario: ovs/restart, impl: l2pop, invariant: converge, matches: 'broke again'": false,
	} {
		run := failure()
		must(parse("issues: [{reason: slow, "+keys+"}]")).Apply(&run, nil)
		if got := run.Verdict == reports.Known; got != want || got != (run.Waiver == "slow") || run.Reason != failure().Reason {
			t.Errorf("%s: got %+v", keys, run)
		}
	}
}

func TestNamesOfManifests(t *testing.T) {
	for name, want := range map[string]bool{
		"my-sdn": true, "my-sdn.yaml": true, "./net/my-sdn.yaml": true, "/src/net/my-sdn.yaml": true, "sdn.yaml": false, "old/my-sdn.yaml": false,
	} {
		if got := (spec{name: name}).covers("/src/net/my-sdn.yaml,mtu=1400"); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestExpiryAndCeiling(t *testing.T) {
	for _, c := range []struct {
		keys      string
		invariant history.Invariant
		times     reports.Times
		objection string
	}{
		{"expires: 2030-06-15", history.Converge, reports.Times{}, ""},
		{"expires: 2030-06-14", history.Converge, reports.Times{}, "k.yaml:1 does not fit: it expired after 2030-06-14"},
		{"ceiling: 7s", history.Converge, reports.Times{ConvergedMS: 7000, OutageMS: 9000}, ""},
		{"ceiling: 7s", history.Converge, reports.Times{ConvergedMS: 7001}, "ceiling of 7s, and this took 7.001s"},
		{"ceiling: 7s", history.Converge, reports.Times{OutageMS: 5000}, "no recovery was seen"},
		{"ceiling: 1s", history.Hitless, reports.Times{OutageMS: 900}, ""},
		{"ceiling: 1s", history.Hitless, reports.Times{ConvergedMS: 10, OutageMS: 1100}, "this took 1.1s"},
	} {
		run := failure()
		run.Invariant, run.Times = c.invariant, c.times
		must(parse(fmt.Sprintf("issues: [{scenario: '*', impl: l2pop, reason: slow, invariant: %s, %s}]", c.invariant, c.keys))).Apply(&run, nil)
		if waived := run.Verdict == reports.Known; waived != (c.objection == "") || !strings.Contains(fmt.Sprint(run.Near), c.objection) {
			t.Errorf("%+v: got %s, %q", c, run.Verdict, run.Near)
		}
	}
}

const sample = `format: 1
issues:
  - scenario: ovs/*
    impl: l2pop
    invariant: converge
    reason: The agent backs off.
    owner: net-team
    report: https://bugs.example/1
    expires: 2030-12-31
    ceiling: 7s
  - {scenario: ovs/*, impl: l2pop, skip: true, reason: It has no leases.}
`

func TestCeilingIsAskedOnlyWhereAnEntryHasOne(t *testing.T) {
	list := must(parse(sample))
	got := []time.Duration{list.Ceiling("ovs/restart", "l2pop"), list.Ceiling("ovs/restart", "ovn"), (*List)(nil).Ceiling("ovs/restart", "l2pop")}
	if !reflect.DeepEqual(got, []time.Duration{7 * time.Second, 0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyAFailureChangesItsVerdictHoweverTheFileIsSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "\ufeff", "\ufeff# a title\n---\n"}).Draw(t, "head")
		for line := range strings.SplitSeq(sample, "\n") {
			text += line + rapid.SampledFrom([]string{"\n", " \n\n", " # why: [\n", "\n# issues: []\n"}).Draw(t, "after")
		}
		list, err := parse(strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")))
		if err != nil {
			t.Fatal(err)
		}
		run := failure()
		run.ConvergedMS = 6000
		run.Verdict = rapid.SampledFrom([]reports.Verdict{reports.Pass, reports.Fail, reports.Error, reports.Skip}).Draw(t, "verdict")
		want := run
		list.Apply(&run, nil)
		switch want.Verdict {
		case reports.Fail:
			want.Verdict, want.Waiver = reports.Known, "The agent backs off. (at most 7s, owner net-team, until 2030-12-31, https://bugs.example/1)"
			want.Broad, want.Failures = true, run.Failures
		case reports.Skip:
			want.Waiver = "It has no leases."
		case reports.Pass:
			if want.Notes = run.Notes; !strings.Contains(fmt.Sprint(run.Notes), "passed, though k.yaml:") {
				t.Errorf("the notes are %q", run.Notes)
			}
		default:
		}
		if !reflect.DeepEqual(run, want) {
			t.Fatalf("got %+v\nwant %+v", run, want)
		}
	})
}

func TestNoListAcceptsNothing(t *testing.T) {
	for _, list := range []*List{nil, must(Read())} {
		run := failure()
		if list.Apply(&run, nil); run.Verdict != reports.Fail || run.Reason != failure().Reason || run.Entries == "" {
			t.Errorf("got %+v", run)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"format: 1", "novel: 1\nformat: 2", "k.yaml:2: this build of reconverge reads known-issue files of format 1, not 2"},
		{"format: 1\nissues:\n", "", `k.yaml:1: the list must stand under the key "issues"`},
		{"scenario: ovs/*\n", "scenario: ovs/[\n", "k.yaml:3: scenario: syntax error in pattern"},
		{"impl: l2pop\n", "impl: l2pop,gre\n", `k.yaml:4: impl: "gre" is not an option`},
		{"impl: l2pop\n", "impl: tunnel=gre\n", `k.yaml:4: impl: "tunnel=gre" does not start with a name`},
		{"converge", "converges", `k.yaml:5: invariant: unknown value "converges"; did you mean "converge"?`},
		{"invariant: converge", "", `k.yaml:3: the key "invariant" is missing`},
		{"converge", "match", "k.yaml:10: only converge and hitless"},
		{"reason: The agent backs off.", "", `k.yaml:3: issues: the key "reason" is missing`},
		{"The agent backs off.", "' '", "k.yaml:6: reason is empty"},
		{"owner: net-team", "skip: true", "k.yaml:5: an entry lists a failure or a skip"},
		{"owner: net-team", "matches: a(", "k.yaml:7: matches: error parsing regexp"},
		{"- scenario: ovs/*\n   ", "-", `k.yaml:3: the key "scenario" is missing`},
		{"owner: net-team", "step: restart-os", `k.yaml:7: step: there is no step "restart-os"; did you mean "restart-ovs"?`},
		{"scenario: ovs/*\n", "scenario: []\n", "k.yaml:3: scenario is empty"},
		{"scenario: ovs/*\n", "scenario: [a, ' ']\n", "k.yaml:3: scenario is empty"},
		{"skip: true,", "skip: true, lacks: 'a[',", "k.yaml:11: lacks: syntax error in pattern"},
		{"skip: true,", "skip: true, except: ovs,", "k.yaml:11: except narrows lacks"},
		{"owner: net-team", "step: []", "k.yaml:7: step is empty"},
		{"owner: net-team", "paths:", "k.yaml:7: paths is empty"},
		{"owner: net-team", "paths: {touching: node-1}", `k.yaml:7: touching: unknown value "node-1"`},
		{"owner: net-team", "paths: {between: [new]}", "k.yaml:7: between: expected two ends"},
		{"owner: net-team", "cause: a(", "k.yaml:7: cause: error parsing regexp"},
		{"owner: net-team", "log: {service: agent, line: a(}", "k.yaml:7: line: error parsing regexp"},
		{"owner: net-team", "log: {line: a}", `k.yaml:7: log: the key "service" is missing`},
		{"owner: net-team", "versions: {ovs: }", `k.yaml:7: versions: ovs has no version`},
		{"owner: net-team", "lacks: pool", "k.yaml:7: lacks tells why a scenario is skipped"},
		{"skip: true,", "skip: true, step: stop,", "k.yaml:11: step is about a failure"},
		{"owner", "onwer", `k.yaml:7: unknown key "onwer"; did you mean "owner"?`},
		{"owner", "reason", `k.yaml:7: the key "reason" is repeated`},
		{"2030-12-31", "01/02/2030", "k.yaml:9: expires: expected a date like"},
		{"7s", "7", `k.yaml:10: ceiling: the duration "7" has no unit`},
		{"7s", "0s", "k.yaml:10: ceiling must be longer than 0"},
		{"7s", "7s " + strings.Repeat("#", 1<<20), "k.yaml: the file is larger"},
	} {
		if _, err := parse(strings.Replace(sample, c.old, c.new, 1)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestShippedFilesAndThePageAreValid(t *testing.T) {
	if _, err := Read(must(filepath.Glob("../../../known-issues/*.yaml"))...); err != nil {
		t.Error(err)
	}
	page := string(must(os.ReadFile("../../../docs/known-issues.md")))
	if _, err := parse(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1]); err != nil {
		t.Error(err)
	}
	for field := range reflect.TypeFor[issue]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); !strings.Contains(page, "`"+key+"`") {
			t.Errorf("the page lacks the key %s", key)
		}
	}
}

var update = flag.Bool("update", false, "rewrite the published schema")

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../../../docs/schemas/known-issues.schema.json"
	want := must(yamlfile.Schema[file]("reconverge known issues"))
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(must(os.ReadFile(path)), want) {
		t.Error("the schema is out of date; run make docs")
	}
}
