package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Family is a process of a host and all that it has started, whichever group, session, user or
// parent those have by now.
//
// An init system would use a cgroup, which takes root and could be left behind. A cgroup namespace
// serves as the mark instead: every child inherits it, and it limits nothing.
type Family struct {
	*Process
	// proc is the host's /proc, which spares a look at the processes of every other host.
	proc string
	// mark is held open, so that no other namespace gets its name.
	mark *os.File
	name string

	mu sync.Mutex
	// stopping holds the members that have been sent SIGSTOP, by their ids in the host.
	stopping map[int]bool
}

// ownProc is the sandbox's /proc. A thread that has entered a host is not in the one that it sees there.
var ownProc *os.File

// SpawnFamily calls spawn on a thread inside a host. The caller must Release the family.
func (n *Namespaces) SpawnFamily(spawn func() (*Process, error)) (*Family, error) {
	f := &Family{proc: n.Outside("/proc"), stopping: map[int]bool{}}
	err := n.Enter(func() error {
		if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
			return fmt.Errorf("create a cgroup namespace: %w", err)
		}
		fd, err := unix.Openat(int(ownProc.Fd()), "thread-self/ns/cgroup", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		f.mark = os.NewFile(uintptr(fd), "cgroup namespace")
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return err
		}
		f.name = fmt.Sprintf("cgroup:[%d]", stat.Ino)
		f.Process, err = spawn()
		return err
	})
	if err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

// Release leaves what still runs to itself.
func (f *Family) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.mark.Close()
	f.name = ""
}

// Terminate asks every member, once, to end.
func (f *Family) Terminate() {
	leader := f.leader()
	members := f.members()
	// A signal to a group cannot miss a child that is just being forked.
	if leader != 0 {
		f.SignalGroup(unix.SIGTERM)
	}
	for _, member := range members {
		if leader == 0 || member.PGRP != leader {
			f.signal(member.PID, unix.SIGTERM)
		}
	}
}

// Kill kills the members, and reports whether there was none. It is to be repeated until then.
func (f *Family) Kill() (gone bool) {
	members := f.members()
	if f.leader() != 0 {
		f.SignalGroup(unix.SIGKILL)
	}
	for _, member := range members {
		f.signal(member.PID, unix.SIGKILL)
	}
	return len(members) == 0
}

// Gone reports whether every member has ended.
func (f *Family) Gone() bool { return len(f.members()) == 0 }

// Freeze stops members, and reports whether all are stopped. It is to be repeated until then.
//
// Parents stop first and go on last. One that saw its child stopped could stop itself for good, as su does.
func (f *Family) Freeze() (frozen bool) {
	members := f.members()
	f.mu.Lock()
	defer f.mu.Unlock()
	running := map[int]bool{}
	for _, member := range members {
		// D is a parent that waits for its child to execute: it stops as soon as it can.
		if f.stopping[member.PID] && strings.ContainsAny(member.State, "TtDZ") {
			continue
		}
		if running[member.PID] = true; !running[member.PPID] {
			f.signal(member.PID, unix.SIGSTOP)
			f.stopping[member.PID] = true
		}
	}
	return len(running) == 0
}

// Thaw lets every member go on.
func (f *Family) Thaw() {
	for _, member := range slices.Backward(f.members()) {
		f.signal(member.PID, unix.SIGCONT)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.stopping)
}

// leader is the first process as the host numbers it, or 0 once it has ended.
func (f *Family) leader() int {
	select {
	case <-f.Done:
		return 0
	default:
	}
	process, err := procfs.NewProc(f.PID)
	if err != nil {
		return 0
	}
	status, err := process.NewStatus()
	if err != nil || len(status.NSpids) < 2 {
		return 0
	}
	return int(status.NSpids[1])
}

// members lists the processes that have not ended, each before its children. A child that has made a
// cgroup namespace of its own, as a container does, counts for as long as its parent does.
func (f *Family) members() (members []procfs.ProcStat) {
	// A mark that was released meanwhile could give its name to another family.
	f.mu.Lock()
	defer f.mu.Unlock()
	host, err := procfs.NewFS(f.proc)
	if f.name == "" || err != nil {
		return nil // released, or the host is off
	}
	processes, _ := host.AllProcs()
	leader, children := f.leader(), map[int][]procfs.ProcStat{}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PID != 1 && (stat.State != "Z" || stat.NumThreads > 1) {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	var visit func(parent int, inherited bool)
	visit = func(parent int, inherited bool) {
		mine := children[parent]
		delete(children, parent)
		for _, child := range mine {
			mark, exiting := f.markOf(child.PID)
			member := inherited || child.PID == leader || mark == f.name
			// Whose it was can no longer be told, and it may still hold sockets and locks. No signal affects it.
			if member || exiting {
				members = append(members, child)
			}
			visit(child.PID, member)
		}
	}
	visit(0, false)
	visit(1, false)
	for parent := range children { // it has just ended
		visit(parent, false)
	}
	return members
}

// markOf names a process's cgroup namespace, unless it has given that up on its way out.
func (f *Family) markOf(pid int) (mark string, exiting bool) {
	dir := filepath.Join(f.proc, strconv.Itoa(pid))
	mark, err := os.Readlink(dir + "/ns/cgroup")
	if !errors.Is(err, fs.ErrNotExist) {
		return mark, false
	}
	threads, _ := filepath.Glob(dir + "/task/*/ns/cgroup") // the first thread may have ended alone
	for _, thread := range threads {
		if mark, err := os.Readlink(thread); err == nil {
			return mark, false
		}
	}
	return "", true
}

func (f *Family) signal(pid int, signal unix.Signal) {
	if process, err := OpenProcess(filepath.Join(f.proc, strconv.Itoa(pid))); err == nil {
		process.Signal(signal)
		process.Close()
	}
}
