package suites_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// onPlain writes a manifest that extends the plain one with keys of the node group, and returns its path.
func onPlain(t *testing.T, node string) string {
	t.Helper()
	base, err := filepath.Abs(plain)
	if err != nil {
		t.Fatal(err)
	}
	node = strings.ReplaceAll(strings.TrimRight(node, "\t\n"), "\n", "\n    ")
	return writeFile(t, "sdn.yaml", fmt.Sprintf("extends: %s\ngroups:\n  - name: node%s\n", base, node))
}

// counts is a step that finds so many processes of a name, in a state that matches a pattern.
func counts(on, name, state string, want int) landing {
	return shows(on, fmt.Sprintf(`cat /proc/[0-9]*/stat 2>/dev/null | grep -F '(%s)' | tee /dev/stderr | grep -c ') %s' | grep -qx %d`, name, state, want))
}

func TestAHostHasItsOwnProcesses(t *testing.T) {
	chain(t, plain, plainLab,
		counts("node-1", "sleep", ".", 1),
		// kill -1 is every process that the sender can see.
		shows("node-2", `[ "$(cat /proc/[0-9]*/comm | grep -cx sleep)" = 1 ] && kill -STOP -1 && kill -TERM 1`),
		counts("node-2", "sleep", "T", 1), counts("node-1", "sleep", "S", 1), counts("control", "sleep", "S", 1),
		// An orphan that has ended leaves no zombie.
		shows("node-1", `pid=$(sh -c 'true & echo $!'); while [ -e /proc/$pid ]; do sleep 0.01; done`), converges,
	)
}

func TestFaultsReachAllThatAServiceStarted(t *testing.T) {
	wrappers := []string{"timeout 1h", "setsid", "setsid --fork", "unshare --cgroup"}
	if os.Geteuid() == 0 { // a user namespace has no second user
		wrappers = append(wrappers, "su nobody -s /bin/sh -c '/run/worker 1h' #")
	}
	var script string
	for _, wrapper := range wrappers {
		script += fmt.Sprintf("      (%s /run/worker 1h\n      ) &\n", wrapper)
	}
	all := len(wrappers)
	impl := onPlain(t, fmt.Sprintf(`
services:
  - name: agent
    run: |
      cp "$(command -v sleep)" /run/worker
%s      until [ "$(cat /proc/[0-9]*/comm | grep -cx worker)" = %d ]; do sleep 0.01; done
      echo ready
      wait`, script, all))
	chain(t, impl, plainLab,
		// What a job has left behind belongs to no service.
		shows("target", `cp "$(command -v sleep)" /run/bystander; setsid --fork /run/bystander 1h`),
		landing{step: "pause"}, counts("target", "worker", "T", all), counts("target", "bystander", "[SR]", 1),
		landing{step: "heal"}, counts("target", "worker", "T", 0), counts("target", "su", "T", 0),
		landing{step: "kill: {keep-down: true}"}, counts("target", "worker", ".", 0),
		landing{step: "start"}, counts("target", "worker", ".", all),
		landing{step: "stop"}, counts("target", "worker", ".", 0), counts("target", "bystander", "S", 1),
		landing{step: "start"}, converges,
	)
}

func TestAServiceUnderAShellHasTimeToShutDown(t *testing.T) {
	impl := onPlain(t, `
files:
  - path: /etc/agent
    content: |
      trap 'echo term >>/run/farewell; sleep 0.3; echo done >>/run/farewell; exit' TERM
      echo ready
      while :; do sleep 0.01; done
services:
  - name: agent
    run: |
      sh /etc/agent
      echo the shell goes on`)
	chain(t, impl, plainLab, landing{step: "restart"}, shows("target", `[ "$(xargs </run/farewell)" = "term done" ]`), converges)
}

// notesOf runs steps in a lab of two nodes, which must pass, and returns the run's notes.
func notesOf(t *testing.T, impl string, steps ...landing) []string {
	t.Helper()
	text := "lab: " + plainLab + "\nsteps:\n"
	for _, s := range append(steps, converges) {
		text += "  - " + s.step + "\n"
	}
	o := results(t, "run", writeFile(t, "steps.yaml", text), "--impl", impl, "--datapath", "userspace")
	o.expect(t, 0)
	return o.result.Runs[0].Notes
}

func mentions(notes []string, text string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, text) })
}
