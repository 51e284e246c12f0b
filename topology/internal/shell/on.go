package shell

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

// The names, in argv[0], of this package's programs.
const (
	onName     = "on"
	leaderName = "reconverge-shell"
	proxyName  = "reconverge-shell-job"
)

// The exit statuses of "on" itself are those of env and chroot.
const (
	statusFailed   = 125
	statusNotFound = 127
)

// Dispatch returns at once, unless this process is one of the shell's programs.
func Dispatch() {
	programs := map[string]func(args []string) (int, error){onName: on, leaderName: lead, proxyName: proxy}
	program := programs[filepath.Base(os.Args[0])]
	if program == nil {
		return
	}
	status, err := program(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "on:", err)
		status = statusFailed
	}
	os.Exit(status)
}

// relayed are the signals that are meant for the command, and not for those who wait for it.
var relayed = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}

// on is the program "on [PLACE [COMMAND...]]".
func on(args []string) (int, error) {
	if len(args) == 0 || args[0] == "-h" || args[0] == "--help" {
		guide, err := readGuide(dir)
		if err != nil {
			return 0, err
		}
		return 0, guide.print(os.Stdout, len(guide.Places))
	}
	signals := make(chan os.Signal, len(relayed))
	signal.Notify(signals, relayed...)
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: dir + leaderSocket})
	if err != nil {
		return 0, err
	}
	workdir, _ := os.Getwd()
	asked := request{Place: args[0], Command: args[1:], Dir: workdir, Env: os.Environ()}
	if err := send(conn, asked, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = json.NewEncoder(conn).Encode(received) // the command may just have ended
		}
	}()
	status, err := awaitEnding(conn)
	if status == 128+int(syscall.SIGINT) {
		// A shell leaves its loop only if the command has died of Ctrl-C.
		signal.Reset(syscall.SIGINT)
		runtime.LockOSThread() // another thread could get the signal after this one has exited
		_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGINT)
	}
	return status, err
}
