package steps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Timing",
		allHosts[Wait]("wait", "lets time pass, on the clock"),
		allHosts[Outlast]("outlast", "waits past the longest time-out of a flow or an address on any host: `at-least` 65s, and `at-most` 5m10s. Reports list longer ones as left out. With `idle` no probe is sent meanwhile. It excuses nothing"),
		allHosts[Heal]("heal", "ends all active faults, or those of some hosts, the latest first"),
		allHosts[Together]("together", "carries out from 2 to 100 faults at once, or each `stagger` after the one before"),
		Entry{Word: "repeat", Does: "stands for its steps, checks included, written out from 2 to 100 `times`", Zero: Repeat{}},
	)
}

// Wait lets time pass while a fault is active. It does not stop the clock.
type Wait struct {
	// For is how long, up to 1h.
	For time.Duration `yaml:"for,shorthand"`
}

func (s Wait) about() About { return About{Text: "wait " + s.For.String()} }

func (s Wait) run(l *Lab, _ []*topology.Host) error {
	l.Watch.Wait(s.For)
	return nil
}

// Heal ends the faults that are active, the latest first, and finishes what they were in the way of. It
// has the bounds and the reach of those faults. If there is none, that is an error.
type Heal struct {
	// On limits it to the faults of some hosts. By default it ends all.
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s Heal) about() About {
	if s.On == "" {
		return About{Text: "heal"}
	}
	return change(s.On, "", "heal {on}")
}

func (s Heal) run(l *Lab, hosts []*topology.Host) error {
	faults := slices.DeleteFunc(l.Model.Active(), func(f *model.Fault) bool {
		return l.faults.get(f).unasked || s.On != "" && !slices.Contains(ids(hosts), f.Host)
	})
	if len(faults) == 0 {
		return errors.New("no fault is active")
	}
	return l.heal(faults)
}

// Together carries out steps at the same time, and ends when all have. An operation that fails because
// one of the others is in its way is tried again afterwards.
type Together struct {
	// Steps are from 2 to 100 faults: no check, wait, heal or together.
	Steps Steps `yaml:"steps,required,shorthand"`
	// Stagger is how long after the one before it each begins.
	Stagger time.Duration `yaml:"stagger,omitempty"`
}

func (s Together) about() (all About) {
	var texts, hosts []string
	for _, step := range s.Steps {
		about := step.about()
		on := string(cmp.Or(about.On, selector.Target))
		if about.Aimed {
			hosts = append(hosts, on)
		}
		texts = append(texts, strings.Replace(about.Text, "{on}", on, 1))
		all.Docker = all.Docker || about.Docker
		all.Bound, all.Needs = cmp.Or(all.Bound, about.Bound), append(all.Needs, about.Needs...)
	}
	all.Text, all.On, all.Aimed = strings.Join(texts, " and ")+", together", selector.Hosts(strings.Join(hosts, ",")), len(hosts) > 0
	return all
}

func (s Together) validate() error {
	if len(s.Steps) < 2 || len(s.Steps) > maxCount {
		return bad("steps", "it takes from 2 to %d steps, not %d", maxCount, len(s.Steps))
	}
	for _, step := range s.Steps {
		if word := Word(step); word == Word(s) || word == Word(Repeat{}) || step.about().Bound == "" {
			return bad("steps", "%s cannot be a part of together, which takes only faults", Word(step))
		}
		if err := Validate(step); err != nil {
			return fmt.Errorf("%s: %w", Word(step), err)
		}
	}
	return nil
}

func (s Together) run(l *Lab, _ []*topology.Host) error {
	hosts := make([][]*topology.Host, len(s.Steps))
	var texts []string
	uses, exclusive := map[*topology.Host]int{}, map[*topology.Host]string{}
	for i, step := range s.Steps {
		about, text, err := step.about(), "", error(nil)
		if hosts[i], text, err = l.aim(about); err != nil {
			return err
		}
		for _, h := range hosts[i] {
			if _, removes := step.(RemoveNode); removes || about.Fault != nil && about.Fault.Off {
				exclusive[h] = Word(step)
			}
			if uses[h]++; uses[h] > 1 && exclusive[h] != "" {
				return fmt.Errorf("no other step can act on %s during %s", h.ID, exclusive[h])
			}
		}
		texts = append(texts, text)
	}
	l.Record.Rename(strings.Join(texts, " and ") + ", together")
	for i, step := range s.Steps {
		l.disturb(step.about().Disturbance(ids(hosts[i])))
	}
	return blame.AtOnce(len(s.Steps), func(i int) error {
		time.Sleep(time.Duration(i) * s.Stagger)
		return run(l, s.Steps[i], hosts[i])
	})
}

// Repeat stands for its steps, written out several times. It never reaches a lab: see Unroll.
type Repeat struct {
	// Times is from 2 to 100.
	Times int `yaml:"times,required"`
	// Steps are any but repeat.
	Steps Steps `yaml:"steps,required"`
}

// about tells what the last of its steps leave to be proved.
func (s Repeat) about() About {
	all := About{Text: fmt.Sprintf("repeat %d steps", len(s.Steps))}
	for _, step := range s.Steps {
		_, heals := step.(Heal)
		switch about := step.about(); {
		case about.Arrivals:
			all.Arrivals, all.Bound = true, ""
		case about.Bound != "" || heals:
			all.Arrivals, all.Bound = false, "default"
		}
	}
	return all
}

func (s Repeat) validate() error {
	if len(s.Steps) == 0 || len(s.Steps) > maxCount {
		return bad("steps", "it takes from 1 to %d steps, not %d", maxCount, len(s.Steps))
	}
	if slices.ContainsFunc(s.Steps, func(step Step) bool { return Word(step) == Word(s) }) {
		return bad("steps", "one repeat cannot be a part of another")
	}
	return between("times", s.Times, 2, maxCount)
}

// Unroll writes out each Repeat.
func Unroll(list []Step) (flat []Step) {
	for _, step := range list {
		if repeat, ok := step.(Repeat); ok {
			flat = append(flat, slices.Repeat(repeat.Steps, repeat.Times)...)
		} else {
			flat = append(flat, step)
		}
	}
	return flat
}
