package topology

import (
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
