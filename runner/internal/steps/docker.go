package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Workloads",
		eachHost[StopDocker]("stop-docker", "stops the node's [container engine](docker.md), and keeps it down. Its workloads end, and the implementation is not told"),
		eachHost[StartDocker]("start-docker", "starts it. Each workload that ended with it is detached, and attached again in a new container"),
	)
}

// StopDocker stops a node's container engine, and keeps it down until StartDocker or Heal. Its
// workloads end with it, and the implementation is not told. It needs --runtime docker.
type StopDocker struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// For is how long it stays down, after which it is started.
	For time.Duration `yaml:"for,omitempty"`
}

func (s StopDocker) about() About {
	about := fault(s.On, "workload", "stop Docker on {on}"+lasting(s.For)).active(s.For)
	about.Docker = true
	return about
}

func (s StopDocker) on(l *Lab, h *topology.Host) error {
	docker, err := dockerOf(l, h)
	if err != nil {
		return err
	}
	f := faultOf(s, h)
	f.Services = []string{docker.Service.Config().Name}
	return l.inject(f, func() error {
		ended, err := l.Runtime.Lose(h, func() error { return stopService(l, docker.Service) }, l.Driver.Halt)
		if err == nil {
			l.Record.Saw("%d containers on %s ended with it", ended, h.ID)
		}
		return err
	}, func() error { return StartDocker{}.on(l, h) })
}
func dockerOf(l *Lab, h *topology.Host) (*topology.Docker, error) {
	if docker := l.Driver.Docker(h); docker != nil {
		return docker, nil
	}
	return nil, fmt.Errorf("%s runs no Docker", h.ID)
}

// StartDocker starts an engine that is down. Then each workload that ended with it is detached, and
// attached again in a new container.
type StartDocker struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s StartDocker) about() About {
	about := fault(s.On, "workload", "start Docker on {on}")
	about.Docker = true
	return about
}

func (StartDocker) on(l *Lab, h *topology.Host) error {
	docker, err := dockerOf(l, h)
	if err != nil {
		return err
	}
	if docker.Service.Wanted() {
		return fmt.Errorf("%s is running already", docker.Service)
	}
	l.letGo(docker.Service)
	l.Record.Acted()
	err = l.Queue.Attempt(operator.Task{Host: h, Bound: "workload", What: "the start of Docker on " + h.ID, Try: func(ctx context.Context) error {
		if err := docker.Start(ctx); err != nil {
			return err
		}
		l.Record.Acted()
		l.Record.Saw("%s is ready as pid %d", docker.Service, docker.Service.PID())
		return nil
	}})
	if err == nil {
		err = revive(l, h)
	}
	if err != nil {
		return err
	}
	return l.Queue.CatchUp()
}
