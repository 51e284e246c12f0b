package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/hostinit"
)

// HostKinds names a host's namespaces as /proc does. The network comes first.
var HostKinds = []string{"net", "uts", "ipc", "mnt", "pid"}

// NewHost creates a host's namespaces with disk as their root, and calls prepare inside them.
func NewHost(disk Disk, prepare func() error) (*Namespaces, error) {
	n := &Namespaces{}
	err := onSpareThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("create namespaces: %w", err)
		}
		if n.init, err = startInit(disk.dir + "/proc"); err != nil {
			return fmt.Errorf("start the host's first process: %w", err)
		}
		for _, kind := range HostKinds {
			handle, err := netns.GetFromPath(n.Proc() + "/ns/" + kind)
			if err != nil {
				return err
			}
			n.handles = append(n.handles, handle)
		}
		if err := disk.pivot(); err != nil {
			return err
		}
		return prepare()
	})
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// startInit returns once PID 1 of a new namespace has mounted proc.
func startInit(proc string) (*Process, error) {
	if err := os.MkdirAll(proc, 0o755); err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	const closed = ^uintptr(0)
	process, err := Spawn("/proc/self/exe", []string{hostinit.Name}, &syscall.ProcAttr{
		Dir: "/", Env: []string{hostinit.ProcVariable + "=" + proc, "GOMAXPROCS=1"},
		Files: []uintptr{closed, w.Fd(), closed}, Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID},
	})
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	problem, err := io.ReadAll(r)
	if len(problem) > 0 {
		err = fmt.Errorf("mount /proc: %s", problem)
	}
	return process, err
}

// Proc is the folder of a host's PID 1 in the sandbox's /proc.
func (n *Namespaces) Proc() string { return fmt.Sprint("/proc/", n.init.PID) }

// Outside is a path of a host as the sandbox reaches it. No link on the way may be absolute.
func (n *Namespaces) Outside(path string) string { return n.Proc() + "/root" + path }

// KillAll kills every process of a host. The channel is closed when the last is gone.
func (n *Namespaces) KillAll() <-chan struct{} {
	select {
	case <-n.init.Done:
	default:
		n.init.SignalGroup(unix.SIGKILL) // the kernel takes the others along
	}
	return n.init.Done
}
