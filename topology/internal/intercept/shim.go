package intercept

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ShimName is the base name of argv[0] under which the executable is the shim.
const ShimName = "reconverge-intercept"

const (
	shimSocket = 3

	// Without WAIT_KILLABLE_RECV any signal, such as the one with which Go
	// preempts goroutines, restarts a held call, and it would be counted twice.
	filterFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
)

// fileID tells files apart across mount namespaces.
type fileID struct{ Dev, Ino uint64 }

// introduction is what the shim tells the watcher of its program.
type introduction struct {
	// Logs are its standard output and error, whatever their names.
	Logs [2]fileID
}

// Supported reports whether system calls can be held exactly here. Where they
// cannot, the shim runs its program unwatched and Arm fails.
func Supported() error { return supported() }

var supported = sync.OnceValue(func() error {
	result := make(chan unix.Errno)
	go func() {
		// The filter allows everything, and goes with this thread, which is never unlocked.
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		listener, errno := install(&unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}})
		if errno == 0 {
			closeFD(int(listener))
		}
		result <- errno
	}()
	switch errno := <-result; errno {
	case 0:
		return nil
	case unix.EBUSY:
		return ErrListenerTaken
	default:
		return fmt.Errorf("watching a program's changes needs seccomp notification as in Linux 5.19 or later: %w", errno)
	}
})

// ErrListenerTaken is what Supported returns under some container runtimes.
var ErrListenerTaken = errors.New("watching a program's changes needs a seccomp listener, and what reconverge runs under has the only one")

// Shim is main under ShimName. Its arguments are a program's absolute path and
// then that program's argv, and descriptor 3 comes from [Watcher.Attach]. It
// becomes the program, or exits with status 126.
func Shim() {
	fmt.Fprintf(os.Stderr, "%s: %v\n", ShimName, becomeProgram(os.Args[1:]))
	os.Exit(126)
}

func becomeProgram(args []string) error {
	if len(args) < 2 {
		return errors.New("want a program's path and then its argv")
	}
	// The filter belongs to this thread, which is the one that survives exec.
	runtime.LockOSThread()
	if Supported() == nil {
		if err := handOver(); err != nil {
			return err
		}
	}
	_ = unix.Close(shimSocket)
	return fmt.Errorf("run %s: %w", args[0], unix.Exec(args[0], args[1:], os.Environ()))
}

// handOver installs the filter and sends the watcher its listener.
func handOver() error {
	var program introduction
	for i := range program.Logs {
		var st unix.Stat_t
		if err := unix.Fstat(1+i, &st); err != nil {
			return fmt.Errorf("descriptor %d: %w", 1+i, err)
		}
		program.Logs[i] = fileID{st.Dev, st.Ino}
	}
	body, err := binary.Append(nil, binary.NativeEndian, program)
	if err != nil {
		return err
	}
	rights := unix.UnixRights(0)
	header := unix.Msghdr{Iov: &unix.Iovec{Base: &body[0], Len: uint64(len(body))}, Iovlen: 1, Control: &rights[0]}
	header.SetControllen(len(rights))
	code := filter()
	compiled := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}

	// Until the listener is sent nobody can answer a held call, so nothing that
	// could make the runtime write, such as an allocation, comes in between.
	listener, errno := install(&compiled)
	if errno == unix.EACCES {
		// Only the unprivileged must give up set-user-ID programs, such as sudo.
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf("give up privileges: %w", err)
		}
		listener, errno = install(&compiled)
	}
	if errno != 0 {
		return fmt.Errorf("install the seccomp filter: %w", errno)
	}
	binary.NativeEndian.PutUint32(rights[unix.CmsgLen(0):], uint32(listener))
	_, _, errno = unix.RawSyscall6(unix.SYS_SENDMSG, shimSocket, uintptr(unsafe.Pointer(&header)), unix.MSG_NOSIGNAL, 0, 0, handOverMark)
	_ = unix.Close(int(listener))
	if errno != 0 {
		return fmt.Errorf("reach the watcher on descriptor %d: %w", shimSocket, errno)
	}
	return nil
}

func install(program *unix.SockFprog) (listener uintptr, errno unix.Errno) {
	listener, _, errno = unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, filterFlags, uintptr(unsafe.Pointer(program)))
	return listener, errno
}
