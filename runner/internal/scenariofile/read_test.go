package scenariofile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) (plan.Plan, error) {
	root, err := yamlfile.Parse("bugs/f.yaml", []byte(text))
	if err != nil {
		return plan.Plan{}, err
	}
	return decode(root)
}

const sample = `format: 1
id: bug/42
guarantee: A node that missed an update catches up.
report: https://bugs.example/42
labels: [control, slow]
needs: ["group:gateway"]
lab: {nodes: 4, target: node-4}
options: {tunnel: gre}
bounds: {network: 7s}
setup:
  - add-workload: {name: web}
steps:
  - blackhole: {on: "peer,gateway-1", network: management}
  - together:
      - restart-ovs
      - flush: routes
  - command: |
      ip link set eth0 down # not a comment of the file
      true
  - wait: 1.5s
  - heal
  - converge: {within: 3s, paths: {to: web, kinds: [udp]}}
`

var samplePlan = plan.Plan{
	ID: "bug/42", Guarantee: "A node that missed an update catches up.", Report: "https://bugs.example/42",
	Labels: []string{"control", "slow"}, Needs: []fixtures.Need{"group:gateway"},
	Lab:     plan.Size{Nodes: 4, Target: "node-4"},
	Options: map[string]string{"tunnel": "gre"}, Bounds: map[string]time.Duration{"network": 7 * time.Second},
	Setup: []steps.Step{steps.AddWorkload{Name: "web"}},
	Steps: []steps.Step{
		steps.Blackhole{On: "peer,gateway-1", Network: steps.Management},
		steps.Together{Steps: steps.Steps{steps.RestartOVS{}, steps.Flush{Table: steps.Routes}}},
		steps.Command{Run: "ip link set eth0 down # not a comment of the file\ntrue\n"},
		steps.Wait{For: 1500 * time.Millisecond},
		steps.Heal{},
		steps.Converge{Within: 3 * time.Second, Paths: steps.Paths{To: "web", Kinds: []string{"udp"}}},
	},
	Source: "bugs/f.yaml",
}

func TestSavedFormsGiveTheSamePlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "\ufeff", "\ufeff# a title\n---\n"}).Draw(t, "head")
		for line := range strings.Lines(sample) {
			if !strings.HasPrefix(line, "      ip ") && line != "      true\n" { // what is added inside a script is a part of it
				text += rapid.SampledFrom([]string{"", "\n", "# steps: []\n"}).Draw(t, "before")
				line = strings.TrimSuffix(line, "\n") + rapid.SampledFrom([]string{"\n", "  \n", " # why: [\n"}).Draw(t, "after")
			}
			text += line
		}
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, samplePlan) {
			t.Fatalf("%s\ngot %+v, %v", text, got, err)
		}
	})
}

func TestAccepted(t *testing.T) {
	for _, text := range []string{
		"steps: [converge]",
		`{"steps": [{"restart-ovs": {"on": ["node-1", "peer"]}}, "hitless", "unique"]}`,
		"steps: [add-node, {reboot: {on: node-4}}, converge]",
		"steps: [{list-changes: {during: add-node}}, {reboot: {on: node-4}}, converge]",
		"lab: {layout: [1, 0, 1, 1]}\nsteps: [{reboot: {on: node-4}}, converge, {wait: 1s}]",
		"steps: [{kill: {on: 'role:bus|store'}}, {kill: {service: agent-2}}, {kill: {service: northd}}, converge]",
		"needs: [role:stork]\nsteps: [{kill: {service: stork}}, converge]",
		"steps: [{truncate-file: {path: /a, size: 0}}, {remove-workload: {name: w12}}, {converge: {paths: {from: w3}}}]",
	} {
		if p, err := parse(text); err != nil || p.ID != "f" {
			t.Errorf("%s: got the id %q, %v", text, p.ID, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const steps = "\nsteps: [converge]"
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for _, c := range []struct{ text, want string }{
		{"novel: 1\nformat: 2" + steps, `:2: this build of reconverge reads scenario files of format 1, not 2`},
		{"id: a", `:1: the key "steps" is missing`},
		{"step: [converge]", `:1: unknown key "step"; did you mean "steps"?`},
		{"id: a\nid: b" + steps, `:2: the key "id" is repeated`},
		{`id: "a\nb"` + steps, `:1: id: it must be one line`},
		{"labels: [a, b/c]" + steps, `:1: labels: no filter could select "b/c"`},
		{"needs: [tenant]" + steps, `:1: unknown need "tenant"; did you mean "tenants"?`},
		{"needs: [l2population]" + steps, `did you mean "feature:l2population"?`},
		{"needs: [rol:store]" + steps, `did you mean "role:store"?`},
		{"needs: [path:hots]" + steps, `did you mean "path:host"?`},
		{"needs: [role]" + steps, `role wants a name`},
		{"lab:\n  nodes: 1001" + steps, `:2: nodes must be from 2 to 1000, not 1001`},
		{"lab: {workloads: 0}" + steps, `workloads must be from 1 to 200, not 0`},
		{"lab: {target: node-4}" + steps, `target must be from node-1 to node-3`},
		{"lab: {layout: [1]}" + steps, `layout must list from 2`},
		{"lab: {layout: [1, 201]}" + steps, `from 0 to 200 workloads, not 201`},
		{"lab: {layout: [1, 1], nodes: 3}" + steps, `layout lists 2 nodes, but nodes is 3`},
		{"options: {a: 'b,c'}" + steps, `can hold a comma`},
		{"bounds: {agnet: 1s}" + steps, `unknown key "agnet"; did you mean "agent"?`},
		{"bounds: {ovs: 5}" + steps, `ovs: the duration "5" has no unit`},
		{"bounds: {ovs: 0s}" + steps, `ovs must be longer than 0`},
		{"setup: [converge]" + steps, `:1: converge is a check`},
		{"steps:\n- restart-os\n- converge", `:2: unknown step "restart-os"; did you mean "restart-ovs"?`},
		{"steps:\n- converge:\n    withn: 1s", `:3: unknown key "withn"; did you mean "within"?`},
		{"steps:\n- converge: {within: 0s}", `:2: within must be more than 0`},
		{"steps:\n- wait\n- converge", `:2: wait needs a time`},
		{"steps:\n- converge:\n    paths: {kinds: [upd]}", `:3: kinds: unknown value "upd"; did you mean "udp"?`},
		{"steps:\n- converge:\n    paths: {kinds: []}", `:3: kinds: an empty list selects no path`},
		{"steps:\n- add-workload: {name: web}\n- converge: {paths: {to: wbe}}", `:3: unknown host or workload "wbe"; did you mean "web"?`},
		{"steps:\n- add-workload: {name: web}\n- remove-workload: {name: webb}\n- converge", `:3: unknown workload "webb"; did you mean "web"?`},
		{"steps:\n- kill:\n    on: taget\n- converge", `:3: unknown host "taget"; did you mean "target"?`},
		{"steps:\n- kill: {on: node2}\n- converge", `did you mean "node-2"?`},
		{"steps:\n- kill: {on: node-4}\n- add-node\n- converge", `:2: there is no node-4 in a lab of 3 nodes`},
		{"steps:\n- kill: {service: agnet}\n- converge", `:2: unknown service "agnet"; did you mean "agent"?`},
		{"steps:\n- together:\n  - kill\n  - kill: {on: per}\n- converge", `:4: unknown host "per"; did you mean "peer"?`},
		{"steps:\n- together: [kill, converge]\n- converge", `:2: together: steps: converge cannot be a part`},
		{"steps:\n- lose-packets:\n    on: peer\n    percent: 100\n- converge", `:4: lose-packets: percent: 100 is not between 1 and 99`},
		{"steps:\n- delete-link: {link: {gateway}}\n- converge", `:2: link: expected text, found keys and values; put quotes`},
		{"steps:\n- converge\n- kill\n- unique", `:3: no check sends packets after kill`},
		{"steps:\n- blackhole\n- converge\n- heal", `:4: no check sends packets after heal`},
		{"steps: []", `:1: steps: no check sends packets`},
		{bomb, `aliases expand beyond the limit`},
		{steps + "\n" + strings.Repeat("#", 1<<20), `larger than the limit of 1 MB`},
	} {
		if _, err := parse(c.text); err == nil || !strings.HasPrefix(err.Error(), "bugs/f.yaml:") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestOptionsMustFitOneImplementation(t *testing.T) {
	impls := []*fixtures.Implementation{must(fixtures.Load("hostsubnet")), must(fixtures.Load("l2pop"))}
	for text, want := range map[string]string{
		"options: {l2pop: off}":                          "",
		"options:\n  defect: none\n  defetc: none":       `f.yaml:3: `,
		"options: {defect: absent}":                      `f.yaml:1: `,
		"options: {other: x}\nneeds: ['option:other=x']": "",
	} {
		path := filepath.Join(t.TempDir(), "f.yaml")
		if err := os.WriteFile(path, []byte(text+"\nsteps: [converge]"), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := CheckOptions(must(Read(path)), impls); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
