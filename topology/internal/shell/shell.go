// Package shell lets a person into a lab.
//
// The sandbox offers a shell on a socket. Its caller connects, and hands over the standard files that
// the shell is to use. Inside, the program "on" moves between the lab's hosts and workloads.
//
// No process can move from one host's PID namespace to another's. So the shell's session is led by a
// process that stays in the sandbox, and "on" has that one start the command, in the job of "on".
package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

const (
	// dir holds the shell's programs and files as the hosts see it, and source as the sandbox does.
	dir    = sandbox.Shared + "/shell"
	source = sandbox.SharedSource + "/shell"
	socket = sandbox.Staging + "/shell.sock"
	// Log is where the hosts find what the caller has written to OpenLog.
	Log = dir + "/log"

	guideFile = "/guide.json"
	// leaderSocket is where "on" reaches the session's leader.
	leaderSocket = "/leader.sock"
)

// ofctl stands in for ovs-ofctl, which by itself offers only OpenFlow 1.0, and so cannot talk to a
// bridge that has turned that off. A later -O still wins.
const ofctl = `#!/bin/sh
PATH=%s exec ovs-ofctl -O OpenFlow10,OpenFlow11,OpenFlow12,OpenFlow13,OpenFlow14,OpenFlow15 "$@"
`

// Offer waits in the background for the caller, and then runs command, or a shell, in the guide's home.
func Offer(guide Guide, command []string) error {
	encoded, err := json.Marshal(guide)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.MkdirAll(source, 0o755),
		os.WriteFile(source+guideFile, encoded, 0o644),
		os.WriteFile(source+"/ovs-ofctl", fmt.Appendf(nil, ofctl, guide.Path), 0o755),
		os.Symlink("/proc/1/exe", source+"/"+onName),
	)
	if err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	go func() {
		defer listener.Close()
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		defer conn.Close()
		var end ending
		if end.Status, err = serve(conn, append([]string{leaderName}, command...)); err != nil {
			end.Problem = err.Error()
		}
		_ = json.NewEncoder(conn).Encode(end) // if the caller has gone, so will the sandbox
	}()
	return nil
}

// request goes with the three standard files. The sandbox's caller sets only Env.
type request struct {
	Place, Dir   string
	Command, Env []string
}

// ending is the answer.
type ending struct {
	Status  int
	Problem string
}

func serve(conn *net.UnixConn, argv []string) (int, error) {
	asked, files, _, err := receive(conn)
	if err != nil {
		return 0, err
	}
	attr := &syscall.ProcAttr{Dir: "/", Env: asked.Env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: isTerminal(files[0])}}
	for _, file := range files {
		defer file.Close()
		attr.Files = append(attr.Files, file.Fd())
	}
	process, err := sandbox.Spawn("/proc/self/exe", argv, attr)
	if err != nil {
		return 0, err
	}
	<-process.Done
	return exitStatus(syscall.WaitStatus(process.Status)), nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func send(conn *net.UnixConn, asked request, files [3]*os.File) error {
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(files[0].Fd()), int(files[1].Fd()), int(files[2].Fd())), nil); err != nil {
		return err
	}
	return json.NewEncoder(conn).Encode(asked)
}

// receive also returns the decoder of what follows the request.
func receive(conn *net.UnixConn) (asked request, files [3]*os.File, rest *json.Decoder, err error) {
	control := make([]byte, unix.CmsgSpace(len(files)*4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return asked, files, nil, err
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) != len(files) {
		return asked, files, nil, errors.New("the caller sent no files")
	}
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "standard file")
	}
	rest = json.NewDecoder(conn)
	err = rest.Decode(&asked)
	return asked, files, rest, err
}

// awaitEnding returns the exit status of what was requested.
func awaitEnding(conn *net.UnixConn) (int, error) {
	var end ending
	if err := json.NewDecoder(conn).Decode(&end); err != nil {
		return 0, fmt.Errorf("the lab ended: %w", err)
	}
	if end.Problem != "" {
		return 0, errors.New(end.Problem)
	}
	return end.Status, nil
}

// outside is a path of a sandbox as its caller reaches it.
func outside(s *sandbox.Sandbox, path string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root", s.PID()), path)
}

// Join takes up a sandbox's offer, and returns the exit status of the shell. If the first file is a
// terminal it becomes the shell's controlling one, so it must not be any other session's.
func Join(s *sandbox.Sandbox, files [3]*os.File, env []string) (int, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: outside(s, socket)})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := send(conn, request{Env: env}, files); err != nil {
		return 0, err
	}
	return awaitEnding(conn)
}

// OpenLog creates Log in a sandbox that has made its offer. The file goes with the sandbox.
func OpenLog(s *sandbox.Sandbox) (*os.File, error) {
	return os.Create(outside(s, source+"/"+filepath.Base(Log)))
}
