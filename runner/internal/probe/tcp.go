package probe

import (
	"errors"
	"net/netip"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

var errBroken = errors.New("the held connection is broken")

func (p *Prober) sendTCP(t *path, sent *probe, r record) error {
	if t.established {
		if t.held < 0 {
			return errBroken
		}
		err := unix.Send(t.held, r.bytes(), unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			p.sockets.release(t.held)
			t.held = -1
		}
		if err != nil {
			return errBroken
		}
		return nil
	}
	fd, err := p.sockets.dial(t)
	if err != nil {
		return err
	}
	sent.socket = fd
	unsent := r.payload(t.size())
	p.sockets.watch(fd, unix.EPOLLOUT, func() {
		switch n, err := unix.SendmsgN(fd, unsent, nil, nil, unix.MSG_NOSIGNAL); {
		case errors.Is(err, unix.EAGAIN): // the event may be that of an earlier socket with the same number
		case err != nil:
			p.sockets.unwatch(fd)
			sent.fate = history.Lost
		case n == len(unsent):
			p.sockets.unwatch(fd)
		default:
			unsent = unsent[n:]
		}
	})
	return nil
}

// dial runs on the prober's own thread.
func (s *sockets) dial(t *path) (int, error) {
	fd, err := -1, netns.Set(t.from.network)
	if err == nil {
		fd, err = t.from.family.socket(unix.SOCK_STREAM, 0)
	}
	if err == nil {
		err = errors.Join(
			abortOnClose(fd),
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
			// Less back-off brings a held connection back sooner, and so shortens the run.
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_THIN_LINEAR_TIMEOUTS, 1),
		)
	}
	if err == nil {
		err = s.ports.bind(fd, t)
	}
	if errors.Is(err, unix.EADDRNOTAVAIL) { // it has no lease yet
		s.release(fd)
		return -1, err
	}
	if err != nil {
		s.fail(err)
	} else if err = unix.Connect(fd, sockaddr(t.route.To)); err == nil || errors.Is(err, unix.EINPROGRESS) {
		return fd, nil
	}
	s.release(fd)
	return -1, err
}

// abortOnClose leaves no connection behind in TIME-WAIT.
func abortOnClose(fd int) error {
	return unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
}

// hangUp ends the connection that was made for a probe, unless it is the first of a held path to work.
func (s *sockets) hangUp(t *path, sent *probe) {
	if t.Kind == history.HeldTCP && !t.established && sent.arrived > 0 && sent.socket >= 0 {
		t.held, t.established, t.incoming, t.dialled = sent.socket, true, sent.incoming, sent.number
	} else {
		s.release(sent.socket)
	}
	sent.socket = -1
}

func (rx *receiver) accept(e *endpoint, listener int) {
	for range 1024 {
		fd, peer, err := unix.Accept4(listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			if errors.Is(err, unix.EMFILE) {
				rx.prober.sockets.fail(err)
			}
			return
		}
		c := &incoming{fd: fd, at: e, source: addressOf(peer)}
		read := func() {
			if !rx.readTCP(e, c) {
				c.closed = true
				delete(e.accepted, fd)
				rx.prober.sockets.release(fd)
			}
		}
		e.accepted[fd] = true
		rx.prober.sockets.watch(fd, unix.EPOLLIN, read)
		read()
	}
}

// incoming is the receiver's end of a connection.
type incoming struct {
	fd     int
	at     *endpoint
	source netip.Addr
	// unread is the part of a probe that is left over.
	unread []byte
	closed bool
}

// readTCP reports whether the connection is still of use.
func (rx *receiver) readTCP(e *endpoint, c *incoming) bool {
	n, err := unix.Read(c.fd, rx.buffer[:])
	if n <= 0 {
		return errors.Is(err, unix.EAGAIN)
	}
	for c.unread = append(c.unread, rx.buffer[:n]...); len(c.unread) >= recordSize; {
		r, ok := parseRecord(c.unread)
		t, sent := rx.prober.find(r)
		if !ok || t == nil {
			return false
		}
		if !t.route.answeredBy(e) {
			rx.misdelivered(t, e)
			return false
		}
		size := t.size()
		if len(c.unread) < size {
			break
		}
		rx.inspect(t, arrival{r.number, c.source, c.unread[:size]})
		if c.unread = c.unread[size:]; sent != nil {
			rx.prober.arrive(t, sent)
			sent.incoming = c
		}
		if t.Kind != history.HeldTCP {
			return false
		}
	}
	return true
}

// Redial opens again those of some held connections that have been reset at either end. It is for
// resets that the lab itself has sent.
func (p *Prober) Redial(paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, index := range paths {
		t := p.paths[index]
		if !t.established {
			continue
		}
		if info, err := unix.GetsockoptTCPInfo(t.held, unix.IPPROTO_TCP, unix.TCP_INFO); err != nil || info.State != unix.BPF_TCP_ESTABLISHED || t.incoming.closed {
			p.sockets.release(t.held)
			t.held, t.established = -1, false
		}
	}
}
