package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A cgroup is the one thing of a lab that the kernel does not remove with the sandbox. So a keeper outside
// makes it, waits for the caller to finish or die, and removes it.
const (
	// KeeperName is argv[0] of that process.
	KeeperName = "reconverge-cgroup"

	cgroupMount = "/sys/fs/cgroup"
	// The sandbox is in reconverge-ID/lab. The level between hands no controller down, whatever the
	// caller's cgroup has, so the lab's can hold processes and children alike.
	cgroupPrefix, cgroupLeaf = "reconverge-", "lab"
	// cgroupPatience is how long the keeper gives the sandbox's processes to end.
	cgroupPatience = time.Minute
)

// keeper is the caller's end of that process.
type keeper struct {
	cmd *exec.Cmd
	// leash is its standard input, which the kernel closes if the caller does not.
	leash io.Closer
}

// GiveCgroup moves a sandbox that has no hosts yet into a new cgroup below the caller's, which goes when the sandbox does.
func (s *Sandbox) GiveCgroup() error {
	if os.Geteuid() != 0 {
		return errors.New("the manifest has cgroups: true, which needs root; run reconverge with sudo")
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{KeeperName, strconv.Itoa(s.PID())}, Env: inherited(),
		// In a cgroup namespace of its own it can reach nothing above the caller's cgroup.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP},
	}
	leash, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	answer, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("give the lab a cgroup: %w", err)
	}
	s.keeper = &keeper{cmd, leash}
	problem, err := io.ReadAll(answer)
	if len(problem) > 0 {
		return fmt.Errorf("give the lab a cgroup: %s", problem)
	}
	return err
}

// dismiss returns when the cgroup has gone.
func (k *keeper) dismiss() {
	if k != nil {
		_ = k.leash.Close()
		_ = k.cmd.Wait() // what it could not remove, the next keeper does
	}
}

// Keep is the keeper. It closes its standard output once the sandbox has its cgroup, or prints why not.
func Keep() {
	signal.Ignore(unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGPIPE)
	own, err := makeCgroup(os.Args[1])
	if err != nil {
		fmt.Fprint(os.Stdout, err)
	}
	_ = os.Stdout.Close()
	_, _ = io.Copy(io.Discard, os.Stdin)
	if own != nil {
		for deadline := time.Now().Add(cgroupPatience); removeCgroup(own.Name()) != nil && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		_ = own.Close()
	}
	os.Exit(0)
}

// makeCgroup moves a process into a new cgroup. It returns that cgroup's upper level, locked, if it got so far.
func makeCgroup(pid string) (*os.File, error) {
	if err := mountCgroups(0); err != nil {
		return nil, err
	}
	// No other keeper may take the new cgroup for an orphan before it is locked.
	parent, err := lock(cgroupMount, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	removeOrphans()
	dir := filepath.Join(cgroupMount, cgroupPrefix+rand.Text())
	if err := os.MkdirAll(filepath.Join(dir, cgroupLeaf), 0o755); err != nil {
		return nil, errors.Join(err, removeCgroup(dir))
	}
	own, err := lock(dir, unix.LOCK_EX)
	if err != nil {
		return nil, errors.Join(err, removeCgroup(dir))
	}
	return own, os.WriteFile(filepath.Join(dir, cgroupLeaf, "cgroup.procs"), []byte(pid), 0)
}

// removeOrphans removes the cgroups of runs that were killed together with their keepers.
func removeOrphans() {
	leaves, _ := filepath.Glob(filepath.Join(cgroupMount, cgroupPrefix+strings.Repeat("[A-Z2-7]", len(rand.Text())), cgroupLeaf))
	for _, leaf := range leaves {
		if orphan, err := lock(filepath.Dir(leaf), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			_ = removeCgroup(orphan.Name()) // the kernel refuses while it has processes
			_ = orphan.Close()
		}
	}
}

func lock(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// removeCgroup removes a cgroup and those below it.
func removeCgroup(dir string) error {
	var all []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // one that it misses keeps its parent busy
		if err == nil && entry.IsDir() {
			all = append(all, path)
		}
		return nil
	})
	for _, path := range slices.Backward(all) {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// ShowCgroups mounts the sandbox's own cgroup in the host that the calling thread has entered. It can be
// writable only after GiveCgroup, since it is the caller's otherwise.
func ShowCgroups(writable bool) error {
	flags := uintptr(unix.MS_RDONLY)
	if writable {
		if err := requireOwnCgroup(); err != nil {
			return err
		}
		flags = 0
	}
	// From the machine's cgroup namespace, a mount would show all of them and reset their options.
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("create a cgroup namespace: %w", err)
	}
	return mountCgroups(flags)
}

func requireOwnCgroup() error {
	memberships, err := os.ReadFile("/proc/1/cgroup") // a host's PID 1 is wherever the sandbox is
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(memberships)) {
		path, unified := strings.CutPrefix(strings.TrimSpace(line), "0::")
		if unified && filepath.Base(path) == cgroupLeaf && strings.HasPrefix(filepath.Base(filepath.Dir(path)), cgroupPrefix) {
			return nil
		}
	}
	return errors.New("the lab has no cgroup of its own")
}

func mountCgroups(flags uintptr) error {
	// The kernel refuses to mount a file system on its own root, which the machine may have there.
	if err := mountTmpfs(cgroupMount, "size=4k"); err != nil {
		return err
	}
	return mount("cgroup2", cgroupMount, flags|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}
