package topology

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/intercept"
	"github.com/reconverge/reconverge/topology/internal/ovs"
	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

const (
	searchPath = BinDir + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// maxOutput bounds what Run keeps of a program's standard output.
	maxOutput = 16 << 20
	// floodSize is the size from which a log is a flood, of which no report keeps all.
	floodSize = 4 << 20
	tailLines = 15
)

// defaultEnv is what every program of a host has, unless it is given another value.
var defaultEnv = append([]string{"PATH=" + searchPath, "HOME=/tmp", "LANG=C.UTF-8"}, ovs.Env...)

// Watcher sees each change that a program makes, and can kill it at one.
type Watcher = intercept.Watcher

// NewWatcher returns a watcher for Command.Watcher or Service.Watch.
func NewWatcher() *Watcher { return intercept.NewWatcher() }

// CheckPoint tells whether a Watcher could be armed with point.
func CheckPoint(point string) error { return intercept.CheckPoint(point) }

// Command is a program to execute on a host. It inherits nothing from the caller's environment.
type Command struct {
	// Name is the log that its output goes to. Without one, the output is not logged.
	Name  string
	Argv  []string
	Env   []string
	Dir   string
	User  string
	Stdin []byte
	// Watcher, if set, sees what the program and its children change.
	Watcher *Watcher
}

// ProgramError means that a program ran, and failed or did not finish. Any other error is the lab's own.
type ProgramError struct {
	Host, Program string
	// Problem completes a sentence about the program.
	Problem  string
	TimedOut bool
	// Log is the end of its output.
	Log []string
	// Lab is set if the program is the lab's, or could not be found: no failure of an implementation.
	Lab bool
}

func (e *ProgramError) Error() string {
	return fmt.Sprintf("%s on %s %s", e.Program, e.Host, e.Problem)
}

// Watch shows the named commands that Run executes from now on to a watcher, or to none if it is nil.
func (h *Host) Watch(watcher *Watcher) { h.watcher.Store(watcher) }

// Run executes a command to its end, and returns its standard output. If ctx ends first, it is killed.
// It may be called from inside Enter.
func (h *Host) Run(ctx context.Context, command Command) (output []byte, err error) {
	// A thread that is inside a host cannot find the program to kill it. No new goroutine gets such a thread.
	var outside sync.WaitGroup
	outside.Go(func() { output, err = h.run(ctx, command) })
	outside.Wait()
	return output, err
}

func (h *Host) run(ctx context.Context, command Command) ([]byte, error) {
	if command.Name != "" && command.Watcher == nil {
		command.Watcher = h.watcher.Load()
	}
	var stdout bytes.Buffer
	p, err := h.spawn(command, &stdout, nil)
	if err != nil {
		return nil, err
	}
	defer p.Release()
	defer h.Disk.checkRoom()
	failure := &ProgramError{Host: h.ID, Program: cmp.Or(command.Name, command.Argv[0])}
	select {
	case <-p.Done:
		failure.Problem, failure.Lab = describeExit(p.Status), notFound(p.Status)
	case <-ctx.Done():
		h.destroy(p, failure.Program)
		<-p.Done
		if errors.Is(context.Cause(ctx), context.Canceled) {
			return nil, context.Canceled
		}
		failure.Problem, failure.TimedOut = "did not finish in time", true
	}
	p.drain()
	output, cut := p.output()
	if cut {
		h.lab.note("%s on %s printed more than %d MiB, and the lab read no further", failure.Program, h.ID, maxOutput>>20)
	}
	if p.Status == 0 {
		return output, nil
	}
	failure.Log = p.tail()
	return output, failure
}

// destroy kills a program and all that it has started, and waits until they are gone.
func (h *Host) destroy(p *program, name string) {
	if !within(stopTimeout, p.Kill) {
		h.lab.note("a process of %s on %s has outlived SIGKILL by %s", name, h.ID, stopTimeout)
	}
}

// within reports whether done comes true in time. It asks more often than poll, since a restart that
// waits for it may be timed.
func within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// logger returns the function that takes the lines of one of the host's logs.
func (h *Host) logger(name string) func([]byte) {
	if name == "" {
		return func([]byte) {}
	}
	counter, _ := h.printed.LoadOrStore(name, new(atomic.Int64))
	printed := counter.(*atomic.Int64)
	return func(line []byte) {
		size := int64(len(line) + 1)
		if total := printed.Add(size); total > floodSize && total-size <= floodSize {
			h.lab.note("%s on %s flooded its log with more than %d MiB, so lines of it were dropped", name, h.ID, floodSize>>20)
		}
		h.lab.config.OnLog(h.ID, name, line)
	}
}

func describeExit(status unix.WaitStatus) string {
	if status.Signaled() {
		return "was killed by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprint("exited with status ", status.ExitStatus())
}

// notFound reports the statuses by which a shell says that it could not execute a command.
func notFound(status unix.WaitStatus) bool {
	return status.ExitStatus() == 126 || status.ExitStatus() == 127
}

// spawn starts a command. If stdout is not nil, it collects the standard output. onLine may be nil.
func (h *Host) spawn(command Command, stdout *bytes.Buffer, onLine func([]byte)) (*program, error) {
	p, log := &program{stdout: stdout}, h.logger(command.Name)
	line := func(text []byte) {
		p.mu.Lock()
		p.last = append(p.last[max(0, len(p.last)-tailLines+1):], string(text))
		p.dying.read(p.last[len(p.last)-1])
		p.mu.Unlock()
		log(text)
		if onLine != nil {
			onLine(text)
		}
	}
	stdin, err := input(command.Stdin)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	errorOutput, err := p.pipe(line, false)
	if err != nil {
		return nil, err
	}
	defer errorOutput.Close()
	output := errorOutput
	if stdout != nil {
		if output, err = p.pipe(line, true); err != nil {
			return nil, err
		}
		defer output.Close()
	}
	spawned := make(chan struct{})
	defer close(spawned)
	kill := func() {
		if <-spawned; p.Family != nil {
			p.Kill()
		}
	}
	p.Family, err = h.namespaces.Load().SpawnFamily(func() (*sandbox.Process, error) {
		return execute(command, []uintptr{stdin.Fd(), output.Fd(), errorOutput.Fd()}, kill)
	})
	if err != nil {
		return nil, fmt.Errorf("start %s on %s: %w", cmp.Or(command.Name, command.Argv[0]), h.ID, err)
	}
	return p, nil
}

// execute runs on a thread inside the host. kill is for the command's watcher.
func execute(command Command, files []uintptr, kill func()) (*sandbox.Process, error) {
	dir := cmp.Or(command.Dir, "/")
	path, err := lookPath(command.Argv[0], dir)
	if err != nil {
		return nil, err
	}
	env := slices.Concat(command.Env, defaultEnv)
	if options, set := os.LookupEnv("GORACE"); set { // or else a reference program built with -race sleeps for 1 s at each exit
		env = append(env, "GORACE="+options)
	}
	attr := &syscall.ProcAttr{Dir: dir, Env: firstOfEach(env), Files: files, Sys: &syscall.SysProcAttr{}}
	if command.User != "" {
		account, err := user.Lookup(command.User)
		if err != nil {
			return nil, err
		}
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		attr.Sys.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	if command.Watcher == nil {
		return sandbox.Spawn(path, command.Argv, attr)
	}
	socket, err := command.Watcher.Attach(kill)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	attr.Files = append(attr.Files, socket.Fd())
	// A program of another user may not follow the links in BinDir.
	return sandbox.Spawn("/proc/self/exe", append([]string{intercept.ShimName, path}, command.Argv...), attr)
}

func firstOfEach(env []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		defer func() { seen[name] = true }()
		return seen[name]
	})
}

// lookPath searches the hosts' PATH, where exec.LookPath would search this process's.
func lookPath(name, dir string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	if strings.Contains(name, "/") {
		return filepath.Join(dir, name), nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if path := filepath.Join(folder, name); unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: it is not in %s", name, strings.TrimPrefix(searchPath, BinDir+":"))
}

func input(content []byte) (*os.File, error) {
	if content == nil {
		return os.Open(os.DevNull)
	}
	r, w, err := os.Pipe()
	if err == nil {
		go func() {
			_, _ = w.Write(content) // a program need not read it
			_ = w.Close()
		}()
	}
	return r, err
}
