package reports_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// failingResult runs the reconverge command, which must find a failure, and returns its result folder.
// With -artifacts, go test keeps that.
func failingResult(t *testing.T, args ...string) string {
	t.Helper()
	if os.Getenv("RECONVERGE_FULL") == "" {
		t.Skip("runs in make test-full")
	}
	program, dir := filepath.Join(t.TempDir(), "reconverge"), t.ArtifactDir()
	if output, err := exec.Command("go", "build", "-o", program, "..").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cmd := exec.Command(program, append(args, "--parallel", "1", "--out", dir)...)
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

func TestThePageOfFiftyNodes(t *testing.T) {
	dir := failingResult(t, "run", "ovs/restart-l2pop", "--impl", "l2pop,defect=stale-ofports", "--nodes", "50", "--workloads", "1")
	b := openPage(t, dir, 0)
	equal(t, b.answer("Step"), "1. restart OVS on node-1")
	contains(t, b.answer("Cause"), "br-tun table 0")
	contains(t, b.text(".reach .heading, .host.more"), "node by node", "45 more hosts")
	equal(t, b.eval(`[...document.querySelectorAll(".pairs > div")].filter((e) => e.innerText.includes("→ node-1 ")).length`), "49")
	contains(t, strings.Join(b.linkedFiles(dir), " "), "capture.pcapng", "state-after.txt", "logs/node-1/agent.log", "logs/node-50/agent.log")
	b.click("[data-answer=Time] button")
	b.inView(".lanes", ".matrix", ".log")
	contains(t, b.text(".log"), "the canary flow is gone")
	if size := len(read(t, dir, "report.html")); size > 3<<20 {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestThePageOfALimitedSweep(t *testing.T) {
	dir := failingResult(t, "sweep", "--impl", "hostsubnet,defect=lbr0-only-check", "--phase", "lease-change", "--limit", "1")
	b := openPage(t, dir, 1)
	var listed []string
	for line := range strings.Lines(read(t, dir, "sweep.md")) {
		if line = strings.Join(strings.Fields(strings.TrimLeft(line, " |")), " "); line != "" && '1' <= line[0] && line[0] <= '9' {
			listed = append(listed, line)
		}
	}
	equal(t, strings.Count(b.text(".sweep tr"), "\n")+1, len(listed))
	contains(t, b.text(".sweep tr"), listed...)
	contains(t, b.text(".sweep"), "1 not tried after: ", " UNSAFE after: ")
}
