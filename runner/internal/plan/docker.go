package plan

import (
	"slices"
	"time"
)

func init() { define(map[string]Step{"stop-docker": StopDocker{}, "start-docker": StartDocker{}}) }

// StopDocker stops a node's container engine, and holds it down until StartDocker or Heal. Its
// workloads end with it, and the implementation is not told. It needs --runtime docker.
type StopDocker struct {
	On Hosts `yaml:"on,omitempty"`
	// For is how long it stays down, after which it is started.
	For time.Duration `yaml:"for,omitempty"`
}

func (s StopDocker) about() About {
	return fault(s.On, "workload", "stop Docker on {on}"+lasting(s.For))
}

// StartDocker starts an engine that is down. Then each workload that ended with it is detached, and
// attached again in a new container.
type StartDocker struct {
	On Hosts `yaml:"on,omitempty"`
}

func (s StartDocker) about() About { return fault(s.On, "workload", "start Docker on {on}") }

// NeedsDocker reports whether the plan has a step on a container engine.
func (p *Plan) NeedsDocker() bool {
	return slices.ContainsFunc(slices.Concat(p.Setup, p.Steps), needsDocker)
}

func needsDocker(step Step) bool {
	switch step := step.(type) {
	case StopDocker, StartDocker:
		return true
	case Together:
		return slices.ContainsFunc(step.Steps, needsDocker)
	}
	return false
}
