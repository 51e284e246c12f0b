// Package intercept lists the changes that an unmodified program makes, and
// crashes it just before or just after one of them.
//
// The program is started through [Shim], whose seccomp filter makes the kernel
// hold every system call that could be a change until a [Watcher] answers. The
// watcher must see the program in its own PID namespace and /proc.
//
// It is unfit for changes made through TLS, io_uring, a shared mapping or a
// 32-bit program, which it does not see. A change is a request: one that the
// kernel or the server refuses is listed too. Do not watch a switch together
// with its client: the switch would be held while its answer is awaited.
package intercept

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Change is one thing that a watched program did to the state around it.
type Change struct {
	Kind string // netlink, ovsdb, openflow or file
	Name string // for people, and the same from run to run
	PID  int
	// Program is set in a change that sprang a trap: the first process of the tree that was killed.
	Program int
}

const (
	kindNetlink  = "netlink"
	kindOVSDB    = "ovsdb"
	kindOpenFlow = "openflow"
	kindFile     = "file"
)

// Watcher supervises every process tree that is handed to it.
type Watcher struct {
	closed context.Context
	close  context.CancelFunc
	trees  sync.WaitGroup

	// turn lets one held call through at a time. That gives the changes of all
	// trees one order, and holds every later call while a trap is sprung.
	turn sync.Mutex

	mu        sync.Mutex
	recording *recording // nil until Arm or Record
	err       error
}

// NewWatcher returns a watcher that records nothing until Arm or Record.
func NewWatcher() *Watcher {
	w := &Watcher{}
	w.closed, w.close = context.WithCancel(context.Background())
	return w
}

// Attach prepares to watch one process tree. The caller passes the file to the
// shim as descriptor 3 and then closes it. kill must SIGKILL the tree's
// processes; it is called from another goroutine.
func (w *Watcher) Attach(kill func()) (fd3 *os.File, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed.Err() != nil {
		return nil, fmt.Errorf("watch a program: %w", os.ErrClosed)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("watch a program: %w", err)
	}
	if err := unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err != nil {
		closeFD(pair[0])
		closeFD(pair[1])
		return nil, fmt.Errorf("watch a program: %w", err)
	}
	t := newTree(w, kill)
	w.trees.Go(func() {
		if err := t.supervise(pair[0]); err != nil {
			w.fail(fmt.Errorf("watch a program: %w", err))
		}
	})
	return os.NewFile(uintptr(pair[1]), ShimName), nil
}

// Arm sets a trap that springs once, on the tree that reaches the point first,
// and restarts the recording. The change is delivered when that tree has been
// killed. If the crash could not be made exact, nothing is delivered and Err
// says why.
func (w *Watcher) Arm(point string) (sprung <-chan Change, err error) {
	p, err := parsePoint(point)
	if err != nil {
		return nil, err
	}
	if err := Supported(); err != nil {
		return nil, err
	}
	t := &trap{point: p, sprung: make(chan Change, 1)}
	w.restart(t)
	return t.sprung, nil
}

// Record restarts the recording and the numbering, with no trap. It fails
// where the kernel would show it no change.
func (w *Watcher) Record() error {
	w.restart(nil)
	return Supported()
}

func (w *Watcher) restart(t *trap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recording = &recording{trap: t, repeats: map[string]int{}}
}

// Disarm removes the trap. The recording goes on.
func (w *Watcher) Disarm() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.recording != nil {
		w.recording.trap = nil
	}
}

// Changes returns the changes made since Arm or Record, in order. The one that
// a "before" trap prevented is not among them.
func (w *Watcher) Changes() []Change {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.recording == nil {
		return nil
	}
	return slices.Clone(w.recording.changes)
}

// Err returns the first failure of the watcher itself. After one, the list of
// changes may have gaps.
func (w *Watcher) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close ends the supervision. It kills the trees that still run, because
// without a supervisor the kernel would fail their every write.
func (w *Watcher) Close() {
	w.mu.Lock()
	w.close()
	w.mu.Unlock()
	w.trees.Wait()
}

func (w *Watcher) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
}

func (w *Watcher) isRecording() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.recording != nil
}

// foresee returns where the messages would spring the trap, and takes the trap
// away if they do.
func (w *Watcher) foresee(messages []message, pid int) *hit {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.recording == nil {
		return nil
	}
	return w.recording.foresee(messages, pid)
}

// record notes the messages that lie within the first n bytes of their call.
func (w *Watcher) record(messages []message, n, pid int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range messages {
		if w.recording != nil && m.end <= n {
			w.recording.add(m, pid)
		}
	}
}
