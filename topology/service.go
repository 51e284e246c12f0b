package topology

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"
)

const (
	// startWindow is the time in which starts count towards the start limit, as in systemd.
	startWindow = 10 * time.Second
	// stopTimeout is how long a service may take to heed SIGTERM.
	stopTimeout = 10 * time.Second
)

// ServiceConfig describes a program that the lab keeps running.
type ServiceConfig struct {
	Name, Role string
	// Command is asked at each start, because the host's name may have changed.
	Command func() Command
	// Stop, if set, runs before SIGTERM is sent.
	Stop  func() Command
	Ready Readiness
	// Restart is "always", "on-failure" or "never".
	Restart      string
	RestartDelay time.Duration
	StartLimit   int
	// Refusal matches the line by which the program says that it was refused.
	Refusal *regexp.Regexp

	// prepare runs before each start, and finish before the service counts as ready.
	prepare func() error
	finish  func(context.Context) error
	// stopsItsChildren keeps SIGTERM from all but its own process group.
	stopsItsChildren bool
}

// OfTheLab reports whether it is OVS or the container engine, and so no program of the implementation's.
func (c ServiceConfig) OfTheLab() bool {
	return slices.Contains([]string{RoleDatabase, RoleSwitch, roleDocker}, c.Role)
}

// ServiceEvent is a change in the life of a service. What is one of started, respawned, ready,
// exited, stopped, gave-up, paused and resumed.
type ServiceEvent struct {
	Host, Service, Role, What, Detail string
	PID                               int
	// Uncaught is the panic or exception that it has exited of.
	Uncaught string
}

// Service is a supervised program. The lab is its init system, and never does more for it than that.
type Service struct {
	host *Host

	mu     sync.Mutex
	config ServiceConfig
	// changed is closed and replaced whenever a field below changes.
	changed chan struct{}
	// current is the latest start, which may have ended.
	current *program
	alive   bool
	ready   bool
	paused  bool
	// wanted is whether the lab keeps it running.
	wanted  bool
	starts  []time.Time
	refusal string
	// failure is why it will not get ready.
	failure error
	watcher *Watcher
	// epoch counts the operator's starts and stops, so that a pending respawn can tell that it is void.
	epoch int
}

// AddService registers a service without starting it. It is forgotten when the host is switched off.
func (h *Host) AddService(config ServiceConfig) *Service {
	s := &Service{host: h, config: config, changed: make(chan struct{})}
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	h.services = append(h.services, s)
	return s
}

// Services lists the host's services in the order in which they were added.
func (h *Host) Services() []*Service {
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	return slices.Clone(h.services)
}

// Config is what the service was added with.
func (s *Service) Config() ServiceConfig {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config
}

// Reconfigure replaces what the service was added with. It takes effect at the next start.
func (s *Service) Reconfigure(config ServiceConfig) {
	s.mu.Lock()
	defer s.mu.Unlock()
	config.prepare, config.finish = s.config.prepare, s.config.finish
	if config.Role == RoleDatabase {
		config.Ready.Listen = cmp.Or(config.Ready.Listen, s.config.Ready.Listen)
	}
	s.config = config
}

// Host is where it runs.
func (s *Service) Host() *Host { return s.host }

// String names the service and its host.
func (s *Service) String() string { return s.Config().Name + " on " + s.host.ID }

// PID is the running process, or 0. It is the id in the sandbox, which no other host has; the host sees another.
func (s *Service) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.alive {
		return 0
	}
	return s.current.PID
}

// Wanted reports whether the lab is keeping the service running.
func (s *Service) Wanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wanted
}

// Refusal is the line by which the service said, since Start, that it was refused.
func (s *Service) Refusal() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

// Watch shows the service's later starts to a watcher, or to none if it is nil.
func (s *Service) Watch(watcher *Watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = watcher
}

// Start starts a service that is not running, with a fresh start limit. It does not wait.
func (s *Service) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wanted || s.alive {
		return fmt.Errorf("%s on %s is running already", s.config.Name, s.host.ID)
	}
	s.epoch++
	s.wanted, s.starts, s.refusal, s.failure = true, nil, "", nil
	return s.launch("started")
}

// launch and the methods that it leads to hold s.mu.
func (s *Service) launch(what string) error {
	command := s.config.Command()
	command.Name, command.Watcher = s.config.Name, s.watcher
	t := &start{service: s, config: s.config, logged: make(chan struct{})}
	var p *program
	var err error
	if s.config.prepare != nil {
		err = s.config.prepare()
	}
	if err == nil {
		p, err = s.host.spawn(command, nil, t.scanner())
	}
	if err != nil {
		s.giveUp(err)
		return err
	}
	s.current, s.alive, s.ready, s.paused = p, true, false, false
	s.starts = append(s.starts, time.Now())
	s.announce(what, "")
	go t.supervise(p)
	return nil
}

func (s *Service) ended(p *program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gotReady := s.ready
	s.alive, s.ready, s.paused = false, false, false
	how := describeExit(p.Status)
	if !s.wanted {
		s.announce("stopped", how)
		return
	}
	s.announce("exited", how)
	if gotReady { // a service that never gets ready reaches its limit however slowly it fails
		s.starts = slices.DeleteFunc(s.starts, func(at time.Time) bool { return time.Since(at) > startWindow })
	}
	switch {
	case s.config.Restart == "never" || s.config.Restart == "on-failure" && p.Status == 0:
		s.wanted, s.failure = false, s.programError(how+", and is not restarted")
		s.announce("stopped", "is not restarted")
	case s.config.StartLimit == 0:
		s.giveUp(s.programError(how))
	case len(s.starts) >= s.config.StartLimit:
		s.giveUp(s.programError(fmt.Sprintf("%s, and hit its limit of %d starts", how, s.config.StartLimit)))
	default:
		epoch := s.epoch
		time.AfterFunc(s.config.RestartDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.epoch == epoch {
				_ = s.launch("respawned") // a failure is kept for WaitReady
			}
		})
	}
}

func (s *Service) giveUp(why error) {
	s.wanted, s.failure = false, why
	s.announce("gave-up", why.Error())
}

func (s *Service) programError(problem string) *ProgramError {
	return &ProgramError{
		Host: s.host.ID, Program: s.config.Name, Problem: problem, Log: s.current.tail(),
		Lab: s.config.OfTheLab() || !s.alive && notFound(s.current.Status),
	}
}

func (s *Service) announce(what, detail string) {
	event := ServiceEvent{Host: s.host.ID, Service: s.config.Name, Role: s.config.Role, What: what, Detail: detail}
	if s.current != nil {
		event.PID = s.current.PID
	}
	if what == "exited" {
		event.Uncaught = s.current.uncaught()
	}
	s.host.lab.config.OnService(event)
	s.wake()
}

func (s *Service) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}
