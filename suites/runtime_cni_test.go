package suites_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// pluginCall is a line of testdata/runtime/recorder.
type pluginCall struct{ verb, id, netns, args, config string }

func pluginCalls(t *testing.T, o outcome, node string) (calls []pluginCall) {
	t.Helper()
	for line := range strings.Lines(textOf(t, filepath.Join(o.dir, o.result.Runs[0].Evidence, "logs", node, "cni.log"))) {
		if fields := strings.SplitN(line, "|", 6); len(fields) == 6 {
			calls = append(calls, pluginCall{fields[1], fields[2], fields[3], fields[4], fields[5]})
		}
	}
	return calls
}

func TestPluginsAreCalledAsByAContainerRuntime(t *testing.T) {
	scenario := writeFile(t, "reboot.yaml", `lab: {nodes: 2, workloads: 1}
steps:
  - reboot: {on: node-1}
  - converge: {hold: 200ms}
  - add-workload: {on: node-2, ip: 10.244.2.3}
  - converge: {hold: 200ms}
`)
	o := results(t, "run", scenario, "--impl", "testdata/runtime/manifest.yaml")
	o.expect(t, 0, "1 passed")

	var verbs []string
	var calls []pluginCall
	for _, call := range pluginCalls(t, o, "node-1") {
		if call.verb != "CHECK" {
			verbs, calls = append(verbs, call.verb), append(calls, call)
		}
	}
	if got, want := strings.Join(verbs, " "), "STATUS STATUS ADD DEL GC STATUS STATUS ADD"; got != want {
		t.Fatalf("the calls are %s, not %s", got, want)
	}
	first, del, gc, second := calls[2], calls[3], calls[4], calls[7]
	if hex := regexp.MustCompile(`^[0-9a-f]{64}$`); !hex.MatchString(first.id) || !hex.MatchString(second.id) || first.id[:11] == second.id[:11] {
		t.Errorf("the container ids are %s and %s", first.id, second.id)
	}
	token := regexp.MustCompile(`TOKEN=[\w-]+`).FindString
	if del.id != first.id || del.netns != "" || token(first.args) == "" || token(del.args) != token(first.args) {
		t.Errorf("after %+v\nthe DEL is %+v", first, del)
	}
	if !strings.Contains(gc.config, `"cni.dev/valid-attachments":[]`) {
		t.Errorf("the GC is %+v", gc)
	}
	if !strings.Contains(first.config, `"runtimeConfig":{"dns":{"searches":["w1.lab"]}}`) {
		t.Errorf("the first ADD is %+v", first)
	}
	var asked bool
	for _, call := range pluginCalls(t, o, "node-2") {
		asked = asked || call.verb == "ADD" && strings.Contains(call.config, `"ips":["10.244.2.3"]`)
	}
	if !asked {
		t.Error("no ADD has the address that was asked for in its runtimeConfig")
	}
}

func TestADualStackConfigurationIsToldThatIPv6IsOff(t *testing.T) {
	config := writeFile(t, "dual.conf", `{"cniVersion": "1.0.0", "name": "lab", "type": "bridge", "isGateway": true,
		"ipam": {"type": "host-local", "ranges": [[{"subnet": "10.244.${RC_INDEX}.0/24"}], [{"subnet": "fd00:${RC_INDEX}::/64"}]]}}`)
	results(t, "run", "node/reboot", "--nodes", "2", "--impl", "cni,config="+config).expect(t, 3, "IPv6 is off")
}

// The reference's plugin waits for a stopped agent for far longer than the lab lets it, and then says why.
func TestAPluginThatIsGivenUpIsKilled(t *testing.T) {
	t.Parallel()
	scenario := writeFile(t, "waits.yaml", "lab: {nodes: 2, workloads: 1, target: node-1}\nsteps: [stop, add-workload, start, converge]\n")
	o := results(t, "run", scenario, "--impl", "hostsubnet")
	o.expect(t, 0, "1 passed")
	if log := textOf(t, filepath.Join(o.dir, o.result.Runs[0].Evidence, "logs", "node-1", "cni.log")); strings.Contains(log, "the node's agent") {
		t.Errorf("the plugin ran to its end:\n%s", log)
	}
}
