package sandbox

import (
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Process is a child of the sandbox, and the leader of a process group. PID 1 has to wait for every
// orphan, which would race with os/exec, so all children are started by Spawn.
type Process struct {
	PID int
	// Done is closed when it has ended. Status is valid from then on.
	Done   chan struct{}
	Status unix.WaitStatus
}

var children = struct {
	sync.Mutex
	running map[int]*Process
	// A child can end before its Spawn has returned, so while any Spawn is under way the statuses
	// of unknown processes are kept.
	spawning int
	early    map[int]unix.WaitStatus
}{running: map[int]*Process{}, early: map[int]unix.WaitStatus{}}

// Spawn starts a program in the namespaces of the calling thread.
func Spawn(path string, argv []string, attr *syscall.ProcAttr) (*Process, error) {
	children.Lock()
	children.spawning++
	children.Unlock()

	attr.Sys.Setpgid = !attr.Sys.Setsid
	pid, err := syscall.ForkExec(path, argv, attr)

	children.Lock()
	defer children.Unlock()
	status, ended := children.early[pid]
	if children.spawning--; children.spawning == 0 {
		clear(children.early)
	}
	if err != nil {
		return nil, &os.PathError{Op: "execute", Path: path, Err: err}
	}
	p := &Process{PID: pid, Done: make(chan struct{}), Status: status}
	if ended {
		close(p.Done)
	} else {
		children.running[pid] = p
	}
	return p, nil
}

// SignalGroup signals the process and those of its descendants that stayed in its group.
func (p *Process) SignalGroup(sig unix.Signal) {
	_ = unix.Kill(-p.PID, sig) // the group may be empty by now
}

// Handle stands for a process of a host, whose id means nothing in the sandbox.
type Handle struct{ dir *os.File }

// OpenProcess takes hold of a process by its folder in a host's /proc.
func OpenProcess(dir string) (Handle, error) {
	file, err := os.Open(dir)
	return Handle{file}, err
}

// Signal signals the process, unless it has ended.
func (h Handle) Signal(signal unix.Signal) { _ = unix.PidfdSendSignal(int(h.dir.Fd()), signal, nil, 0) }

// Close lets go of the process.
func (h Handle) Close() { _ = h.dir.Close() }

func reap() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			<-ended
			continue
		}
		children.Lock()
		if p, ok := children.running[pid]; ok {
			delete(children.running, pid)
			p.Status = status
			close(p.Done)
		} else if children.spawning > 0 {
			children.early[pid] = status
		}
		children.Unlock()
	}
}
