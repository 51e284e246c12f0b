package suites_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/reconverge/reconverge/reports"
)

// screen is what a terminal has shown.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// await skips to the end of the next appearance of text.
func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the terminal shows %q", text), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		at := bytes.Index(s.text.Bytes(), []byte(text))
		if at >= 0 {
			s.text.Next(at + len(text))
		}
		return at >= 0
	})
}

func TestAShellHasJobControlAndTakesItsLabAlong(t *testing.T) {
	cmd := command("shell", "--impl", "l2pop", "--nodes", "2")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 123})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer func() { _ = cmd.Process.Kill() }()
	var s screen
	go func() {
		for chunk := make([]byte, 4096); ; {
			n, err := terminal.Read(chunk)
			s.mu.Lock()
			s.text.Write(chunk[:n])
			s.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	s.await(t, "on node-2")
	for _, turn := range [][2]string{
		{"", "node-1# "},
		{"stty size\n", "40 123"},
		{"on w3 sh -c 'echo I am $(uname -n); exec sleep 600'\n", "I am w3"},
		{"\x1a", "Stopped"},
		{"bg\n", "&"},
		{"for i in 1 2; do on w1 sh -c 'echo $((6*7))nd turn; exec sleep 600'; done\n", "42nd turn"},
		{"\x03", "node-1# "},
		{"on node-2\n", "node-2# "},
		{"sh -c 'echo $((6*7))th sleep; exec sleep 600'\n", "42th sleep"},
		{"\x03", "node-2# "},
		{"echo status $?\n", "status 130"},
		{"exit\n", "node-1# "},
	} {
		fmt.Fprint(terminal, turn[0])
		s.await(t, turn[1])
	}
	lab := descendants(fmt.Sprint(cmd.Process.Pid))
	fmt.Fprint(terminal, "exit 7\n")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 7 || len(lab) == 0 || slices.ContainsFunc(lab, alive) {
		t.Errorf("the exit code is %d, and the lab's processes were %v", cmd.ProcessState.ExitCode(), lab)
	}
}

func TestAShellWorksWithoutRoot(t *testing.T) {
	inPrivateMachine(t, `
		mount -t tmpfs tmpfs /dev/net
		mknod -m 666 /dev/net/tun c 10 200
		setpriv --reuid=65534 --regid=65534 --clear-groups reconverge shell --impl l2pop --nodes 2 on node-2 sh -ec '
			echo "$(uname -n) has $(ovs-ofctl dump-flows br-tun | grep -q actions= && echo flows)"
			echo "$(on w1 uname -n) has" $(on w1 ls /sys/class/net)'
	`).expect(t, 0, "node-2 has flows", "w1 has eth0 lo")
}

func TestMendingAPausedLabChangesNoVerdict(t *testing.T) {
	dir := t.TempDir()
	cmd := command("run", "ovs/restart-l2pop", "--impl", "l2pop,defect=stale-ofports", "--within", "2s", "--pause-on-failure", "--out", dir)
	cmd.Stdin = strings.NewReader(`
		reaches() { on w4 timeout 2 bash -c ": </dev/tcp/$(on w1 printenv RC_WORKLOAD_IP)/9" 2>&1 | grep -q refused && echo reaches || echo misses; }
		echo "before, w4 $(reaches) w1"
		ovs-ofctl add-flow br-tun 'table=0,priority=0,actions=goto_table:4'
		for try in 1 2 3; do echo "after, w4 $(reaches) w1"; done
		grep -q ' node-1 ovs-vswitchd: ' /reconverge/shell/log && echo "the log is" there
		on nowhere || echo "status $?"
	`)
	o, err := execute(cmd)
	if err != nil {
		t.Fatal(err)
	}
	o.expect(t, 1, "Paused", "before, w4 misses w1", "after, w4 reaches w1", "the log is there", "status 125", "1 failed")
	if stored, err := reports.Open(dir); err != nil || stored.Result.Runs[0].Verdict != reports.Fail {
		t.Errorf("the stored result is not the failure: %v", err)
	}
}
