package intercept

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tree is a program started through the shim, with all its descendants.
type tree struct {
	watcher  *Watcher
	kill     func()
	crashed  bool
	program  introduction
	pid      int                  // of the first process
	streams  map[string]*stream   // by the socket's name in /proc
	aliases  map[string]string    // stable names for temporary files
	underWay map[thread]time.Time // threads last seen resuming a change
}

func newTree(w *Watcher, kill func()) *tree {
	return &tree{watcher: w, kill: kill, streams: map[string]*stream{}, aliases: map[string]string{}, underWay: map[thread]time.Time{}}
}

// supervise answers the tree's calls until its last process or the watcher ends.
func (t *tree) supervise(shim int) error {
	defer closeFD(shim)
	closing, notify, err := os.Pipe()
	if err != nil {
		return err
	}
	stop := context.AfterFunc(t.watcher.closed, func() { _ = notify.Close() })
	defer func() {
		stop()
		_, _ = notify.Close(), closing.Close()
	}()
	closed := int(closing.Fd())

	if readable, err := await(shim, closed); !readable {
		return ignore(err, os.ErrClosed)
	}
	listener, err := t.receiveListener(shim)
	if listener < 0 {
		return err
	}
	defer closeFD(listener)
	// Spares each held call a move between CPUs. Linux has it since 6.6.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)

	for {
		readable, err := await(listener, closed)
		if readable {
			err = t.serve(listener)
		}
		if err != nil {
			t.kill()
			return ignore(err, os.ErrClosed)
		}
		if !readable {
			return nil
		}
	}
}

// await waits until fd is readable or has hung up, or the watcher is closed.
func await(fd, closed int) (readable bool, err error) {
	for {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(closed), Events: unix.POLLIN}}
		_, err := unix.Poll(fds, -1)
		switch {
		case ignore(err, unix.EINTR) != nil:
			return false, err
		case fds[0].Revents&(unix.POLLIN|unix.POLLHUP) == unix.POLLHUP:
			return false, nil
		case fds[1].Revents != 0:
			return false, os.ErrClosed
		case fds[0].Revents&unix.POLLIN != 0:
			return true, nil
		}
	}
}

// receiveListener returns -1 and no error if the shim never sent one.
func (t *tree) receiveListener(shim int) (int, error) {
	body := make([]byte, unsafe.Sizeof(t.program))
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4))
	n, controlLen, _, _, err := unix.Recvmsg(shim, body, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil || n == 0 {
		return -1, err
	}
	if _, err := binary.Decode(body[:n], binary.NativeEndian, &t.program); err != nil {
		return -1, fmt.Errorf("read the shim's message: %w", err)
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	if err != nil || len(messages) != 2 {
		return -1, errors.New("the shim's listener did not arrive: too many open files?")
	}
	// The shim may be in another PID namespace. The kernel gives its ID as ours has it.
	sender, err := unix.ParseUnixCredentials(&messages[0])
	if err != nil {
		return -1, err
	}
	t.pid = int(sender.Pid)
	return int(binary.NativeEndian.Uint32(messages[1].Data)), nil
}

// serve deals with one held call.
func (t *tree) serve(listener int) error {
	c, err := receiveCall(listener)
	if err != nil {
		// A call that a signal interrupts before this comes again.
		return ignore(err, unix.ENOENT)
	}
	t.watcher.turn.Lock()
	defer t.watcher.turn.Unlock()
	if t.crashed {
		// A process that left the group must not carry on the crashed program's work.
		c.killCaller()
		return nil
	}

	r, err := t.inspect(c)
	defer r.release()
	// These mean a call that is about to fail by itself.
	err = ignore(err, unix.EFAULT, unix.EBADF, unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.ENAMETOOLONG)
	if err != nil && c.held() {
		t.watcher.fail(fmt.Errorf("read system call %d of process %d: %w", c.number, c.process(), err))
	}
	if len(r.messages) > 0 {
		pid := c.process()
		if !c.held() {
			return nil
		}
		if h := t.watcher.foresee(r.messages, pid); h != nil {
			t.spring(c, r, h)
			return nil
		}
	}
	return ignore(t.pass(c, r), unix.ENOENT)
}

// request is what a held call asks for.
type request struct {
	messages []message
	memory   spans     // where netlink messages lie in the caller
	write    *outgoing // set for a write to OVSDB or OpenFlow
}

func (r request) release() {
	if r.write != nil {
		closeFD(r.write.socket)
	}
}

func (t *tree) inspect(c *call) (request, error) {
	recording := t.watcher.isRecording()
	if p, ok := pathCalls[c.number]; ok {
		if !recording {
			return request{}, nil
		}
		name, err := t.pathChange(c, p)
		return request{messages: wholeCall(kindFile, name)}, err
	}
	if c.number == unix.SYS_IOCTL {
		name, err := ioctlChange(c)
		return request{messages: wholeCall(kindNetlink, name)}, err
	}

	fd := c.intArg(0)
	if c.number == unix.SYS_COPY_FILE_RANGE {
		fd = c.intArg(2)
	}
	target, err := os.Readlink(c.procFD(fd))
	switch {
	case err != nil:
		return request{}, err
	case strings.HasPrefix(target, "socket:"):
		// Streams are followed even while nothing is recorded, or the start of
		// their next message would be unknown.
		return t.inspectSocket(c, fd, target)
	case strings.HasPrefix(target, "/") && recording:
		name, err := t.contentChange(c, fd, target)
		return request{messages: wholeCall(kindFile, name)}, err
	}
	return request{}, nil
}

// pass lets a call through that springs no trap. Its changes are recorded first,
// so that whoever sees their effect finds them listed.
func (t *tree) pass(c *call, r request) error {
	if r.write != nil && r.write.mayFallShort(c) {
		n, err := r.write.send(r.write.data)
		r.write.advance(n)
		t.watcher.record(r.messages, n, c.process())
		var errno unix.Errno
		errors.As(err, &errno)
		return c.answer(response{value: int64(n), errno: -int32(errno)})
	}
	if r.write != nil {
		r.write.advance(len(r.write.data))
	}
	if len(r.messages) > 0 {
		t.watcher.record(r.messages, maxPayload, c.process())
		t.noteUnderWay(c.thread())
	}
	return c.resume()
}

func ignore(err error, harmless ...error) error {
	if slices.ContainsFunc(harmless, func(h error) bool { return errors.Is(err, h) }) {
		return nil
	}
	return err
}
