package suites_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAHostSeesNoneOfTheCallersEnvironment(t *testing.T) {
	t.Parallel()
	cmd := command("shell", "--impl", plain, "--nodes", "2", "--workloads", "1", "sh", "-c", `cat /proc/[0-9]*/environ | tr '\0' '\n'`)
	cmd.Env = append(os.Environ(), "MADE_UP_TOKEN=secret")
	o, err := execute(cmd)
	if err != nil {
		t.Fatal(err)
	}
	if o.expect(t, 0, "RC_HOST=node-"); strings.Contains(o.output, "MADE_UP_TOKEN") {
		t.Error("a host can read the caller's environment")
	}
}

// The test only looks at what belongs to the machine, so that a failure changes nothing there.
func TestAHostCanChangeOnlyItsOwnKernelSettings(t *testing.T) {
	chain(t, plain, plainLab,
		shows("target", `! find /proc/sys /proc/irq /proc/sysrq-trigger /sys/kernel /sys/module -type f -writable 2>/dev/null |
			grep -vE '^/proc/sys/(net/|fs/mqueue/|kernel/(hostname|domainname|sem|shm|msg))'`),
		shows("target", `echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1234 >/sys/class/net/idle0/mtu`),
		shows("node-2", `grep -x 0 /proc/sys/net/ipv4/ip_forward; grep -x 1500 /sys/class/net/idle0/mtu`),
		shows("target", `[ "$(ls /dev | xargs)" = "fd full net null ptmx pts random shm stderr stdin stdout tty urandom zero" ] && touch /dev/mine`),
		shows("node-2", `! test -e /dev/mine`), converges,
	)
}

func TestAFullDiskIsNoted(t *testing.T) {
	t.Parallel()
	notes := notesOf(t, plain,
		shows("target", `for dir in /var /run /tmp /dev/shm; do [ $(($(stat -f -c '%b * %S' $dir))) -le $((1 << 30)) ]; done`),
		shows("target", `! head -c 2G /dev/zero >/tmp/big`),
		landing{step: "fill-disk: {on: node-2}"}, shows("node-2", "true"), landing{step: "heal"},
	)
	if !mentions(notes, "node-1 ran out of room on /tmp") || mentions(notes, "node-2 ran out") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAFloodOfLogsTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	impl := onPlain(t, `
services:
  - name: agent
    run: |
      [ "$RC_INDEX" != 1 ] || yes "$(printf %8000s x)" | head -c 400M
      echo "last words"
      echo ready
      exec sleep 1h`)
	out := filepath.Join(t.TempDir(), "out")
	cmd := command("run", writeFile(t, "idle.yaml", "lab: "+plainLab+"\nsteps:\n  - "+converges.step+"\n"), "--impl", impl, "--out", out)
	o, err := execute(cmd)
	if err != nil {
		t.Fatal(err)
	}
	o.expect(t, 0, "agent on node-1 flooded its log")
	// The peak is that of the largest process, be it the command or its sandbox.
	if megabytes := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; megabytes > 200 && os.Getenv("GORACE") == "" {
		t.Errorf("the harness took %d MB", megabytes)
	}
	logs, _ := filepath.Glob(filepath.Join(out, "evidence/*/logs/node-1/agent.log"))
	if len(logs) != 1 {
		t.Fatalf("the agent's logs are %q", logs)
	}
	if log, _ := os.ReadFile(logs[0]); len(log) > 2<<20 || !strings.Contains(string(log), "last words") {
		t.Errorf("the log has %d bytes, or lacks its end", len(log))
	}
}
