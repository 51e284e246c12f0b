package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// fault is a move, aimed and timed.
type fault struct {
	move *steps.Move
	on   selector.Hosts
	// delay comes before it, and moves it against the implementation's timers.
	delay time.Duration
	// count and point are as in a scene.
	count int
	point string
}

func (f fault) name() string {
	switch {
	case !f.move.Is(steps.Watched):
		return f.move.Name
	case f.point == "":
		return "watch-" + f.move.Name
	}
	return "crash-" + f.move.Name
}

// round is faults that overlap. It ends with all of them healed, and the network judged.
type round struct {
	faults []fault
	// dwell is how long the lasting ones stay after the last has begun.
	dwell time.Duration
	// lenient is set if it is known not to be hitless, and need only converge.
	lenient bool
}

// leastDwell gives the implementation the time to feel a lasting fault.
const leastDwell = 300 * time.Millisecond

// leastLong is the dwell from which a fault outlasts a usual time-out.
const leastLong = 11 * time.Second

func (r round) has(t steps.Trait) bool {
	return slices.ContainsFunc(r.faults, func(f fault) bool { return f.move.Is(t) })
}

func (r round) gentle() bool {
	return !r.lenient && !slices.ContainsFunc(r.faults, func(f fault) bool { return !f.move.Is(steps.Gentle) })
}

func (r round) name() string {
	var names []string
	for _, f := range r.faults {
		names = append(names, f.name())
	}
	return strings.Join(names, "+")
}

// sequence is a generated case. It is edited as faults, never as steps, so that no edit can part a
// fault from its healing or its checks.
type sequence struct {
	space  *Space
	lab    plan.Size
	rounds []round
	// broadcast and flows add probes. A lab has those of its first plan, so all have both until they are shrunk.
	broadcast, flows bool
	// roams is set if its lab was drawn at random, so that a warm one of another size serves as well.
	roams bool
}

// rehearse returns each round's steps and the lab that they leave, or nothing if the sequence is not legitimate.
func (s sequence) rehearse() (rounds [][]steps.Step, m *sketch) {
	m = newSketch(s.lab)
	if !m.heal() {
		return nil, nil
	}
	for _, r := range s.rounds {
		var list []steps.Step
		at := steps.Scene{Settle: s.space.settle()}
		for i, f := range r.faults {
			// Crash upon crash would run into a service's start limit, which is the lab's and no defect.
			repeated := slices.ContainsFunc(r.faults[:i], func(other fault) bool { return other.move == f.move && other.on == f.on })
			if at.On, at.Count, at.Point = f.on, f.count, f.point; repeated || !m.apply(f) {
				return nil, nil
			}
			if f.delay > 0 {
				list = append(list, steps.Wait{For: f.delay})
			}
			list = append(list, f.move.Steps(at)...)
			at.Hindered = at.Hindered || f.move.Is(steps.Lasting)
		}
		if len(r.faults) == 0 || len(r.faults) > 1 && r.has(steps.Alone) || !m.heal() {
			return nil, nil
		}
		rounds = append(rounds, append(list, r.ending()...))
	}
	return rounds, m
}

var convergeFlows = steps.Converge{Paths: steps.Paths{Kinds: []string{"udp-flow"}}}

func (r round) ending() (list []steps.Step) {
	if r.has(steps.Lasting) {
		list = append(list, steps.Wait{For: max(r.dwell, leastDwell)}, steps.Heal{})
	}
	var packets steps.Step = steps.Converge{}
	if r.gentle() {
		packets = steps.Hitless{}
	}
	list = append(list, packets)
	if r.has(steps.ReusesAddress) {
		list = append(list, convergeFlows)
	}
	return append(list, steps.Match{IfListed: true}, steps.Unique{})
}

func (s sequence) legitimate() bool {
	rounds, _ := s.rehearse()
	return len(rounds) > 0
}

func (s sequence) name() string {
	var names []string
	for _, r := range s.rounds {
		names = append(names, r.name())
	}
	return strings.Join(names, ",")
}

// Plan is named for its faults, so that a known-issues file can list what is known of one of them. The
// name keeps its end, if it is longer than a scenario file allows.
func (s sequence) Plan() plan.Plan {
	rounds, _ := s.rehearse()
	name := s.name()
	p := plan.Plan{ID: "explore/" + name[max(0, len(name)-192):], Lab: s.lab, Options: s.space.options, Steps: slices.Concat(rounds...)}
	if s.flows {
		p.Steps = append(p.Steps, convergeFlows)
	}
	if s.broadcast {
		p.Steps = append(p.Steps, steps.NoLoop{})
	}
	return p
}

func (s sequence) faults() (all []fault) {
	for _, r := range s.rounds {
		all = append(all, r.faults...)
	}
	return all
}

// Faults counts them as a person would: a fault, its healing and what the runtime owes it are one.
func (s sequence) Faults() int { return len(s.faults()) }

func (s sequence) with(rounds ...round) sequence {
	s.rounds = rounds
	return s
}

func (s sequence) split(step int) (through, rest Case) {
	rounds, _ := s.rehearse()
	ran := 0
	for ; ran < len(rounds) && step >= 0; ran++ {
		step -= len(rounds[ran])
	}
	ran = max(ran, 1)
	// The closing round alone is not worth a lab.
	if after := s.with(s.rounds[ran:]...); len(after.rounds) > 1 && after.legitimate() {
		rest = after
	}
	return s.with(s.rounds[:ran]...), rest
}

// suspect is the last round. If that only adds a workload, the one before has a part in it.
func (s sequence) suspect() Case {
	from := len(s.rounds) - 1
	if last := s.rounds[from].faults; len(last) == 1 && last[0].move == steps.NewWorkload {
		from = max(0, from-1)
	}
	return s.with(s.rounds[from:]...)
}

// without leaves out the round in which the case would do again what is known to fail. If that is only to
// lose packets where none may be lost, the round stays and need only converge.
func (s sequence) without(failing Case, hitless bool) Case {
	other, generated := failing.(sequence)
	if !generated || other.space.options != nil && other.space != s.space {
		return s
	}
	wanted, matched := other.faults(), 0
	hitless = hitless && other.rounds[len(other.rounds)-1].gentle()
	for i, r := range s.rounds {
		if len(other.rounds) == 1 {
			matched = 0
		}
		for _, f := range r.faults {
			if matched < len(wanted) && f.name() == wanted[matched].name() && (!hitless || r.gentle()) && (r.dwell >= leastLong || !other.needsLong()) {
				matched++
			}
		}
		if matched == len(wanted) && hitless {
			s.rounds = slices.Clone(s.rounds)
			s.rounds[i].lenient, matched = true, matched-1
		} else if matched == len(wanted) {
			if rest := s.with(slices.Delete(slices.Clone(s.rounds), i, i+1)...); rest.legitimate() {
				return rest.without(failing, hitless)
			}
			return nil
		}
	}
	return s
}

func (s sequence) needsLong() bool {
	return slices.ContainsFunc(s.rounds, func(r round) bool { return r.has(steps.Lasting) && r.dwell >= leastLong })
}

// mapped returns the sequence with each fault and round edited.
func (s sequence) mapped(edit func(*round, *fault)) sequence {
	s.rounds = slices.Clone(s.rounds)
	for i := range s.rounds {
		r := &s.rounds[i]
		r.faults = slices.Clone(r.faults)
		for j := range r.faults {
			edit(r, &r.faults[j])
		}
	}
	return s
}

func (s sequence) smaller() (all []candidate) {
	add := func(idea string, c sequence) {
		if c.legitimate() {
			all = append(all, candidate{idea, c})
		}
	}
	fewer := func(rounds ...round) {
		c := s.with(slices.DeleteFunc(rounds, func(r round) bool { return len(r.faults) == 0 })...)
		if c.Faults() < s.Faults() {
			add(c.name(), c)
		}
	}
	last := s.rounds[len(s.rounds)-1]
	fewer(last)
	for _, f := range last.faults {
		fewer(round{[]fault{f}, last.dwell, last.lenient})
	}
	if len(s.rounds) > 2 {
		fewer(slices.Clone(s.rounds[len(s.rounds)-2:])...)
	}
	// A warm lab's past is long, so it goes in halves, then in quarters.
	for size := len(s.rounds) / 2; size > 1; size /= 2 {
		for i := 0; i+size < len(s.rounds); i += size {
			fewer(slices.Delete(slices.Clone(s.rounds), i, i+size)...)
		}
	}
	for i := range s.rounds {
		fewer(slices.Delete(slices.Clone(s.rounds), i, i+1)...)
	}
	for i, r := range s.rounds {
		for j := range r.faults {
			rounds := slices.Clone(s.rounds)
			rounds[i].faults = slices.Delete(slices.Clone(r.faults), j, j+1)
			fewer(rounds...)
		}
	}

	if usual, ok := s.in(s.space.usual); ok {
		add("usual options", usual)
	}
	add("least counts", s.mapped(func(_ *round, f *fault) {
		if f.count > 0 {
			f.count = f.move.Counts[0]
		}
	}))
	prompt := s.mapped(func(r *round, f *fault) { r.dwell, f.delay = 0, 0 })
	plainest := prompt
	plainest.lab, plainest.broadcast, plainest.flows = s.space.fit(smallestLab()), false, false
	add("everything", plainest)
	for _, lab := range s.space.smallerLabs(s.lab) {
		c := s
		c.lab = lab.size
		add(lab.idea, c)
	}
	silent := s
	silent.broadcast = false
	add("no broadcasts", silent)
	silent = s
	silent.flows = false
	add("no flows", silent)
	add("no waiting", prompt)
	add("no delays", s.mapped(func(_ *round, f *fault) { f.delay = 0 }))
	add("one node", s.mapped(func(_ *round, f *fault) {
		if f.on == selector.Nodes {
			f.on = selector.Target
		}
	}))
	return all
}
