package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Services",
		eachHost[Stop]("stop", "stops it as an init system would; lasting, also until `start`"),
		eachHost[Start]("start", "starts it and, without `no-wait`, waits until it is ready. `options` are the implementation's, and hold on that host from then on"),
		eachHost[Restart]("restart", "`stop` and `start`. With a path option, `root` or `image`, it is an upgrade"),
		eachHost[Kill]("kill", "sends SIGKILL. Its restart policy brings it back, unless `keep-down` or `for` makes it lasting"),
		eachHost[OutOfMemory]("out-of-memory", "kills only its largest process, as the kernel does when memory runs out. No memory is used up"),
		eachHost[Pause]("pause", "freezes it; lasting, also until `resume`"),
		eachHost[Resume]("resume", "lets it go on"),
	)
	explores(agentMoves)
	explores(controlMoves)
}

// Stop ends a service as an init system would, and keeps it down until Start or Heal.
type Stop struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	// For is how long it stays down, after which it is started.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Stop) about() About {
	return onService(s.On, s.Service, "stop %s on {on}"+lasting(s.For)).away(s.Service, s.For)
}

func (s Stop) on(l *Lab, h *topology.Host) error {
	return keepDown(l, h, faultOf(s, h), s.Service, stopService, ensureStarted)
}

// Start starts a service that is down, and waits until it is ready. If an active fault may keep it from
// getting ready, it has until that fault has ended.
type Start struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	// Options are options of the implementation that hold on the host from now on: another setting or,
	// by a path option or root, another build. The manifest's files are written again.
	Options map[string]string `yaml:"options,omitempty"`
	// NoWait goes on as soon as the process exists. The next check still waits until it is ready.
	NoWait bool `yaml:"no-wait,omitempty"`
}

func (s Start) about() About {
	return withOptions(onService(s.On, s.Service, "start %s on {on}"), s.Options)
}

func withOptions(about About, options map[string]string) About {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		settings = append(settings, name+"="+options[name])
		about.Needs = append(about.Needs, fixtures.Need("option:"+name+"="+options[name]))
	}
	if len(settings) > 0 {
		about.Text += " with " + strings.Join(settings, ",")
	}
	return about
}

func (s Start) on(l *Lab, h *topology.Host) error {
	found, err := servicesOf(h, s.Service)
	if err == nil && len(s.Options) > 0 {
		err = l.Driver.Reconfigure(h, s.Options)
	}
	if err != nil {
		return err
	}
	err = inTurn(found, func(service *topology.Service) error {
		if !s.NoWait {
			return startService(l, service)
		}
		defer func() { l.Record.Saw("%s runs as pid %d", service, service.PID()) }()
		return launch(l, service)
	})
	if err != nil {
		return err
	}
	return l.Queue.CatchUp()
}

// Restart is Stop and Start. With options it is an upgrade, or a change of configuration.
type Restart struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	// Options are options of the implementation that hold on the host from now on: another setting or,
	// by a path option or root, another build. The manifest's files are written again.
	Options map[string]string `yaml:"options,omitempty"`
	// NoWait goes on as soon as the process exists. The next check still waits until it is ready.
	NoWait bool `yaml:"no-wait,omitempty"`
}

func (s Restart) about() About {
	return withOptions(onService(s.On, s.Service, "restart %s on {on}"), s.Options).away(s.Service, model.Passing)
}

func (s Restart) on(l *Lab, h *topology.Host) error {
	f := faultOf(s, h)
	found, err := victims(l, h, f, s.Service)
	if err != nil {
		return err
	}
	return l.inject(f, func() error {
		if err := inTurn(reversed(found), with(l, stopService)); err != nil {
			return err
		}
		return Start(s).on(l, h)
	}, nil)
}

// Kill crashes a service with SIGKILL. Unless it is kept down, its restart policy decides what follows.
type Kill struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	// KeepDown keeps it down until Start or Heal.
	KeepDown bool `yaml:"keep-down,omitempty"`
	// For is how long it stays down, after which it is started.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Kill) about() About {
	if s.KeepDown || s.For > 0 {
		return onService(s.On, s.Service, "kill %s on {on} and keep it down"+lasting(s.For)).away(s.Service, s.For)
	}
	return onService(s.On, s.Service, "kill %s on {on}").away(s.Service, model.Passing)
}

func (s Kill) on(l *Lab, h *topology.Host) error {
	f := faultOf(s, h)
	if f.Lasts != model.Passing {
		return keepDown(l, h, f, s.Service, onceRunning(stopAbruptly), ensureStarted)
	}
	return crash(l, h, f, s.Service, killService)
}

// crash does something deadly to a host's services, and waits for those that are to come back.
func crash(l *Lab, h *topology.Host, f *model.Fault, role selector.Role, kill action) error {
	found, err := victims(l, h, f, role)
	if err != nil {
		return err
	}
	l.Record.ExpectExits()
	return l.inject(f, func() error {
		if err := inTurn(found, with(l, onceRunning(kill))); err != nil {
			return err
		}
		return inTurn(found, func(service *topology.Service) error {
			if service.Config().Restart == "never" {
				return nil
			}
			return awaitReady(l, service, nil)
		})
	}, nil)
}

func stopAbruptly(l *Lab, service *topology.Service) error {
	pid := service.PID()
	if pid == 0 {
		return fmt.Errorf("%s is not running", service)
	}
	service.StopAbruptly()
	l.Record.Acted()
	l.Record.Saw("%s (pid %d) died", service, pid)
	return nil
}

func killService(l *Lab, service *topology.Service) error {
	ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
	defer cancel()
	pid := service.PID()
	l.Record.Acted()
	if err := service.Kill(ctx); err != nil {
		return err
	}
	l.letGo(service) // it may have been paused
	l.Record.Saw("%s (pid %d) died", service, pid)
	return nil
}

// Pause freezes a service until Resume or Heal. Its connections stay open, and go unanswered.
type Pause struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	// For is how long it stays frozen.
	For time.Duration `yaml:"for,omitempty"`
}

func (s Pause) about() About {
	return onService(s.On, s.Service, "pause %s on {on}"+lasting(s.For)).away(s.Service, s.For)
}

func (s Pause) on(l *Lab, h *topology.Host) error {
	return keepDown(l, h, faultOf(s, h), s.Service, onceRunning(pauseService), func(l *Lab, service *topology.Service) error {
		if !service.Paused() {
			return nil
		}
		return resumeService(l, service)
	})
}

func pauseService(l *Lab, service *topology.Service) error {
	if service.Paused() {
		return fmt.Errorf("%s is paused already", service)
	}
	ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
	defer cancel()
	if err := service.Pause(ctx); err != nil {
		return err
	}
	l.Record.Acted()
	l.Record.Saw("%s (pid %d) is frozen", service, service.PID())
	return nil
}

// Resume lets a paused service go on.
type Resume struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
}

func (s Resume) about() About { return onService(s.On, s.Service, "resume %s on {on}") }

func (s Resume) on(l *Lab, h *topology.Host) error {
	return l.restoreServices(h, s.Service, resumeService)
}

// restoreServices ends a fault of a host's services, and then does the work that was put off.
func (l *Lab) restoreServices(h *topology.Host, role selector.Role, restore func(*Lab, *topology.Service) error) error {
	found, err := servicesOf(h, role)
	if err == nil {
		err = inTurn(found, with(l, restore))
	}
	if err != nil {
		return err
	}
	return l.Queue.CatchUp()
}

func resumeService(l *Lab, service *topology.Service) error {
	l.Record.Acted()
	if err := service.Resume(); err != nil {
		return err
	}
	l.letGo(service)
	l.Record.Saw("%s goes on", service)
	return nil
}

func agentMoves(*fixtures.Implementation) []*Move {
	return []*Move{
		{Name: "restart-agent", Aims: anyNode, Needs: partAgent | partOVS | partDisk, Spends: partAgent, Traits: Gentle | Basic | News,
			Steps: func(at Scene) []Step { return []Step{Restart{On: at.On, NoWait: at.Hindered}} }},
		{Name: "kill-agent", Aims: anyNode, Needs: reachable, Spends: partAgent, Traits: Gentle | Basic,
			Steps: one(func(on selector.Hosts) Kill { return Kill{On: on} })},
		{Name: "agent-out-of-memory", Aims: oneNode, Needs: reachable, Spends: partAgent, Traits: Gentle,
			Steps: one(func(on selector.Hosts) OutOfMemory { return OutOfMemory{On: on} })},
		{Name: "stop-agent", Aims: anyNode, Needs: partAgent, Spends: partAgent, Traits: Lasting | Gentle,
			Steps: one(func(on selector.Hosts) Stop { return Stop{On: on} })},
		{Name: "kill-and-hold-agent", Aims: anyNode, Needs: partAgent, Spends: partAgent, Traits: Lasting | Gentle,
			Steps: one(func(on selector.Hosts) Kill { return Kill{On: on, KeepDown: true} })},
		{Name: "pause-agent", Aims: anyNode, Needs: partAgent, Spends: partAgent, Traits: Lasting | Gentle | Blinding | Expiring,
			Steps: one(func(on selector.Hosts) Pause { return Pause{On: on} })},
	}
}

// controlMoves hit the services of every group but the nodes'.
func controlMoves(impl *fixtures.Implementation) (moves []*Move) {
	for _, group := range impl.Groups() {
		if group == fixtures.NodeGroup {
			continue
		}
		on, prefix, needs := selector.Hosts(group), group+"-", partControl
		switch group {
		case string(selector.Control):
			prefix = ""
		case impl.GatewayGroup():
			on, needs = selector.Gateways, partControl|partGateways
		}
		for _, role := range impl.Roles(group) {
			name, service := prefix+role, selector.Role(role)
			moves = append(moves,
				&Move{Name: "restart-" + name, Needs: needs, Spends: partCalm, Traits: Gentle | Blinding, Steps: always(Restart{On: on, Service: service})},
				&Move{Name: "kill-" + name, Needs: needs, Spends: partCalm, Traits: Gentle, Steps: always(Kill{On: on, Service: service})},
				&Move{Name: "stop-" + name, Needs: needs, Spends: partControl | partCalm, Traits: Lasting | Gentle, Steps: always(Stop{On: on, Service: service})},
				&Move{Name: "pause-" + name, Needs: needs, Spends: partControl | partCalm, Traits: Lasting | Gentle | Blinding, Steps: always(Pause{On: on, Service: service})},
			)
		}
	}
	return moves
}
