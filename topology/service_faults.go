package topology

import (
	"context"
	"fmt"
)

// Stop ends the service and all that it has started as an init system would, by SIGTERM and if need be
// SIGKILL, and keeps it down.
func (s *Service) Stop() { s.stop(func(p *program) { p.shutDown(s.host, s.Config()) }) }

// StopAbruptly ends the service by SIGKILL, and keeps it down.
func (s *Service) StopAbruptly() { s.stop(func(*program) {}) }

func (s *Service) stop(ask func(*program)) {
	s.mu.Lock()
	s.epoch++
	s.wanted = false
	p, alive := s.current, s.alive
	if !alive && p != nil {
		s.announce("stopped", "was not running")
	}
	s.mu.Unlock()
	if !alive {
		return
	}
	ask(p)
	p.Kill()
	s.await(context.Background(), func() bool { return !s.alive || s.current != p })
}

// Kill crashes the service, and returns once all its processes are dead. Its restart policy decides what follows.
func (s *Service) Kill(ctx context.Context) error {
	p, err := s.running()
	if err != nil {
		return err
	}
	p.Kill()
	return s.WaitEnded(ctx, p.PID)
}

// KillLargest kills the process of the service that has the most memory, and names it once it is dead.
func (s *Service) KillLargest(ctx context.Context) (string, error) {
	p, err := s.running()
	if err != nil {
		return "", err
	}
	name, first, ended := p.KillLargest()
	switch {
	case ended == nil:
		return "", fmt.Errorf("%s has ended by itself", s)
	case first:
		return name, s.WaitEnded(ctx, p.PID)
	}
	return name, poll(ctx, ended)
}

// WaitEnded waits until the service's process is no longer the one with the given id.
func (s *Service) WaitEnded(ctx context.Context, pid int) error {
	if !s.await(ctx, func() bool { return !s.alive || s.current.PID != pid }) {
		return fmt.Errorf("%s did not end: %w", s, context.Cause(ctx))
	}
	return nil
}

// Pause freezes the service, and returns once the kernel shows all its processes stopped.
func (s *Service) Pause(ctx context.Context) error {
	p, err := s.running()
	if err != nil {
		return err
	}
	if err := poll(ctx, p.Freeze); err != nil {
		return fmt.Errorf("%s did not freeze: %w", s, err)
	}
	if p.Gone() {
		return fmt.Errorf("%s ended before it froze", s)
	}
	s.setPaused(true, "paused")
	return nil
}

// Resume lets a paused service go on.
func (s *Service) Resume() error {
	p, err := s.running()
	if err != nil {
		return err
	}
	if !s.Paused() {
		return fmt.Errorf("%s is not paused", s)
	}
	p.Thaw()
	s.setPaused(false, "resumed")
	return nil
}

// Paused reports whether the service is frozen.
func (s *Service) Paused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paused
}

func (s *Service) setPaused(paused bool, what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = paused
	s.announce(what, "")
}

func (s *Service) running() (*program, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.alive {
		return nil, fmt.Errorf("%s on %s is not running", s.config.Name, s.host.ID)
	}
	return s.current, nil
}
