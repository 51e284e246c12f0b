package steps

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Nodes",
		eachHost[Rename]("rename", "restarts the agent under another hostname (`{id}.example.test`). If it is refused, it stays stopped"),
		eachHost[RetireOldName]("retire-old-name", "after a refused name, removes the old record and starts the agent"),
		eachHost[RegisterTwin]("register-twin", "registers a second node with this one's host IP, which may be refused"),
	)
	explores(identityMoves)
}

func operation(name string) fixtures.Need { return fixtures.Need("operation:" + name) }

// Rename stops a node's agent if it runs, changes the node's name, and starts the agent. The agent may
// get ready, or say that it was refused; then it is left stopped.
type Rename struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// To is the new name, in which {id} stands for the node's id. By default it is {id}.example.test.
	To string `yaml:"to,omitempty"`
}

func (s Rename) about() About {
	return fault(s.On, "node", "rename {on} to "+cmp.Or(s.To, "a DNS name"), "role:agent").active(model.Passing)
}

func (s Rename) validate() error { return validHostName("to", s.To) }

func (s Rename) on(l *Lab, h *topology.Host) error {
	old, name := h.Name(), strings.ReplaceAll(cmp.Or(s.To, HostID+".example.test"), HostID, h.ID)
	agents, err := servicesOf(h, "agent")
	if err := cmp.Or(err, nameIsFree(l, name)); err != nil {
		return err
	}
	renaming := faultOf(s, h)
	return l.inject(renaming, func() error {
		for _, agent := range slices.Backward(agents) {
			agent.Stop()
		}
		if err := l.Driver.Rename(h, name); err != nil {
			return err
		}
		l.Record.Saw("%s is now %s", old, name)
		if err := l.Queue.Attempt(operator.Task{
			Host: h, Bound: "node", What: "announcing the new name of " + h.ID,
			Try:   func(ctx context.Context) error { return l.Driver.Announce(ctx, h) },
			Heeds: func(f *model.Fault) bool { return f != renaming },
		}); err != nil {
			return err
		}
		return inTurn(agents, func(agent *topology.Service) error {
			if err := launch(l, agent); err != nil {
				return err
			}
			return awaitReady(l, agent, func() bool { return acceptRefusal(l, h, old) })
		})
	}, nil)
}

// acceptRefusal reports whether an agent has said that its new name was refused. It is then left stopped,
// which is a fault that the scenario has brought about: work on the node waits until it is over.
func acceptRefusal(l *Lab, h *topology.Host, oldName string) bool {
	agents, _ := servicesOf(h, "agent")
	f := &model.Fault{Host: h.ID, Bound: "node", Reach: model.OfHost}
	for _, agent := range agents {
		if agent.Refusal() == "" {
			continue
		}
		l.Record.ExpectExits()
		// Whatever harm the agent does on its way out must get the time to happen.
		ctx, cancel := context.WithTimeout(context.Background(), l.Impl.Settle()+time.Second)
		_ = agent.WaitEnded(ctx, agent.PID()) // it may just as well keep asking
		cancel()
		agent.Stop()
		f.Services = append(f.Services, agent.Config().Name)
		l.Record.Saw("it was refused: %s", agent.Refusal())
	}
	if len(f.Services) == 0 {
		return false
	}
	l.refusedAs.set(h, oldName)
	l.relocated.set(h.ID, true)
	l.faults.set(f, ending{undo: func() error { return retire(l, h) }, unasked: true})
	l.Model.Inject(l.Record.Now(), f)
	return true
}

// RetireOldName is what an operator does after a Rename that was refused: remove the old record, and
// start the agent. After one that was accepted there is nothing to do. It follows a Reboot under a new
// name in the same way, and then brings the node's workloads back.
type RetireOldName struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s RetireOldName) about() About {
	return fault(s.On, "node", "remove the old record of {on} if it is in the way", "role:agent")
}

func (RetireOldName) on(l *Lab, h *topology.Host) error {
	l.Record.Acted()
	// While the answer to a new name is still owed, silence is no acceptance.
	return l.Queue.AttemptLast(operator.Task{
		Host: h, Bound: "node", What: "removing the old record of " + h.ID, Heeds: func(*model.Fault) bool { return false },
		Try: func(context.Context) error { return operator.Final(retire(l, h)) },
	})
}

func retire(l *Lab, h *topology.Host) error {
	old := l.refusedAs.take(h)
	if old == "" {
		l.Record.Saw("the new name of %s was accepted, so nothing is in the way", h.ID)
		return nil
	}
	if err := l.Driver.Operate(context.Background(), fixtures.RemoveNode, fixtures.Arguments{Node: h, Name: old}); err != nil {
		return l.Queue.UnlessHindered(err)
	}
	l.Record.Saw("the record of %s is removed", old)
	agents, err := servicesOf(h, "agent")
	if err == nil {
		err = inTurn(agents, func(agent *topology.Service) error { return ensureStarted(l, agent) })
	}
	if err == nil { // a boot that the refusal cut short goes on
		err = l.Queue.Attempt(operator.Task{Host: h, Bound: "node", What: "the start of " + h.ID, Try: func(ctx context.Context) error {
			return l.Driver.Start(ctx, h)
		}})
	}
	if err == nil {
		err = revive(l, h)
	}
	if err != nil {
		return err
	}
	return l.Queue.CatchUp()
}

// RegisterTwin registers a second node with the host IP of an existing one. The implementation may
// refuse; if it does not, the invariant unique tells whether harm was done.
type RegisterTwin struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s RegisterTwin) about() About {
	return fault(s.On, "node", "register a second node with the host IP of {on}", operation(fixtures.RegisterNode), "state")
}

func (RegisterTwin) on(l *Lab, h *topology.Host) error {
	twin := "twin-of-" + h.ID
	l.Record.Acted()
	err := l.Driver.Operate(context.Background(), fixtures.RegisterNode, fixtures.Arguments{Node: h, Name: twin})
	if refusal, ok := errors.AsType[fixtures.Refusal](err); ok {
		l.Record.Saw("%s", refusal)
		return nil
	}
	if err == nil {
		l.Record.Saw("%s was accepted with the host IP %s", twin, h.UnderlayIP)
	}
	return l.Queue.UnlessHindered(err)
}

func identityMoves(*fixtures.Implementation) []*Move {
	return ofRecords([]*Move{
		{Name: "rename", Traits: Basic | Once, Steps: func(at Scene) []Step {
			return []Step{Rename{On: at.On}, RetireOldName{On: at.On}, RecreateLost{On: at.On}}
		}},
		{Name: "register-twin", Traits: Basic | Once, Steps: one(func(on selector.Hosts) RegisterTwin { return RegisterTwin{On: on} })},
	})
}
