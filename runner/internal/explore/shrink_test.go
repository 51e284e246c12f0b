package explore

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// containing stands for a bug that shows whenever one round has all of some kinds.
func containing(moves ...*steps.Move) func(Case) bool {
	return func(c Case) bool {
		return slices.ContainsFunc(c.(sequence).rounds, func(r round) bool {
			return !slices.ContainsFunc(moves, func(k *steps.Move) bool {
				return !slices.ContainsFunc(r.faults, func(f fault) bool { return f.move == k })
			})
		})
	}
}

func asking(fails func(Case) bool, each func(Case)) func([]Case) []bool {
	return func(cases []Case) (failed []bool) {
		for _, c := range cases {
			each(c)
			failed = append(failed, fails(c))
		}
		return failed
	}
}

func TestShrinkingEndsAtTheFaultsThatMatter(t *testing.T) {
	spaces := spaces(t)
	rapid.Check(t, func(t *rapid.T) {
		s := spaces.Draw(t, "space")
		whole := s.randomSequence(s.random(numbers.Draw(t, "n")))
		guilty := rapid.IntRange(0, len(whole.rounds)-1).Draw(t, "round")
		faults := whole.rounds[guilty].faults
		culprits := []*steps.Move{rapid.SampledFrom(faults).Draw(t, "one").move, rapid.SampledFrom(faults).Draw(t, "other").move}
		fails := containing(culprits...)

		attempts, width := 0, rapid.IntRange(1, 4).Draw(t, "width")
		small := shrink(whole.with(whole.rounds[:guilty+1]...), width, asking(fails, func(c Case) {
			attempts++
			checkLegitimate(t, s, c)
		}))
		if !fails(small) || attempts >= maxAttempts+width {
			t.Fatalf("%d attempts ended at %s", attempts, small.Plan().ID)
		}
		// What a culprit needs in order to be legitimate stays too, such as the workload that it removes.
		for _, next := range small.smaller() {
			if next.Faults() < small.Faults() && fails(next.Case) && attempts < maxAttempts {
				t.Fatalf("it stopped at %s, though %s fails", small.Plan().ID, next.Plan().ID)
			}
		}
	})
}

func TestShrinkingKeepsOnlyTheConditionsThatMatter(t *testing.T) {
	s := NewSpace(load(t, "l2pop")[0], examples, plan.Size{}, 1, nil)
	large := lab(2, 3, 2, 2, 2)
	variant, _ := s.asWritten(examples[0]).in(large)
	variant.delay, variant.hold = s.settle(), s.settle()
	for _, c := range []Case{s.empty(large).closed(), variant} {
		p := shrink(c, 2, asking(func(c Case) bool { return len(c.Plan().Lab.Layout) >= 3 }, func(Case) {})).Plan()
		waits := slices.ContainsFunc(p.Steps, func(step steps.Step) bool { return steps.Word(step) == "wait" })
		if !slices.Equal(p.Lab.Layout, []int{1, 1, 1}) || p.Lab.Tenants > 1 || waits {
			t.Errorf("a bug that needs three nodes and nothing else was left with %+v", p)
		}
	}
}
