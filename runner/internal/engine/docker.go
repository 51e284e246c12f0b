package engine

import (
	"context"
	"fmt"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	onEach((*engine).stopDocker)
	onEach((*engine).startDocker)
}

// useRuntime comes before the lab is built.
func (e *engine) useRuntime() {
	if e.Settings.Runtime != plan.DockerRuntime {
		return
	}
	e.driver.UseDocker(func() {
		e.mu.Lock()
		built := e.step.Index > 0
		e.mu.Unlock()
		if built {
			e.acted()
		}
	})
}

func (e *engine) dockerOf(h *topology.Host) (*topology.Docker, error) {
	if docker := e.driver.Docker(h); docker != nil {
		return docker, nil
	}
	return nil, fmt.Errorf("%s runs no Docker", h.ID)
}

func (e *engine) stopDocker(h *topology.Host, s plan.StopDocker) error {
	docker, err := e.dockerOf(h)
	if err != nil {
		return err
	}
	f := &holding{host: h, kind: "workload", services: []*topology.Service{docker.Service}, duration: s.For}
	f.end = func() error { return e.startDocker(h, plan.StartDocker{}) }
	return e.hold(f, func() error {
		for _, w := range e.workloadsOn(h) {
			e.stopProbing(w)
		}
		if err := e.stopService(docker.Service); err != nil {
			return err
		}
		mine := e.workloadsOn(h) // another step may have added one meanwhile
		for _, w := range mine {
			e.stopProbing(w)
			if err := e.driver.Halt(w); err != nil {
				return err
			}
		}
		e.saw("%d containers on %s ended with it", len(mine), h.ID)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.dead = append(e.dead, mine...)
		return nil
	})
}

func (e *engine) startDocker(h *topology.Host, _ plan.StartDocker) error {
	docker, err := e.dockerOf(h)
	if err != nil {
		return err
	}
	if docker.Service.Wanted() {
		return fmt.Errorf("%s is running already", docker.Service)
	}
	e.letGo(docker.Service)
	e.acted()
	err = e.attempt(errand{host: h, kind: "workload", what: "the start of Docker on " + h.ID, try: func(ctx context.Context) error {
		if err := docker.Start(ctx); err != nil {
			return err
		}
		e.acted()
		e.saw("%s is ready as pid %d", docker.Service, docker.Service.PID())
		return nil
	}})
	if err == nil {
		err = e.revive(h)
	}
	if err != nil {
		return err
	}
	return e.catchUp()
}
