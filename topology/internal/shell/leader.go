package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// bannerPlaces is how many places the banner lists.
const bannerPlaces = 30

// lead is the leader of the shell's session. It runs the first command, and serves "on" until that ends.
func lead(command []string) (int, error) {
	guide, err := readGuide(source)
	if err != nil {
		return 0, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: source + leaderSocket})
	if err != nil {
		return 0, err
	}
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			go startProxy(conn)
		}
	}()
	if len(command) == 0 {
		if err := guide.print(os.Stderr, bannerPlaces); err != nil {
			return 0, err
		}
	}
	asked := request{Place: guide.Home, Command: command, Dir: "/", Env: os.Environ()}
	return guide.run(asked, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}, &syscall.SysProcAttr{Setpgid: true, Foreground: isTerminal(os.Stdin)}, nil)
}

// startProxy hands a connection to a process in the group of the "on" that made it. The command inherits
// that group, which it could not name from its host, and so job control treats the two as one.
func startProxy(conn *net.UnixConn) {
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		return
	}
	defer file.Close()
	peer, err := unix.GetsockoptUcred(int(file.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return
	}
	attr := &syscall.SysProcAttr{Setpgid: true}
	if session, _ := unix.Getsid(int(peer.Pid)); session == os.Getpid() { // a group of another session cannot be joined
		attr.Pgid, _ = unix.Getpgid(int(peer.Pid))
	}
	// If it fails, "on" finds the connection closed.
	_ = (&exec.Cmd{Path: "/proc/self/exe", Args: []string{proxyName}, ExtraFiles: []*os.File{file}, SysProcAttr: attr}).Run()
}

// proxy runs what one "on" asks for on descriptor 3.
func proxy([]string) (int, error) {
	signal.Notify(make(chan os.Signal, 1), relayed...) // ignoring them would be inherited
	file := os.NewFile(3, onName)
	conn, err := net.FileConn(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	asked, files, signals, err := receive(conn.(*net.UnixConn))
	if err != nil {
		return 0, err
	}
	var end ending
	guide, err := readGuide(source)
	if err == nil {
		end.Status, err = guide.run(asked, files, nil, func(command *os.Process) { relay(signals, command) })
	}
	if err != nil {
		end.Problem = err.Error()
	}
	return 0, json.NewEncoder(conn).Encode(end)
}

// relay passes on the signals that "on" gets, and its death.
func relay(signals *json.Decoder, command *os.Process) {
	sameJob := unix.Getpgrp() != os.Getpid()
	for received := syscall.Signal(0); signals.Decode(&received) == nil; {
		// The terminal sends these to the whole job.
		if !sameJob || !slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGQUIT}, received) {
			_ = command.Signal(received)
		}
	}
	_ = command.Kill()
}

// run executes a request to its end. watch, if set, runs beside it.
func (g Guide) run(asked request, files [3]*os.File, attr *syscall.SysProcAttr, watch func(*os.Process)) (int, error) {
	place, err := g.find(asked.Place)
	if err != nil {
		return 0, err
	}
	// Namespaces belong to a thread, and a program starts in those of the thread that forks it.
	var cmd *exec.Cmd
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		started <- func() error {
			env, path := g.environment(place, asked.Env)
			if err := errors.Join(place.enter(), os.Setenv("PATH", path)); err != nil {
				return err
			}
			_ = os.Chdir(asked.Dir) // or else stay in the root, since each host has folders of its own
			command := asked.Command
			if len(command) == 0 {
				if command = []string{"bash", "--norc"}; unix.Access("/bin/bash", unix.X_OK) != nil {
					command = []string{"sh"}
				}
			}
			cmd = exec.Command(command[0], command[1:]...)
			cmd.Env, cmd.SysProcAttr, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, attr, files[0], files[1], files[2]
			return cmd.Start()
		}()
	}()
	if err := <-started; errors.Is(err, exec.ErrNotFound) {
		fmt.Fprintln(files[2], "on:", err)
		return statusNotFound, nil
	} else if err != nil {
		return 0, err
	}
	if watch != nil {
		go watch(cmd.Process)
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return exitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

// enter moves the calling thread into the place.
func (p Place) enter() error {
	if err := sandbox.Join(p.Namespaces); err != nil {
		return fmt.Errorf("enter %s: %w", p.Name, err)
	}
	if !p.Workload {
		return nil
	}
	// A workload has its node's files and processes, but its own name, and its own links under /sys.
	if err := unix.Unshare(unix.CLONE_NEWUTS | unix.CLONE_NEWNS); err != nil {
		return err
	}
	return errors.Join(unix.Sethostname([]byte(p.Name)), unix.Mount("sysfs", "/sys", "sysfs", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
}
