package steps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Services",
		allHosts[CrashAt]("crash-at", "starts it afresh, and kills it at [one change](sweep.md) that it makes `during` `start` (the default), `add-node`, `add-workload` (on the target, if its host is no node) or `remove-workload`. A point that does not come is an error, or with `if-made` a skip. `programs-first` spares the service, unless an operation's own programs never get there: then it is done once more"),
		allHosts[ListChanges]("list-changes", "the same without the crash; the history keeps the names of the changes"),
	)
	explores(crashMoves)
}

// Occasion is what a watched service is made to do. The empty value is "start".
type Occasion string

// The occasions. On the last two, the programs that attach and detach the workload on its node are
// watched along with the service. If its host is no node, the workload is added on the target.
const (
	Starting         Occasion = "start"
	AddingNode       Occasion = "add-node"
	AddingWorkload   Occasion = "add-workload"
	RemovingWorkload Occasion = "remove-workload"
)

func (o Occasion) about(on selector.Hosts, service selector.Role, then string, needs []fixtures.Need) About {
	var about About
	switch cmp.Or(o, Starting) {
	case AddingNode:
		about = onService("", service, "add a node, start its %s")
		about.Aimed, about.Bound, about.Reach = false, "node", model.Nothing
	case AddingWorkload:
		about = fault(on, "workload", "add a workload on {on}")
		if on != "" && !slices.ContainsFunc(selector.Terms(on), func(t selector.Term) bool { return t.Group == fixtures.NodeGroup }) {
			about = onService(on, service, "add a workload, watch %s on {on}")
		}
	case RemovingWorkload:
		about = fault(on, "workload", "remove a workload on {on}")
	default:
		about = onService(on, service, "start %s on {on}")
	}
	if service != "" { // without one, a network that is only a plugin can be watched too
		needs = append(needs, fixtures.Need("role:"+service.Name()))
	}
	about.Text, about.Needs = about.Text+" and "+then, append(about.Needs, needs...)
	return about
}

// NotReached opens the problem of a CrashAt whose point never came.
const NotReached = "the point was not reached"

// CrashAt kills a program at an exact change that it makes. A service then comes back by its restart
// policy, and an operation that the crash cut short is repeated as a container runtime would repeat it.
type CrashAt struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	// During is what the service is made to do. It is restarted first, because only a new process can be watched.
	During Occasion `yaml:"during,omitempty" enum:"start,add-node,add-workload,remove-workload"`
	// Point is "before: " or "after: " and the name of a change, as in "after: address * on {bridge}".
	Point string `yaml:"point,required"`
	// IfMade has a point that does not come skip the scenario. Otherwise that is an error.
	IfMade bool `yaml:"if-made,omitempty"`
	// ProgramsFirst aims at the programs that attach or detach a workload on a node, where the service might get to the
	// point before them. Only if they never get there is the operation done once more, with the service watched too.
	ProgramsFirst bool `yaml:"programs-first,omitempty"`
}

func (s CrashAt) about() About {
	return s.During.about(s.On, s.Service, fmt.Sprintf("crash it at %q", s.Point), linkNeeds(s.Point))
}

func (s CrashAt) validate() error {
	if s.ProgramsFirst && s.During != AddingWorkload && s.During != RemovingWorkload {
		return errors.New("programs-first needs during: add-workload or remove-workload")
	}
	return nil
}

func (s CrashAt) run(l *Lab, hosts []*topology.Host) error {
	if err := topology.CheckPoint(s.Point); err != nil {
		return err
	}
	return s.follow(l, hosts)
}

// follow goes through the occasion on each host. Without a point it only lists the changes.
func (s CrashAt) follow(l *Lab, hosts []*topology.Host) error {
	l.Record.ExpectExits()
	if cmp.Or(s.During, Starting) != Starting { // it is an operation, and a fault of the agent too
		l.disturb(model.Disturbance{Bound: "agent"})
	}
	set := func() *trap {
		return &trap{lab: l, role: s.Service, point: l.linkNames(s.Point), ifMade: s.IfMade, watcher: topology.NewWatcher(), crashed: make(chan struct{})}
	}
	if s.During == AddingNode {
		return set().addingNode()
	}
	operate := func(h *topology.Host, operation func(*trap, *topology.Host) error) error {
		if s.ProgramsFirst {
			first := set()
			first.programsOnly = true
			if err := operation(first, h); err != nil || first.sprung() {
				return err
			}
		}
		return operation(set(), h)
	}
	return each(hosts, func(h *topology.Host) error {
		switch {
		case s.During == AddingWorkload && isNode(h):
			return operate(h, (*trap).addingWorkload)
		case s.During == AddingWorkload:
			return set().servingAddition(h)
		case s.During == RemovingWorkload:
			return operate(h, (*trap).removingWorkload)
		}
		return set().starting(h)
	})
}

// ListChanges is CrashAt without the crash. The history keeps the names of the changes.
type ListChanges struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
	During  Occasion       `yaml:"during,omitempty" enum:"start,add-node,add-workload,remove-workload"`
}

func (s ListChanges) about() About { return s.During.about(s.On, s.Service, "list the changes", nil) }

func (s ListChanges) run(l *Lab, hosts []*topology.Host) error {
	return CrashAt{On: s.On, Service: s.Service, During: s.During}.follow(l, hosts)
}

func crashMoves(*fixtures.Implementation) []*Move {
	amid := func(during Occasion, then ...Step) func(Scene) []Step {
		return func(at Scene) []Step {
			if at.Point == "" {
				return append([]Step{ListChanges{On: at.On, During: during}}, then...)
			}
			return append([]Step{CrashAt{On: at.On, During: during, Point: at.Point, IfMade: true}}, then...)
		}
	}
	moves := []*Move{
		{Name: "amid-start", Aims: oneNode, Steps: amid(Starting)},
		{Name: "amid-joining", Needs: partMembership, Spends: partMembership, Change: Sketch.AddNode, Steps: amid(AddingNode, AddWorkload{On: selector.Newest})},
		{Name: "amid-attach", Aims: oneNode, Change: Sketch.AddWorkload, Steps: amid(AddingWorkload)},
		{Name: "amid-detach", Aims: oneNode, Change: Sketch.RemoveWorkload, Steps: amid(RemovingWorkload)},
	}
	for _, k := range moves { // the agent must get ready, and the operation cannot be put off
		k.Needs, k.Spends, k.Traits = k.Needs|Machine&^(partFlows|partUnderlay)|partControl|partCalm, k.Spends|partAgent|partWorkloads, Watched
	}
	return moves
}
