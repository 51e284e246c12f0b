package explore

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/runner/internal/sweep"
)

// maxSigns bounds the memory that an implementation with ever new words takes.
const maxSigns = 200_000

// feedback remembers what made the implementation do something new, and makes more cases like those.
type feedback struct {
	// seen counts the rounds that showed each sign.
	seen  map[sign]int
	leads []*lead
	// strikes holds a crash for each change that was listed and has not been struck. listed names all.
	strikes []sequence
	listed  map[string]bool
}

// lead is a variant, or a sequence of one round, that was the first to show some signs.
type lead struct {
	Case
	signs []sign
	// followed counts the cases that were made of it.
	followed int
}

// learn takes the parts of a case that passed. What a failure brings about is no reason to come back.
func (b *feedback) learn(c Case, o pool.Outcome) {
	if b.seen == nil {
		b.seen, b.listed = map[sign]int{}, map[string]bool{}
	}
	from, ran, passed := firstStep(o), len(o.History.Steps), o.Run.Verdict == reports.Pass
	s, generated := c.(sequence)
	if !generated {
		if passed {
			b.note(c, signsOf(o, from, ran))
		}
		return
	}
	rounds, _ := s.rehearse()
	for i, list := range rounds {
		to := from + len(list)
		if to > ran || !passed && (to == ran || len(o.Run.Failures) > 0 && o.Run.Failures[0].Step < to) {
			return
		}
		b.note(s.with(s.rounds[i]), signsOf(o, from, to))
		watched := slices.DeleteFunc(slices.Clone(s.rounds[i].faults), func(f fault) bool { return !f.move.Is(steps.Watched) })
		for _, step := range o.History.Steps[from:to] {
			if len(watched) == 1 && watched[0].point == "" {
				b.list(s.with(s.rounds[i]), step.Changes)
			}
		}
		from = to
	}
}

func (b *feedback) note(c Case, signs map[sign]bool) {
	found := &lead{Case: c}
	for sign := range signs {
		if b.seen[sign] == 0 && len(b.seen) >= maxSigns {
			continue
		}
		if b.seen[sign]++; b.seen[sign] == 1 {
			found.signs = append(found.signs, sign)
		}
	}
	if len(found.signs) > 0 {
		slices.Sort(found.signs)
		b.leads = append(b.leads, found)
	}
}

// list adds a strike at each new change of a watched round. It keeps the round's other faults, which may have led to the change.
func (b *feedback) list(watching sequence, changes []string) {
	for _, point := range sweep.Anywhere(changes) {
		key := point
		strike := watching.mapped(func(_ *round, f *fault) {
			if f.move.Is(steps.Watched) {
				f.point, key = point, f.move.Name+point
			}
		})
		if !b.listed[key] {
			b.listed[key], b.strikes = true, append(b.strikes, strike)
		}
	}
}

// promise is higher for a lead whose signs have stayed rare, and falls each time that it is followed.
func (b *feedback) promise(l *lead) (rarity float64) {
	for _, sign := range l.signs {
		rarity += 1 / float64(b.seen[sign])
	}
	return math.Sqrt(rarity) / float64(1+l.followed)
}

// follow draws a lead that fits by its promise, or returns nil.
func (b *feedback) follow(random *rand.Rand, fits func(Case) bool) Case {
	var chosen *lead
	total := 0.0
	for _, l := range b.leads {
		if fits(l.Case) {
			promise := b.promise(l)
			if total += promise; random.Float64()*total < promise {
				chosen = l
			}
		}
	}
	if chosen == nil {
		return nil
	}
	chosen.followed++
	return chosen.Case
}

// offspring returns a case that is like those which showed something new, or nil. Every other one ends in a strike
// while there are any. That comes last because a change that does not come again ends the plan.
func (b *feedback) offspring(random *rand.Rand) Case {
	var parent Case
	var strike []round
	if len(b.strikes) > 0 && random.IntN(2) == 0 {
		at := random.IntN(len(b.strikes))
		parent, strike = b.strikes[at], b.strikes[at].rounds
		b.strikes = slices.Delete(b.strikes, at, at+1)
	} else {
		parent = b.follow(random, func(c Case) bool { return !isSlow(c) })
	}
	var c sequence
	switch parent := parent.(type) {
	case variant:
		return parent.space.varied(random, parent.scenario)
	case sequence:
		c = parent.space.empty(parent.lab)
		c.roams = strike == nil
	default:
		return nil
	}
	kin := func(other Case) bool {
		s, generated := other.(sequence)
		return generated && s.space == c.space && !isSlow(s)
	}
	for i := range roundsPerPlan - len(strike) {
		if i > 0 || strike != nil {
			parent = b.follow(random, kin)
		}
		if parent == nil {
			break
		}
		const draws = 10
		for range draws {
			if longer := c.plus(c.space.mutated(random, parent.(sequence).rounds[0])); longer.with(slices.Concat(longer.rounds, strike)...).closed().legitimate() {
				c = longer
				break
			}
		}
	}
	if c = c.with(slices.Concat(c.rounds, strike)...); len(c.rounds) == 0 || !c.closed().legitimate() {
		return nil
	}
	return c.closed()
}

// isSlow reports whether a case is too slow to be worth following.
func isSlow(c Case) bool {
	s, generated := c.(sequence)
	return generated && slices.ContainsFunc(s.rounds, func(r round) bool { return r.has(steps.Slow) || r.dwell >= steps.UsualTimeout })
}

// mutated is the round with a fault before it or after it, with another in the place of one, or aimed and timed anew.
func (s *Space) mutated(random *rand.Rand, r round) round {
	r.faults = slices.Clone(r.faults)
	for i := range r.faults { // what it is changed into may make other changes
		r.faults[i].point = ""
	}
	const most = 4
	switch at, how := random.IntN(len(r.faults)), random.IntN(6); {
	case how < 2 && len(r.faults) < most:
		r.faults = slices.Insert(r.faults, 0, s.randomFault(random, true))
	case how < 4 && len(r.faults) < most:
		r.faults = slices.Insert(r.faults, at+1, s.randomFault(random, false))
	case how == 4 && len(r.faults) > 1:
		r.faults[at] = s.randomFault(random, false)
	default:
		r.faults[at], r.dwell = s.randomly(random, r.faults[at].move), s.randomDwell(random)
	}
	return r
}
