package intercept

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	tid    uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// call is a system call that the kernel holds until it is answered.
type call struct {
	notification
	listener int
	pid      int // read on demand
}

func ioctl(fd int, request uintptr, arg unsafe.Pointer) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return errno
		}
	}
}

func receiveCall(listener int) (*call, error) {
	c := &call{listener: listener}
	return c, ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification))
}

// held reports whether the caller still waits, which it does unless it was killed.
func (c *call) held() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

func (c *call) answer(r response) error {
	r.id = c.id
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
}

// resume lets the kernel carry the call out.
func (c *call) resume() error {
	return c.answer(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

func (c *call) proc(entry string) string { return "/proc/" + strconv.Itoa(int(c.tid)) + "/" + entry }

func (c *call) procFD(fd int) string { return c.proc("fd/" + strconv.Itoa(fd)) }

func (c *call) intArg(n int) int { return int(int32(c.args[n])) }

// process returns the ID of the caller's process, or 0 if it is gone.
func (c *call) process() int {
	if c.pid == 0 {
		c.pid = readStatus(int(c.tid), "Tgid")
	}
	return c.pid
}

// knowsAsPID reports whether id is what the caller calls its own process or its parent, in its own PID namespace.
func (c *call) knowsAsPID(id int) bool {
	return id == readStatus(int(c.tid), "NStgid") || id == readStatus(readStatus(int(c.tid), "PPid"), "NStgid")
}

// readStatus returns the last number in a field of a thread's status, or 0 if it is gone.
func readStatus(tid int, field string) int {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/status")
	_, rest, _ := bytes.Cut(status, []byte("\n"+field+":\t"))
	values, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.Atoi(string(values[bytes.LastIndexByte(values, '\t')+1:]))
	return n
}

// borrow duplicates one of the caller's descriptors into this process.
func (c *call) borrow(fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(c.process(), 0)
	if err != nil {
		return -1, fmt.Errorf("open process %d: %w", c.pid, err)
	}
	defer closeFD(pidfd)
	dup, err := unix.PidfdGetfd(pidfd, fd, 0)
	if err != nil {
		return -1, fmt.Errorf("duplicate descriptor %d of process %d: %w", fd, c.pid, err)
	}
	return dup, nil
}

func closeFD(fd int) { _ = unix.Close(fd) }

// maxPayload is the most that is read of one call, or kept of one message.
const maxPayload = 64 << 20

// spans are pieces of the caller's memory.
type spans []unix.RemoteIovec

func span(address, length uint64) spans {
	return spans{{Base: uintptr(address), Len: int(length)}}
}

func (c *call) read(from spans) ([]byte, error) {
	var data []byte
	for _, s := range from {
		if s.Len < 0 || s.Len > maxPayload-len(data) {
			return nil, fmt.Errorf("one call sends more than %d MiB", maxPayload>>20)
		}
		if s.Len == 0 {
			continue
		}
		data = append(data, make([]byte, s.Len)...)
		local := []unix.Iovec{{Base: &data[len(data)-s.Len], Len: uint64(s.Len)}}
		n, err := unix.ProcessVMReadv(int(c.tid), local, spans{s}, 0)
		if err != nil {
			return nil, err
		}
		if n < s.Len {
			return nil, unix.EFAULT
		}
	}
	return data, nil
}

// readString reads a page at a time, since the page after a string's end may
// not be mapped.
func (c *call) readString(address uint64) (string, error) {
	const page = 4096
	var text []byte
	for len(text) < unix.PathMax {
		piece, err := c.read(span(address, page-address%page))
		if err != nil {
			return "", err
		}
		if before, _, found := bytes.Cut(piece, []byte{0}); found {
			return string(append(text, before...)), nil
		}
		text = append(text, piece...)
		address += uint64(len(piece))
	}
	return "", unix.ENAMETOOLONG
}

// blank overwrites with zeros all of the spans but their first keep bytes.
func (c *call) blank(all spans, keep int) error {
	for _, s := range all {
		kept := min(keep, s.Len)
		keep -= kept
		if kept == s.Len {
			continue
		}
		// Unlike process_vm_writev, this file can write to a read-only page.
		memory, err := os.OpenFile(c.proc("mem"), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = memory.WriteAt(make([]byte, s.Len-kept), int64(s.Base)+int64(kept))
		_ = memory.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// maxVector is the kernel's limit on buffers, and on messages, in one call.
const maxVector = 1024

// payload returns the memory that a write or a send would transmit, a datagram
// at a time.
func (c *call) payload() ([]spans, error) {
	switch c.number {
	case unix.SYS_WRITE, unix.SYS_SENDTO, unix.SYS_PWRITE64:
		return []spans{span(c.args[1], c.args[2])}, nil
	case unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2:
		one, err := c.vector(c.args[1], c.args[2])
		return []spans{one}, err
	case unix.SYS_SENDMSG:
		return c.headers(1)
	case unix.SYS_SENDMMSG:
		return c.headers(min(uint64(uint32(c.args[2])), maxVector))
	}
	return nil, nil
}

func (c *call) headers(count uint64) ([]spans, error) {
	const (
		sizeofMmsghdr = unix.SizeofMsghdr + 8
		offsetIov     = uint64(unsafe.Offsetof(unix.Msghdr{}.Iov))
	)
	all := make([]spans, count)
	for i := range count {
		raw, err := c.read(span(c.args[1]+i*sizeofMmsghdr+offsetIov, 16))
		if err != nil {
			return nil, err
		}
		if all[i], err = c.vector(binary.NativeEndian.Uint64(raw), binary.NativeEndian.Uint64(raw[8:])); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *call) vector(address, count uint64) (spans, error) {
	raw, err := c.read(span(address, min(count, maxVector)*unix.SizeofIovec))
	var all spans
	for ; len(raw) > 0; raw = raw[unix.SizeofIovec:] {
		all = append(all, span(binary.NativeEndian.Uint64(raw), binary.NativeEndian.Uint64(raw[8:]))...)
	}
	return all, err
}
