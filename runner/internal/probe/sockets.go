package probe

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sockets are those that the prober's thread waits for.
type sockets struct {
	epoll int
	// readers holds what to do when a socket is ready.
	readers map[int32]func()
	ports   tcpPorts
	// failed is a failure of the prober itself.
	failed error
}

// wait blocks without telling the runtime, which would otherwise take this thread's P away at every
// call, and spend as much as the probes do on watching for that. The runtime's signals still end it.
func (s *sockets) wait(events []unix.EpollEvent, limit time.Duration) []unix.EpollEvent {
	milliseconds := max(0, (limit+time.Millisecond-1)/time.Millisecond)
	n, _, failed := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(s.epoll),
		uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(milliseconds), 0, 0)
	if failed != 0 {
		return nil
	}
	return events[:n]
}

func (s *sockets) fail(err error) {
	if s.failed == nil {
		s.failed = fmt.Errorf("the prober failed: %w", err)
	}
	if errors.Is(err, unix.EMFILE) {
		s.failed = errors.New("the prober ran out of file descriptors; raise the hard limit (ulimit -Hn)")
	}
}

func (s *sockets) watch(fd int, events uint32, read func()) {
	s.readers[int32(fd)] = read
	if err := unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}); err != nil {
		s.fail(err)
	}
}

func (s *sockets) unwatch(fd int) {
	if _, watched := s.readers[int32(fd)]; watched {
		_ = unix.EpollCtl(s.epoll, unix.EPOLL_CTL_DEL, fd, nil)
		delete(s.readers, int32(fd))
	}
}

func (s *sockets) release(fd int) {
	if fd >= 0 {
		s.unwatch(fd)
		_ = unix.Close(fd)
	}
}
