package topology

import (
	"fmt"
	"time"
)

// Processes are all that one start of a service has running.
type Processes struct {
	// program is nil if the service has never started, and alive is false if it has ended.
	program *program
	alive   bool
}

// Processes returns those of the service's latest start.
func (s *Service) Processes() Processes {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Processes{s.current, s.alive}
}

// Load tells whether they have or want a processor at this moment, and how much processor time they have had.
func (p Processes) Load() (busy bool, used time.Duration) {
	if !p.alive {
		return false, 0
	}
	return p.program.Load()
}

// Names lists them, with the children that they have not waited for.
func (p Processes) Names() []string {
	if !p.alive {
		return nil
	}
	return p.program.Names()
}

// Files lists what they have open, as /proc names it.
func (p Processes) Files() []string {
	if !p.alive {
		return nil
	}
	return p.program.Files()
}

// Sockets lists the inodes of the sockets that they have open.
func (p Processes) Sockets() (inodes []uint32) {
	for _, file := range p.Files() {
		var inode uint32
		if _, err := fmt.Sscanf(file, "socket:[%d]", &inode); err == nil {
			inodes = append(inodes, inode)
		}
	}
	return inodes
}
