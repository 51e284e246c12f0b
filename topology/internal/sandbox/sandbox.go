// Package sandbox confines a lab to one child process that is PID 1 of new namespaces. However that
// process ends, the kernel removes everything that the lab made.
package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Name is argv[0] of the sandbox's process.
const Name = "reconverge-sandbox"

// Staging is a tmpfs that only the sandbox sees. It covers the machine's /run, so nothing in a lab
// can reach the sockets of the machine's own daemons.
const Staging = "/run"

func init() {
	// /proc/self shows the namespaces of the main thread, so no goroutine that changes its
	// namespaces may ever run there.
	if filepath.Base(os.Args[0]) == Name {
		runtime.LockOSThread()
	}
}

// Sandbox is the caller's end of a sandbox. Reads and writes go to the process inside.
type Sandbox struct {
	io.ReadWriter
	socket  *os.File
	process *os.Process
	stderr  bytes.Buffer
	gone    chan struct{}
	// keeper is nil unless the sandbox has a cgroup.
	keeper *keeper
}

// Start runs this executable again, as a sandbox.
func Start() (*Sandbox, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "sandbox"), os.NewFile(uintptr(pair[1]), "caller")
	defer theirs.Close()

	s := &Sandbox{ReadWriter: ours, socket: ours, gone: make(chan struct{})}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{Name}, Env: inherited(),
		Stderr: &s.stderr, ExtraFiles: []*os.File{theirs}, SysProcAttr: isolation(),
	}
	started := make(chan error)
	go func() {
		// Pdeathsig fires when the parent thread ends, so this one has to outlive the sandbox.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // it always ends by a signal or a crash
			close(s.gone)
		}
	}()
	if err := <-started; err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("create the sandbox's namespaces: %w", err)
	}
	s.process = cmd.Process
	return s, nil
}

// inherited is the only part of the caller's environment that a sandbox gets. No host sees even that.
func inherited() []string {
	env := []string{} // nil would stand for all
	for _, name := range []string{"PATH", "GORACE", "GODEBUG", "GOTRACEBACK", "GOGC", "GOMEMLIMIT", "GOCOVERDIR"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func isolation() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		// In a session of its own, Ctrl-C reaches only the caller, which has reports to write.
		Setsid:    true,
		Pdeathsig: unix.SIGKILL,
	}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// PID is the sandbox's process as the caller sees it.
func (s *Sandbox) PID() int { return s.process.Pid }

// Close ends the sandbox and waits until all its processes are gone. It returns what the sandbox
// printed, which is nothing unless it crashed.
func (s *Sandbox) Close() string {
	_ = s.process.Kill() // it may have ended already
	<-s.gone
	s.keeper.dismiss()
	_ = s.socket.Close()
	return s.stderr.String()
}

// Init turns this process into a sandbox, and returns its connection to the caller.
func Init() (io.ReadWriter, error) {
	if os.Getpid() != 1 {
		return nil, fmt.Errorf("%s is started by reconverge, not by hand", Name)
	}
	unix.CloseOnExec(3)
	if err := unix.SetNonblock(3, true); err != nil {
		return nil, err
	}
	// A thread that forks keeps its P until the child has executed. Spare ones let the probes go on.
	runtime.GOMAXPROCS(runtime.NumCPU() + 3)
	go growDescriptors()
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("make the sandbox's mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return nil, fmt.Errorf("mount the sandbox's /proc: %w", err)
	}
	var err error
	if ownProc, err = os.Open("/proc"); err != nil {
		return nil, err
	}
	go reap()
	return os.NewFile(3, "caller"), nil
}

// growDescriptors has the kernel make room for a small lab's descriptors at one go. Each time that the table
// doubles, every thread that opens something waits for an RCU grace period, the prober's too.
func growDescriptors() {
	const usual = 1023
	if fd, err := unix.FcntlInt(3, unix.F_DUPFD_CLOEXEC, usual); err == nil {
		_ = unix.Close(fd)
	}
}
