package steps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/runner/internal/watch"
	"github.com/reconverge/reconverge/topology"
)

// ending is how to end a fault.
type ending struct {
	undo func() error
	// unasked marks a fault that followed from a step, as a refusal does. A step heal leaves it alone.
	unasked bool
}

// inject keeps a fault that begin brings about active, for as long as it lasts. undo ends one that is not passing.
func (l *Lab) inject(f *model.Fault, begin, undo func() error) error {
	l.Model.Inject(l.Record.Now(), f)
	err := begin()
	if err == nil && f.Lasts == model.UntilEnded {
		l.faults.set(f, ending{undo: undo})
		return nil
	}
	if err == nil && f.Lasts > 0 {
		l.Watch.Wait(f.Lasts)
		err = undo()
	}
	if l.release(func(other *model.Fault) bool { return other == f }); err != nil {
		return err
	}
	return l.Queue.CatchUp()
}

// release notes that the matching faults are over, and returns them, the latest first.
func (l *Lab) release(match func(*model.Fault) bool) []*model.Fault {
	return l.Model.Release(l.Record.Now(), match)
}

// letGo takes a service out of the faults that keep it down.
func (l *Lab) letGo(service *topology.Service) {
	l.Model.LetGo(l.Record.Now(), service.Host().ID, service.Config().Name)
}

// heal ends faults, the latest first, and finishes what they were in the way of.
func (l *Lab) heal(faults []*model.Fault) error {
	for _, f := range faults {
		l.disturb(model.Disturbance{Bound: f.Bound, Reach: f.Reach, Hosts: []string{f.Host}})
	}
	return l.Queue.Heal(func() error {
		return inTurn(reversed(faults), func(f *model.Fault) error {
			match := func(other *model.Fault) bool { return other == f }
			if !slices.Contains(l.Model.Active(), f) {
				return nil // it went with one that ended before it
			}
			if len(f.Prevents) > 0 { // it prevents its paths until it has been undone
				defer l.release(match)
			} else {
				l.release(match)
			}
			return l.faults.take(f).undo()
		})
	})
}

// Settle ends a run with nothing owed. If work has been put off, or a path has not been seen to work since
// a step disturbed it, it heals what is still active, carries the work out and judges it. passing tells
// whether nothing has gone wrong so far.
func (l *Lab) Settle(passing func() bool) {
	paths, owed := l.Model.Owed()
	if faltering, err := l.Watch.Faltering(); !owed && !faltering && err == nil && len(l.Queue.Owed()) == 0 {
		return
	}
	if len(l.Model.Active())+len(l.Queue.Owed())+len(l.relocated.all()) > 0 {
		l.Watch.Outdate()
		l.Record.During(history.Step{Name: Word(Heal{}), Text: "heal, since the run is not over while anything is owed"}, l.healAll)
	}
	if passing() {
		l.Record.During(history.Step{Name: Word(Converge{}), Text: "check converge, for what no check has judged"}, func() error {
			_, _, err := l.Watch.Converge(watch.Question{Paths: paths})
			return err
		})
	}
}

func (l *Lab) healAll() error {
	// What was put off can lead to one more fault: a new name is refused only once the node is heard.
	for range 2 {
		if err := l.heal(l.Model.Active()); err != nil {
			return err
		}
	}
	if err := l.followKeepers(); err != nil {
		return err
	}
	// A node with a new record may have lost its workloads' addresses, which its runtime must make good.
	relocated := slices.DeleteFunc(l.Driver.Lab.Hosts(), func(h *topology.Host) bool { return !l.relocated.get(h.ID) })
	if err := (RecreateLost{}).run(l, relocated); err != nil {
		return err
	}
	if err := l.Offers.Tell(); err != nil {
		return err
	}
	if owed := l.Queue.Owed(); len(owed) > 0 {
		return fmt.Errorf("the lab could not get to %s", strings.Join(owed, ", "))
	}
	return traffic.Sync(l.Driver.Lab.Hosts())
}
