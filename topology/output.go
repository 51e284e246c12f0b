package topology

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// program is a process and its output.
type program struct {
	*sandbox.Family
	// grace is read-locked while a stop gives the processes time to end.
	grace sync.RWMutex

	readers []*os.File
	reading sync.WaitGroup

	mu     sync.Mutex
	last   []string
	dying  lastWords
	stdout *bytes.Buffer
	// cut is set if stdout lacks the end.
	cut bool
}

// pipe returns a file whose lines go to line. Very long lines are split.
func (p *program) pipe(line func([]byte), keep bool) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.readers = append(p.readers, r)
	p.reading.Add(1)
	go func() {
		defer r.Close()
		done := sync.OnceFunc(p.reading.Done)
		defer done()
		for reader := bufio.NewReaderSize(r, 8<<10); ; {
			text, err := reader.ReadSlice('\n')
			if keep {
				p.keep(text)
			}
			if len(text) > 0 {
				line(bytes.TrimRight(text, "\r\n"))
			}
			switch {
			case errors.Is(err, os.ErrDeadlineExceeded):
				_ = r.SetReadDeadline(time.Time{})
				if !pending(r) {
					done()
				} else {
					_ = r.SetReadDeadline(time.Now().Add(drainTime))
				}
			case errors.Is(err, io.EOF), errors.Is(err, os.ErrClosed):
				return
			}
		}
	}()
	return w, nil
}

func (p *program) keep(text []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cut = p.cut || p.stdout.Len()+len(text) > maxOutput; !p.cut {
		p.stdout.Write(text)
	}
}

const drainTime = 20 * time.Millisecond

// drain waits for the output of a program that has ended. A daemon that it left behind may hold the
// pipes open for ever, so an empty pipe is as good as a closed one.
func (p *program) drain() {
	for _, r := range p.readers {
		_ = r.SetReadDeadline(time.Now().Add(drainTime))
	}
	p.reading.Wait()
}

func pending(r *os.File) (unread bool) {
	if raw, err := r.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
			unread = n > 0
		})
	}
	return unread
}

// output is the standard output so far. What a daemon adds later is not kept.
func (p *program) output() (kept []byte, cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept, cut = p.stdout.Bytes(), p.cut
	p.stdout, p.cut = nil, true
	return kept, cut
}

func (p *program) tail() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.last)
}
