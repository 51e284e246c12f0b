package explore

import (
	"maps"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Variation is an implementation with another value for one option.
type Variation struct {
	Impl    *fixtures.Implementation
	options map[string]string
}

// Variations lists those of the options that the user has left open, if the machine has their programs.
func Variations(impl *fixtures.Implementation) (all []Variation) {
	choices := impl.Choices()
	for _, name := range slices.Sorted(maps.Keys(choices)) {
		for _, value := range choices[name] {
			options := map[string]string{name: value}
			if other, err := impl.With(options); err == nil && len(other.Missing()) == 0 {
				all = append(all, Variation{other, options})
			}
		}
	}
	return all
}

// Varying adds variations to the space. Each ends the systematic part with some basic faults, and those that only it has.
func (s *Space) Varying(variations []Variation) *Space {
	random := s.random(forVariations)
	for _, v := range variations {
		other := &Space{impl: v.Impl, seed: s.seed, fixed: s.fixed, known: s.known, options: v.options, usual: s}
		other.moves = other.supportedMoves()
		var own, basics []round
		for _, k := range other.moves {
			if alone := (round{faults: []fault{aimed(k, selector.Target)}, dwell: 2 * other.settle()}); s.move(k.Name) == nil {
				own = append(own, alone)
			} else if k.Is(steps.Basic) {
				basics = append(basics, alone)
			}
		}
		rounds := slices.Concat(own, shuffled(random, basics)[:min(len(basics), roundsPerPlan)])
		s.variations, s.sequences = append(s.variations, other), append(s.sequences, other.pack(richLab(), rounds)...)
	}
	return s
}

// move finds one by its name, or returns nil.
func (s *Space) move(name string) *steps.Move {
	if at := slices.IndexFunc(s.moves, func(k *steps.Move) bool { return k.Name == name }); at >= 0 {
		return s.moves[at]
	}
	return nil
}

// under is the space of the nth case, if that is random. Neighbours share it, so that they can share a lab.
func (s *Space) under(n int) *Space {
	const neighbours = 8
	if random := s.random(firstBlock - n/neighbours); len(s.variations) > 0 && random.IntN(2) == 0 {
		return pick(random, s.variations...)
	}
	return s
}

// in moves the sequence to another space, if that has all its moves.
func (s sequence) in(other *Space) (moved sequence, ok bool) {
	if other == s.space || slices.ContainsFunc(s.faults(), func(f fault) bool { return other.move(f.move.Name) == nil }) {
		return s, false
	}
	moved = s.mapped(func(_ *round, f *fault) { f.move = other.move(f.move.Name) })
	like := other.empty(s.lab)
	moved.space, moved.lab, moved.broadcast = other, like.lab, s.broadcast && like.broadcast
	return moved, true
}
