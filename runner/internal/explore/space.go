// Package explore looks for failures that no scenario was written for. It makes plans and reads
// results, and knows no implementation.
package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/known"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Case is a plan that knows which edits keep it legitimate: a correct implementation passes it.
type Case interface {
	Plan() plan.Plan
	Faults() int
	// split returns the case as far as is needed to judge the step at an index, and the rest, if that
	// can run by itself.
	split(step int) (through, rest Case)
	// suspect is the part of a failing case to blame, if it is not going to be shrunk.
	suspect() Case
	// without returns what is left to learn from the case, now that another has failed, or nil.
	without(failing Case, hitless bool) Case
	// smaller lists simpler cases, the boldest first.
	smaller() []candidate
}

// Space numbers the cases for an implementation. Each is a function of the seed, the known issues and its number alone.
type Space struct {
	impl *fixtures.Implementation
	seed int64
	// fixed is what the user has said of the lab's size.
	fixed plan.Size
	moves []*steps.Move
	// leftOut names what known has kept out of the space, and why.
	known   *known.List
	leftOut []string
	// options are those in which impl differs from that of the usual space, and variations the spaces that have some.
	options    map[string]string
	usual      *Space
	variations []*Space
	scenarios  []plan.Plan
	// The systematic cases come before the random ones.
	sequences []sequence
	variants  []variant
}

// NewSpace makes the space of the faults that the manifest supports, and of the scenarios that apply to it.
// It lacks those that the known issues, which may be nil, say will fail.
func NewSpace(impl *fixtures.Implementation, scenarios []plan.Plan, fixed plan.Size, seed int64, issues *known.List) *Space {
	s := &Space{impl: impl, seed: seed, fixed: fixed, known: issues}
	s.usual, s.moves, s.scenarios = s, s.supportedMoves(), s.promising(scenarios)
	s.sequences, s.variants = s.systematicSequences(s.random(forSequences)), s.systematicVariants(s.random(forVariants))
	return s
}

// A case draws from the stream with its number. These are the other streams; the last two count downwards.
const (
	forSequences = -1 - iota
	forVariants
	forVariations
	firstBlock
	firstOffspring = -1 << 30
)

func (s *Space) random(n int) *rand.Rand { return rand.New(rand.NewPCG(uint64(s.seed), uint64(n))) }

// settle is the unit of all timing.
func (s *Space) settle() time.Duration { return max(s.impl.Settle(), leastDwell) }

// Case returns the nth case, from 0. Sequences and variants take turns, so that a short search has both.
func (s *Space) Case(n int) Case {
	random, under := s.random(n), s.under(n)
	if len(s.scenarios) > 0 {
		varies := n%2 == 1
		if n /= 2; varies && n < len(s.variants) {
			return s.variants[n]
		} else if varies {
			return s.randomVariant(random)
		}
	}
	if n < len(s.sequences) {
		return s.sequences[n]
	}
	return under.randomSequence(random)
}

// systematic reports whether the systematic sequences have yet to end at the nth case.
func (s *Space) systematic(n int) bool {
	if len(s.scenarios) > 0 {
		n /= 2
	}
	return n < len(s.sequences)
}

// roundsPerPlan is the most in one plan. Each is judged before the next can mend what it broke.
const roundsPerPlan = 4

// systematicSequences has the basic faults alone, then each way to be blind with each kind of news, then
// the other faults, then the basic ones again: in the cheapest odd labs, and after the faults that take a minute.
func (s *Space) systematicSequences(random *rand.Rand) []sequence {
	var basics, pairs, others []round
	var slow []sequence
	long := 2 * s.settle()
	for _, k := range s.moves {
		alone := round{faults: []fault{aimed(k, selector.Target)}, dwell: long}
		switch {
		case k.Is(steps.Slow):
			slow = append(slow, s.empty(richLab()).plus(alone))
		case k.Is(steps.Basic | steps.Watched):
			basics = append(basics, alone)
		default:
			others = append(others, alone)
		}
		if k.Is(steps.Expiring) {
			slow = append(slow, s.empty(richLab()).plus(round{faults: alone.faults, dwell: steps.UsualTimeout}))
		}
		for _, event := range s.moves {
			if !k.Is(steps.Blinding) || !event.Is(steps.News) {
				continue
			}
			first, second := aimed(k, selector.Target), aimed(event, "")
			if slices.Contains(k.Aims, selector.Nodes) && slices.Contains(event.Aims, selector.Nodes) {
				first.on, second.on = selector.Nodes, selector.Nodes
			}
			if k.Is(steps.Lasting) { // the blindness must have been noticed
				second.delay = long
			}
			pairs = append(pairs, round{faults: []fault{first, second}, dwell: long})
		}
	}
	rich := richLab()
	all := slices.Concat(s.pack(rich, shuffled(random, basics)), s.pack(rich, shuffled(random, pairs)), s.pack(rich, shuffled(random, others)))
	for _, odd := range cheapLabs()[:2] {
		all = append(all, s.pack(odd, shuffled(random, basics))...)
	}
	return append(all, s.pack(rich, shuffled(random, basics), slow...)...)
}

// aimed aims a move where it is wished, if it can go there, and gives it its largest count.
func aimed(k *steps.Move, wish selector.Hosts) fault {
	f := fault{move: k}
	if len(k.Counts) > 0 {
		f.count = slices.Max(k.Counts)
	}
	if slices.Contains(k.Aims, wish) {
		f.on = wish
	} else if len(k.Aims) > 0 {
		f.on = k.Aims[0]
	}
	return f
}

// pack deals rounds to as few plans as can take them, first to those that are begun. One that not even a fresh lab can take is left out.
func (s *Space) pack(size plan.Size, rounds []round, begun ...sequence) []sequence {
	packed := slices.DeleteFunc(begun, func(c sequence) bool { return !c.closed().legitimate() })
	for _, r := range rounds {
		at := slices.IndexFunc(packed, func(c sequence) bool { return len(c.rounds) < roundsPerPlan && c.plus(r).closed().legitimate() })
		if at >= 0 {
			packed[at] = packed[at].plus(r)
		} else if c := s.empty(size).plus(r); c.closed().legitimate() {
			packed = append(packed, c)
		}
	}
	for i, c := range packed {
		packed[i] = c.closed()
	}
	return packed
}

func (s *Space) empty(size plan.Size) sequence {
	return sequence{space: s, lab: s.fit(size), broadcast: s.impl.Lacks("feature:broadcast") == "", flows: true}
}

func (s sequence) plus(r round) sequence { return s.with(append(slices.Clip(s.rounds), r)...) }

func (s sequence) closed() sequence {
	return s.plus(round{faults: []fault{aimed(steps.NewWorkload, selector.Target)}})
}

func (s *Space) randomSequence(random *rand.Rand) sequence {
	c := s.empty(s.randomLab(random))
	for !c.closed().legitimate() {
		c = s.empty(s.randomLab(random))
	}
	for range pick(random, 1, 2, 3, 3, roundsPerPlan, roundsPerPlan) {
		r := round{dwell: s.randomDwell(random)}
		// A draw that is not legitimate after the faults before it is lost.
		for wanted, draws := pick(random, 1, 2, 2, 3, 3, 4), 0; len(r.faults) < wanted && draws < 20; draws++ {
			// Only a fault that lasts can overlap.
			f := s.randomFault(random, len(r.faults) == 0 && wanted > 1 && random.IntN(4) > 0)
			if longer := (round{faults: append(slices.Clip(r.faults), f), dwell: r.dwell}); c.plus(longer).closed().legitimate() {
				r = longer
			}
		}
		if len(r.faults) > 0 {
			c = c.plus(r)
		}
	}
	c.roams = true
	return c.closed()
}

// randomDwell is now and then just past a usual time-out.
func (s *Space) randomDwell(random *rand.Rand) time.Duration {
	if random.IntN(24) == 0 {
		return pick(random, leastLong, leastLong, 31*time.Second)
	}
	return s.settle() * pick[time.Duration](random, 0, 1, 2, 2, 6)
}

// randomFault draws none that takes a minute. If holding is set, it is one that others can overlap.
func (s *Space) randomFault(random *rand.Rand, holding bool) fault {
	among := slices.DeleteFunc(slices.Clone(s.moves), func(k *steps.Move) bool {
		return k.Is(steps.Slow) || holding && !k.Is(steps.Lasting|steps.Blinding)
	})
	return s.randomly(random, pick(random, among...))
}

// randomly aims, times and counts a move.
func (s *Space) randomly(random *rand.Rand, k *steps.Move) fault {
	f := fault{move: k, delay: s.settle() * pick[time.Duration](random, 0, 0, 0, 0, 1, 2, 3, 8) / 4}
	if len(k.Aims) > 0 {
		f.on = pick(random, append([]selector.Hosts{k.Aims[0]}, k.Aims...)...)
	}
	if len(k.Counts) > 0 {
		f.count = pick(random, k.Counts...)
	}
	return f
}
