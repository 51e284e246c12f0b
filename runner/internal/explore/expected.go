package explore

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/known"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// supportedMoves lists the moves that the manifest supports, but for those that are known to fail. One that is only
// known to lose packets stays, and need only converge.
func (s *Space) supportedMoves() (moves []*steps.Move) {
	for _, k := range steps.Moves(s.impl) {
		alone := plan.Plan{ID: "explore/" + k.Name, Needs: k.Wants, Steps: k.Steps(steps.Scene{On: selector.Target, Count: 1})}
		if len(alone.Lacking(s.impl)) > 0 {
			continue
		}
		expected := s.expects(alone)
		if at := slices.IndexFunc(expected, func(e known.Expected) bool { return e.Invariant != history.Hitless }); at >= 0 {
			s.leaveOut(alone.ID, expected[at])
			continue
		}
		if len(expected) > 0 {
			s.leaveOut("hitless of "+alone.ID, expected[0])
			rough := *k
			rough.Traits &^= steps.Gentle
			k = &rough
		}
		moves = append(moves, k)
	}
	return moves
}

// promising lists the scenarios that apply, but for those that a known failure would end.
func (s *Space) promising(scenarios []plan.Plan) []plan.Plan {
	return slices.DeleteFunc(slices.Clone(scenarios), func(p plan.Plan) bool {
		if len(p.Lacking(s.impl)) > 0 {
			return true
		}
		for _, e := range s.expects(p) {
			if e.Invariant == history.Converge {
				s.leaveOut(p.ID, e)
				return true
			}
		}
		return false
	})
}

func (s *Space) expects(p plan.Plan) []known.Expected {
	var words []string
	for _, step := range p.Steps {
		words = append(words, steps.Word(step))
	}
	return s.known.Expects(p.ID, s.impl.String(), words)
}

func (s *Space) leaveOut(what string, why known.Expected) {
	s.leftOut = append(s.leftOut, fmt.Sprintf("%s (%s)", what, why.Waiver))
}
