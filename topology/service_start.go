package topology

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

// start is one start of a service, with the configuration that it had then.
type start struct {
	service *Service
	config  ServiceConfig
	// logged is closed once the line has come that the service prints when it is ready.
	logged chan struct{}
}

// scanner reads the start's lines for signs of readiness and refusal.
func (t *start) scanner() func([]byte) {
	s, ready, refusal := t.service, t.config.Ready.Log, t.config.Refusal
	if ready == nil {
		close(t.logged)
	}
	return func(line []byte) {
		if ready != nil && ready.Match(line) {
			ready = nil
			close(t.logged)
		}
		if refusal != nil && refusal.Match(line) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.refusal = string(line)
			s.wake()
		}
	}
}

// supervise follows the program to its end, and then ends all that it has left behind.
func (t *start) supervise(p *program) {
	life, end := context.WithCancel(context.Background())
	go t.awaitReadiness(life, p)
	<-p.Done
	end()
	p.grace.Lock()
	defer p.grace.Unlock()
	t.service.host.destroy(p, t.config.Name)
	p.Release()
	p.drain()
	t.service.host.Disk.checkRoom()
	t.service.ended(p)
}

func (t *start) awaitReadiness(life context.Context, p *program) {
	select {
	case <-t.logged:
	case <-life.Done():
		return
	}
	s := t.service
	err := poll(life, func() bool { return t.config.Ready.holds(life, s.host) })
	if err == nil && t.config.finish != nil {
		err = t.config.finish(life)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case life.Err() != nil || s.current != p || !s.wanted:
	case err != nil:
		s.failure = err
		s.wake()
	default:
		s.ready, s.failure = true, nil
		s.announce("ready", "")
	}
}

// shutDown gives every process its time, even when the first, which may be a mere shell, has ended.
func (p *program) shutDown(h *Host, config ServiceConfig) {
	p.grace.RLock()
	defer p.grace.RUnlock()
	if config.Stop != nil {
		p.Thaw()
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		command := config.Stop()
		command.Name = "stop"
		_, _ = h.Run(ctx, command) // as in systemd, the signals follow however it ends
	}
	if config.stopsItsChildren {
		p.SignalGroup(unix.SIGTERM)
	} else {
		p.Terminate()
	}
	p.Thaw()
	deadline := time.Now().Add(stopTimeout)
	select {
	case <-p.Done:
	case <-time.After(stopTimeout):
	}
	if !config.stopsItsChildren {
		within(time.Until(deadline), p.Gone)
	}
}
