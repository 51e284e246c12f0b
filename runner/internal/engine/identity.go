package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	onEach((*engine).rename)
	onEach((*engine).retireOldName)
	onEach((*engine).registerTwin)
}

func (e *engine) rename(h *topology.Host, s plan.Rename) error {
	old, name := h.Name(), strings.ReplaceAll(cmp.Or(s.To, plan.HostID+".example.test"), plan.HostID, h.ID)
	agents, err := services(h, "agent")
	if err := cmp.Or(err, e.nameIsFree(name)); err != nil {
		return err
	}
	return e.briefly(h, func() error {
		for _, agent := range reversed(agents) {
			agent.Stop()
		}
		if err := e.driver.Rename(h, name); err != nil {
			return err
		}
		e.saw("%s is now %s", old, name)
		if err := e.attempt(errand{
			host: h, kind: "node", what: "announcing the new name of " + h.ID,
			try:  func(ctx context.Context) error { return e.driver.Announce(ctx, h) },
			only: func(f *holding) bool { return f.host != h || f.duration != passing }, // not this very step
		}); err != nil {
			return err
		}
		return inTurn(agents, func(agent *topology.Service) error {
			if err := e.launch(agent); err != nil {
				return err
			}
			return e.awaitReady(agent, func(err error) error {
				if e.acceptRefusal(h, old) {
					return nil
				}
				return err
			})
		})
	})
}

// acceptRefusal reports whether an agent has said that its new name was refused. It is then left stopped.
func (e *engine) acceptRefusal(h *topology.Host, oldName string) (refused bool) {
	agents, _ := services(h, "agent")
	for _, agent := range agents {
		if agent.Refusal() == "" {
			continue
		}
		refused = true
		e.expectExits()
		// Whatever harm the agent does on its way out must get the time to happen.
		ctx, cancel := context.WithTimeout(e.ctx, e.Impl.Settle()+time.Second)
		_ = agent.WaitEnded(ctx, agent.PID()) // it may just as well keep asking
		cancel()
		agent.Stop()
		e.remember(&e.refusedAs, h, oldName)
		e.saw("it was refused: %s", agent.Refusal())
	}
	return refused
}

func (e *engine) retireOldName(h *topology.Host, _ plan.RetireOldName) error {
	e.acted()
	old := e.recall(&e.refusedAs, h)
	if old == "" {
		e.saw("the new name of %s was accepted, so nothing is in the way", h.ID)
		return nil
	}
	if err := e.driver.Operate(e.ctx, fixtures.RemoveNode, fixtures.Arguments{Node: h, Name: old}); err != nil {
		return e.unlessObstructed(err)
	}
	e.saw("the record of %s is removed", old)
	agents, err := services(h, "agent")
	if err == nil {
		err = inTurn(agents, e.ensureStarted)
	}
	if err == nil { // a boot that the refusal cut short goes on
		err = e.attempt(errand{host: h, kind: "node", what: "the start of " + h.ID, try: func(ctx context.Context) error {
			return e.driver.Start(ctx, h)
		}})
	}
	if err != nil {
		return err
	}
	return e.revive(h)
}

func (e *engine) registerTwin(h *topology.Host, _ plan.RegisterTwin) error {
	twin := "twin-of-" + h.ID
	e.acted()
	err := e.driver.Operate(e.ctx, fixtures.RegisterNode, fixtures.Arguments{Node: h, Name: twin})
	if refusal, ok := errors.AsType[fixtures.Refusal](err); ok {
		e.saw("%s", refusal)
		return nil
	}
	if err == nil {
		e.saw("%s was accepted with the host IP %s", twin, h.UnderlayIP)
	}
	return e.unlessObstructed(err)
}
