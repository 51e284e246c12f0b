package steps

import (
	"context"
	"fmt"

	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// OutOfMemory does what the kernel does to a service that has run out of memory: it kills the largest
// process, and leaves the others. If that was the first, the restart policy decides what follows.
type OutOfMemory struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
}

func (s OutOfMemory) about() About {
	return onService(s.On, s.Service, "have %s on {on} run out of memory").away(s.Service, model.Passing)
}

func (s OutOfMemory) on(l *Lab, h *topology.Host) error {
	return crash(l, h, faultOf(s, h), s.Service, killLargest)
}

func killLargest(l *Lab, service *topology.Service) error {
	ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
	defer cancel()
	if service.Paused() {
		return fmt.Errorf("%s is paused, and so needs no more memory", service)
	}
	l.Record.Acted()
	name, err := service.KillLargest(ctx)
	if err == nil {
		l.Record.Saw("%s, the largest process of %s, died", name, service)
	}
	return err
}
