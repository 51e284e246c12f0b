package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// ErrGone is returned for namespaces that have been closed.
var ErrGone = errors.New("its namespaces are gone")

// Namespaces is a network namespace and, for a host, the others of HostKinds too.
type Namespaces struct {
	mu sync.RWMutex
	// handles begins with the network namespace.
	handles []netns.NsHandle
	// init is PID 1 of a host.
	init *Process
}

// NewNetwork creates a network namespace, and calls prepare inside it.
func NewNetwork(prepare func() error) (*Namespaces, error) {
	n := &Namespaces{}
	err := onSpareThread(func() error {
		handle, err := netns.New()
		if err != nil {
			return fmt.Errorf("create a network namespace: %w", err)
		}
		n.handles = []netns.NsHandle{handle}
		return prepare()
	})
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// OpenNetwork opens the network namespace at a path, and refuses any other file.
func OpenNetwork(path string) (netns.NsHandle, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return netns.None(), &os.PathError{Op: "open", Path: path, Err: err}
	}
	if kind, err := unix.IoctlRetInt(fd, unix.NS_GET_NSTYPE); err != nil || kind != unix.CLONE_NEWNET {
		_ = unix.Close(fd)
		return netns.None(), fmt.Errorf("%s is no network namespace", path)
	}
	return netns.NsHandle(fd), nil
}

// NetworkAt takes hold of the network namespace at a path, and calls prepare inside it.
func NetworkAt(path string, prepare func() error) (*Namespaces, error) {
	handle, err := OpenNetwork(path)
	if err != nil {
		return nil, err
	}
	n := &Namespaces{handles: []netns.NsHandle{handle}}
	if err := n.Enter(prepare); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Enter calls do on a thread inside the namespaces. Goroutines that do starts are not inside them;
// sockets that it opens and programs that it spawns stay there. In a host, /proc/self leads nowhere.
func (n *Namespaces) Enter(do func() error) error {
	return onSpareThread(func() error {
		if err := n.join(); err != nil {
			return err
		}
		return do()
	})
}

func (n *Namespaces) join() error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.handles == nil {
		return ErrGone
	}
	// A thread can change its mount namespace only once it has its own root and working directory.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	for _, handle := range n.handles {
		if err := unix.Setns(int(handle), 0); err != nil {
			return fmt.Errorf("enter a namespace: %w", err)
		}
	}
	return nil
}

// Join moves the calling thread, for good, into the namespaces that files in /proc stand for.
func Join(paths []string) error {
	n := &Namespaces{}
	defer n.Close()
	for _, path := range paths {
		handle, err := netns.GetFromPath(path)
		if err != nil {
			return err
		}
		n.handles = append(n.handles, handle)
	}
	return n.join()
}

// onSpareThread never unlocks its thread, so the runtime discards it with whatever do changed.
func onSpareThread(do func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		done <- do()
	}()
	return <-done
}

// Network is the handle of the network namespace. It is valid until Close.
func (n *Namespaces) Network() netns.NsHandle {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.handles == nil {
		return netns.None()
	}
	return n.handles[0]
}

// Close lets go of the namespaces, and ends a host's processes. The kernel removes what nothing else uses.
func (n *Namespaces) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.init != nil {
		n.KillAll()
	}
	for _, handle := range n.handles {
		_ = handle.Close()
	}
	n.handles = nil
}

// DisableIPv6 keeps router solicitations and the like out of the calling thread's network namespace.
func DisableIPv6() error {
	err := Sysctl("net/ipv6/conf/default/disable_ipv6", "1")
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a kernel without IPv6
	}
	return err
}

// Sysctl sets a parameter of the calling thread's network namespace.
func Sysctl(name, value string) error {
	return os.WriteFile("/proc/sys/"+name, []byte(value), 0)
}
