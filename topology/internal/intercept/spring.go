package intercept

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// patience bounds each wait for the kernel or a server while a trap is sprung.
const patience = 10 * time.Second

// spring crashes the tree so that exactly the first h.cut bytes of the call take effect.
func (t *tree) spring(c *call, r request, h *hit) {
	t.crashed = true
	err := t.finishEarlierChanges(c.thread())
	switch {
	case err != nil || h.cut == 0:
	case r.write != nil:
		err = r.write.sendAll(r.write.data[:h.cut])
	default:
		// The kernel stops reading a netlink datagram at a message of length 0.
		// Sending the start from here instead would misread the descriptors and
		// process IDs in it.
		if err = c.blank(r.memory, h.cut); err == nil {
			err = c.finishAndStop()
		}
	}
	if err == nil {
		t.watcher.record(r.messages, h.cut, h.change.PID)
	}
	err = errors.Join(err, t.crash(c))
	if err == nil && r.write != nil {
		err = r.write.confirm(h.cut)
	}
	if err != nil {
		t.watcher.fail(fmt.Errorf("crash at %q: %w", h.change.Name, err))
		return
	}
	h.change.Program = t.pid
	h.sprung <- h.change
}

// crash kills the tree and waits for the caller's process to end.
func (t *tree) crash(c *call) error {
	pidfd, err := unix.PidfdOpen(c.process(), 0)
	// The group goes first, so that no parent sees its child die and reacts.
	t.kill()
	if err != nil {
		return ignore(err, unix.ESRCH)
	}
	defer closeFD(pidfd)
	_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
	if err := pollUntil(pidfd, unix.POLLIN, time.Now().Add(patience)); err != nil {
		return fmt.Errorf("wait for process %d to die: %w", c.pid, err)
	}
	return nil
}

func (c *call) killCaller() {
	if pid := c.process(); pid > 0 && c.held() {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

// finishAndStop runs the held call and nothing after it. The kernel tells nobody
// when a resumed call returns, but it acts on a thread's pending SIGSTOP exactly
// then, before the next instruction of the program.
func (c *call) finishAndStop() error {
	th := c.thread()
	if err := th.stop(); err != nil {
		return err
	}
	// The signal wakes the thread, which goes back to a deeper sleep. Older
	// kernels lose an answer that comes in between.
	if err := th.awaitState("D"); err != nil {
		return err
	}
	if err := c.resume(); err != nil {
		return err
	}
	return th.awaitState("Tt")
}

// noteUnderWay remembers a thread whose change may not have been carried out yet.
func (t *tree) noteUnderWay(th thread) {
	now := time.Now()
	maps.DeleteFunc(t.underWay, func(_ thread, since time.Time) bool { return now.Sub(since) > patience })
	t.underWay[th] = now
}

// finishEarlierChanges keeps SIGKILL from cutting short a change that is already
// listed, in a thread that has not had the CPU since.
func (t *tree) finishEarlierChanges(caller thread) error {
	for th, since := range t.underWay {
		if th == caller || time.Since(since) > patience {
			continue
		}
		err := th.stop()
		if err == nil {
			err = th.awaitState("TtDZX")
		}
		if err := ignore(err, unix.ESRCH, unix.ENOENT); err != nil {
			return err
		}
	}
	return nil
}

type thread struct{ pid, tid int }

func (c *call) thread() thread { return thread{c.process(), int(c.tid)} }

func (th thread) stop() error { return unix.Tgkill(th.pid, th.tid, unix.SIGSTOP) }

// awaitState polls until the thread's state in /proc is one of the given letters.
func (th thread) awaitState(states string) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/stat", th.pid, th.tid))
		if err != nil {
			return err
		}
		// The state follows the command's name, which may itself hold brackets.
		if at := bytes.LastIndexByte(stat, ')') + 2; at < len(stat) && strings.IndexByte(states, stat[at]) >= 0 {
			return nil
		}
	}
	return fmt.Errorf("thread %d did not stop within %v", th.tid, patience)
}

func pollUntil(fd int, events int16, deadline time.Time) error {
	for time.Now().Before(deadline) {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, max(1, int(time.Until(deadline).Milliseconds())))
		if n > 0 || ignore(err, unix.EINTR) != nil {
			return err
		}
	}
	return os.ErrDeadlineExceeded
}
