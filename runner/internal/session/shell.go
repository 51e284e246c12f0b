package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/topology"
)

// Shell runs a shell in a lab that has finished, and returns its exit status. The lab goes with it.
func (s *Session) Shell(ctx context.Context, request engine.Shell, files [3]*os.File) (int, error) {
	defer s.Destroy()
	if s.request(ctx, engine.Request{Shell: &request}); s.over {
		return 0, errors.New("the lab has ended")
	}
	if s.refusal != "" {
		return 0, errors.New(s.refusal)
	}
	log, err := topology.ShellLog(s.sandbox)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	s.transcript.continueIn(log)

	var env []string
	for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	var status int
	ended := make(chan error, 1)
	go func() {
		var err error
		status, err = topology.JoinShell(s.sandbox, files, env)
		ended <- err
	}()
	select {
	case err = <-ended:
		return status, err
	case <-ctx.Done():
		s.Destroy()
		<-ended //nolint:errcheck // it only says that the lab has gone
		return 0, context.Cause(ctx)
	}
}

// A transcript is in memory, before a shell opens and after, so both parts are bounded.
const (
	earlierBytes    = 16 << 20
	transcriptBytes = 64 << 20
)

// transcript gathers the logs of all services for a shell.
type transcript struct {
	mu      sync.Mutex
	earlier []string
	// size counts the bytes of earlier, and cut is set once that has lost its beginning.
	size    int
	cut     bool
	file    io.Writer
	written int
}

func (t *transcript) add(line history.LogLine) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := fmt.Sprintf("%8.3f %s %s: %.8192s\n", line.At.Seconds(), line.Host, line.Service, line.Text)
	if t.file != nil {
		t.write(text)
		return
	}
	t.earlier = append(t.earlier, text)
	for t.size += len(text); t.size > earlierBytes; t.earlier = t.earlier[1:] {
		t.size -= len(t.earlier[0])
		t.earlier[0], t.cut = "", true
	}
}

func (t *transcript) continueIn(file io.Writer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file = file; t.cut {
		t.write("[reconverge: earlier lines were cut]\n")
	}
	for _, text := range t.earlier {
		t.write(text)
	}
	t.earlier = nil
}

func (t *transcript) write(text string) {
	if t.written > transcriptBytes {
		return
	}
	if t.written += len(text); t.written > transcriptBytes {
		text = "[reconverge: the log is full, and later lines are cut]\n"
	}
	_, _ = io.WriteString(t.file, text) // the file is closed once the shell has ended
}
