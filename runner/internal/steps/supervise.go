package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// boundOf is the kind of fault that one of a role's is, on a node or on another host.
func boundOf(role selector.Role, onNode bool) string {
	switch {
	case isSwitch(role) || isDatabase(role):
		return "ovs"
	case role == "agent" || role == "" && onNode:
		return "agent"
	}
	return "control"
}

func isSwitch(role selector.Role) bool { return role == topology.RoleSwitch || role == "ovs-vswitchd" }

func isDatabase(role selector.Role) bool {
	return role == topology.RoleDatabase || role == "ovsdb-server"
}

// onService describes a step on services. verb has a place for their name.
func onService(on selector.Hosts, role selector.Role, verb string, needs ...fixtures.Need) About {
	if on == "" && role.Name() != "agent" {
		on = selector.Running(role)
	}
	onNode, name := false, role.Name()
	for _, term := range selector.Terms(cmp.Or(on, selector.Target)) {
		switch onNode = onNode || term.Group == fixtures.NodeGroup; {
		case role == "" && term.Group != fixtures.NodeGroup:
		case term.Group == fixtures.NodeGroup || term.Group == string(selector.Control):
			needs = append(needs, fixtures.Need("role:"+name+"@"+term.Group))
		default:
			needs = append(needs, fixtures.Need("role:"+name))
		}
	}
	if role == "" && !onNode {
		name = "the services"
	}
	return fault(on, boundOf(role, onNode), fmt.Sprintf(verb, name), needs...)
}

// away makes it a step that takes a service away for a time.
func (a About) away(role selector.Role, lasts time.Duration) About {
	return a.active(lasts, without(role)...)
}

// without is what the absence of a service does to its node's paths. An ovs-vswitchd that has lost its
// database does nothing until it has it again, and so forwards as little as one that is away.
func without(role selector.Role) []model.Prevention {
	if isSwitch(role) || isDatabase(role) {
		return []model.Prevention{{Effect: model.StopsSwitch}}
	}
	return nil
}

// servicesOf finds a host's services by role or name.
func servicesOf(h *topology.Host, role selector.Role) ([]*topology.Service, error) {
	for _, name := range selector.Alternatives(role) {
		found := slices.DeleteFunc(h.Services(), func(s *topology.Service) bool { return s.Config().Role != name && s.Config().Name != name })
		if len(found) > 0 {
			return found, nil
		}
	}
	if all := h.Services(); role == "" && !isNode(h) && len(all) > 0 {
		return all, nil
	}
	return nil, fmt.Errorf("%s has no service with the role or name %s", h.ID, role.Name())
}

// victims finds the services that a fault is to take away, and completes it: only the lab knows the
// role of one that the step calls by its name. A fault of OVS alone needs probes that cross it.
func victims(l *Lab, h *topology.Host, f *model.Fault, role selector.Role) ([]*topology.Service, error) {
	found, err := servicesOf(h, role)
	f.Prevents = nil
	for _, service := range found {
		f.Prevents = append(f.Prevents, without(selector.Role(service.Config().Role))...)
	}
	if err == nil && len(f.Prevents) == len(found) {
		err = l.Usage.Switch(h, "")
	}
	return found, err
}

// action is something that is done to one service.
type action func(*Lab, *topology.Service) error

func with(l *Lab, do action) func(*topology.Service) error {
	return func(service *topology.Service) error { return do(l, service) }
}

// onceRunning has an action that needs a process wait for a service that has exited, and that the lab is about to start again.
func onceRunning(do action) action {
	return func(l *Lab, service *topology.Service) error {
		if service.PID() == 0 && service.Wanted() {
			ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
			defer cancel()
			if err := service.WaitReady(ctx); err != nil {
				return err
			}
		}
		return do(l, service)
	}
}

// keepDown injects a fault of a host's services: begin is done to each, the last first, and undo
// ends it. A service that a step has dealt with meanwhile is left alone.
func keepDown(l *Lab, h *topology.Host, f *model.Fault, role selector.Role, begin, undo action) error {
	found, err := victims(l, h, f, role)
	if err != nil {
		return err
	}
	for _, service := range found {
		f.Services = append(f.Services, service.Config().Name)
	}
	return l.inject(f, func() error { return inTurn(reversed(found), with(l, begin)) }, func() error {
		left := slices.DeleteFunc(slices.Clone(found), func(service *topology.Service) bool { return !l.Model.Keeps(f, service.Config().Name) })
		return inTurn(left, with(l, undo))
	})
}

// patience is how long to wait for a service. Running out of it is the service's failure.
func patience(l *Lab, service *topology.Service) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), max(service.Config().Ready.Timeout, l.Within))
}

func stopService(l *Lab, service *topology.Service) error {
	pid := service.PID()
	if !service.Wanted() {
		return fmt.Errorf("%s is not running", service)
	}
	service.Stop()
	l.Record.Acted()
	l.Record.Saw("%s (pid %d) ended", service, pid)
	return nil
}

func launch(l *Lab, service *topology.Service) error {
	l.letGo(service)
	l.Record.Acted()
	return service.Start()
}

// ensureStarted ends a stop.
func ensureStarted(l *Lab, service *topology.Service) error {
	if service.Wanted() {
		return nil
	}
	return startService(l, service)
}

func startService(l *Lab, service *topology.Service) error {
	backedOff := switchBacksOff(l, service)
	if err := launch(l, service); err != nil {
		return err
	}
	err := awaitReady(l, service, nil)
	if err == nil && backedOff {
		l.Record.Acted()
	}
	return err
}

// switchBacksOff reports whether a service is the lab's database, which a lasting fault keeps from the lab's switch.
// That tries it only every 8 s in the end, which no implementation can hasten. So the fault ends when the database
// is ready, which it is not before the switch has found it.
func switchBacksOff(l *Lab, service *topology.Service) bool {
	h := service.Host()
	if o := h.OVS(); o == nil || !o.Stock || service != o.Database || o.Switch.PID() == 0 {
		return false
	}
	return slices.ContainsFunc(l.Model.Active(), func(f *model.Fault) bool {
		return f.Host == h.ID && l.Model.Keeps(f, service.Config().Name)
	})
}

// awaitReady waits for a service that has been started. If it does not get ready, refused, if set, is
// asked whether it had a good reason.
func awaitReady(l *Lab, service *topology.Service, refused func() bool) error {
	h, config, asked := service.Host(), service.Config(), l.Record.Step().Index
	bound := boundOf(selector.Role(config.Role), isNode(h))
	return l.Queue.Attempt(operator.Task{
		Host: h, What: "waiting for " + service.String(), Bound: bound, Waits: true,
		Heeds: func(f *model.Fault) bool {
			own := f.Host == h.ID
			return (!own || !slices.Contains(f.Services, config.Name)) && (bound != "ovs" || own && (f.Bound == "ovs" || f.Bound == "disk"))
		},
		Try: func(ctx context.Context) error {
			if l.Record.Step().Index != asked && !service.Wanted() && service.Refusal() == "" {
				return nil // a step has stopped it since, or the history tells that the lab gave up on it
			}
			ctx, cancel := context.WithTimeout(ctx, max(config.Ready.Timeout, l.Within))
			defer cancel()
			err := service.WaitReady(ctx)
			if err == nil {
				l.Record.Saw("%s is ready as pid %d", service, service.PID())
			} else if refused != nil && refused() {
				return nil
			}
			return err
		},
	})
}
