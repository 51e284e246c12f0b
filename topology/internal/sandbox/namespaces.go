package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// ErrGone is returned for namespaces that have been closed.
var ErrGone = errors.New("its namespaces are gone")

// Namespaces is a network namespace and, for a host, a mount and a UTS namespace too.
type Namespaces struct {
	mu sync.RWMutex
	// handles begins with the network namespace.
	handles []netns.NsHandle
}

// NewNetwork creates a network namespace, and calls prepare inside it.
func NewNetwork(prepare func() error) (*Namespaces, error) {
	return create(unix.CLONE_NEWNET, []string{"net"}, prepare)
}

// NetworkOf takes hold of a process's network namespace, and calls prepare inside it.
func NetworkOf(pid int, prepare func() error) (*Namespaces, error) {
	handle, err := netns.GetFromPid(pid)
	if err != nil {
		return nil, fmt.Errorf("open the network namespace of pid %d: %w", pid, err)
	}
	n := &Namespaces{handles: []netns.NsHandle{handle}}
	if err := n.Enter(prepare); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// NewHost creates a host's namespaces, and calls prepare inside them.
func NewHost(prepare func() error) (*Namespaces, error) {
	return create(unix.CLONE_NEWNET|unix.CLONE_NEWUTS|unix.CLONE_NEWNS, []string{"net", "uts", "mnt"}, prepare)
}

func create(flags int, kinds []string, prepare func() error) (*Namespaces, error) {
	n := &Namespaces{}
	err := onSpareThread(func() error {
		if err := unix.Unshare(flags); err != nil {
			return fmt.Errorf("create namespaces: %w", err)
		}
		for _, kind := range kinds {
			handle, err := netns.GetFromPath("/proc/thread-self/ns/" + kind)
			if err != nil {
				return err
			}
			n.handles = append(n.handles, handle)
		}
		return prepare()
	})
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Enter calls do on a thread inside the namespaces. Goroutines that do starts are not inside them;
// sockets that it opens and programs that it spawns stay there.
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

// Members lists the processes that are in any of the namespaces.
func (n *Namespaces) Members() []int {
	n.mu.RLock()
	defer n.mu.RUnlock()
	ours := map[string]bool{}
	for _, handle := range n.handles {
		id, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(handle)))
		ours[id] = true
	}
	links, _ := filepath.Glob("/proc/[0-9]*/ns/[nu][et][ts]") // net and uts
	var pids []int
	for _, link := range links {
		if id, err := os.Readlink(link); err == nil && ours[id] {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(link))))
			pids = append(pids, pid)
		}
	}
	return pids
}

// Close lets go of the namespaces. The kernel removes them once nothing else uses them.
func (n *Namespaces) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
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
