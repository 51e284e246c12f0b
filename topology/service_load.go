package topology

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Load tells whether the service has or wants a processor at this moment, and how much processor time
// it has had since its last start.
func (s *Service) Load() (busy bool, used time.Duration) {
	p, err := s.running()
	if err != nil {
		return false, 0
	}
	return p.Load()
}

// OfTheLab reports whether it is OVS or the container engine, and so no program of the implementation's.
func (s *Service) OfTheLab() bool {
	return slices.Contains([]string{RoleDatabase, RoleSwitch, roleDocker}, s.Config().Role)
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
