package page

import (
	"cmp"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// act is a row of the timeline: a step, what it excused, or a check.
type act struct {
	// Kind is "step", "excuse" or "check".
	Kind    string         `json:"kind"`
	Step    int            `json:"step"`
	Text    string         `json:"text"`
	Remark  string         `json:"remark"`
	Verdict result.Verdict `json:"verdict,omitempty"`
	From    float64        `json:"from"`
	To      float64        `json:"to"`
	// Bars are the parts of that time which it took up.
	Bars [][2]float64 `json:"bars"`
	// Deadline is when a check's bound ran out, and Converged when every path was right; either may be zero.
	Deadline  float64 `json:"deadline,omitempty"`
	Converged float64 `json:"converged,omitempty"`
	// Blamed marks the step that the failure came of.
	Blamed    bool `json:"blamed,omitempty"`
	Withdrawn bool `json:"withdrawn,omitempty"`
	// SetUp marks what is drawn only along with the lab's set-up.
	SetUp bool `json:"setUp,omitempty"`
}

// setBars joins the periods that touch.
func (a *act) setBars(periods []period) {
	a.Bars = nil
	for _, p := range slices.SortedFunc(slices.Values(periods), func(a, b period) int { return cmp.Compare(a.from, b.from) }) {
		if last := len(a.Bars) - 1; last >= 0 && ms(p.from) <= a.Bars[last][1] {
			a.Bars[last][1] = max(a.Bars[last][1], ms(p.to))
		} else {
			a.Bars = append(a.Bars, [2]float64{ms(p.from), ms(p.to)})
		}
	}
	a.From, a.To = a.Bars[0][0], a.Bars[len(a.Bars)-1][1]
}

func actsOf(states *pathStates, run *result.Run, f *failure) []act {
	h, acts := states.h, []act{}
	for index, step := range h.Steps {
		var checks []act
		for _, c := range h.Checks {
			if c.Step == index {
				checks = append(checks, checkAct(c, run, f))
			}
		}
		first := len(acts)
		if step.Problem != nil || step.Acted > 0 || checks == nil || index == 0 {
			a := act{Kind: "step", Text: text(step.Text), Remark: text(step.Outcome), Blamed: f != nil && f.Step == index, SetUp: index == 0}
			a.setBars([]period{{step.Start, cmp.Or(step.End, states.end)}})
			if step.Problem != nil {
				a.Verdict, a.Remark, a.SetUp = run.Verdict, text(step.Problem.Text), false
			}
			acts = append(append(acts, a), states.excuses.acts(index)...)
			acts = append(acts, checks...)
		} else {
			acts = slices.Concat(acts, checks, states.excuses.acts(index))
		}
		acts = append(acts, unaskedActs(h, run, f, index)...)
		for i := first; i < len(acts); i++ {
			acts[i].Step = index
		}
	}
	return acts
}

func checkAct(c history.Check, run *result.Run, f *failure) act {
	a := act{Kind: "check", Text: text(string(c.Invariant)), Verdict: result.Skip, Remark: text(cmp.Or(c.LeftOut, "not judged"))}
	a.setBars([]period{{c.Clock, max(c.End, c.Clock)}})
	if c.Invariant == history.Hitless {
		a.setBars([]period{{c.Since, max(c.End, c.Since)}})
	} else if c.Bound > 0 {
		a.Deadline = ms(deadlineOf(c, run, -1))
	}
	judged := judgement(run, c)
	if judged != nil {
		a.Verdict, a.Remark = judged.Verdict, text(cmp.Or(judged.Reason, c.LeftOut))
		if judged.ConvergedMS > 0 {
			a.Converged = ms(c.Clock) + judged.ConvergedMS
		}
		if a.Verdict == result.Pass {
			a.Remark = passRemark(*judged)
		} else if waived(run, judged.Reason) {
			a.Verdict = result.Known
		}
	}
	if c.Invariant == history.Hitless && f != nil && f.judged == judged && f.invariant == history.Hitless {
		a.setBars([]period{f.period})
	}
	if c.Baseline {
		a.Text, a.SetUp = "baseline: "+a.Text, c.Invariant != history.Converge && !wrong(a.Verdict)
	}
	return a
}

func passRemark(c result.Check) string {
	m := result.Margin{Invariant: c.Invariant, MeasuredMS: c.ConvergedMS, BoundMS: c.BoundMS}
	if c.Invariant == history.Hitless {
		m.MeasuredMS = c.OutageMS
	}
	switch {
	case m.MeasuredMS > 0:
		return measured(m)
	case c.Invariant == history.Converge:
		return "right from the start"
	case c.Invariant == history.Hitless:
		return "no gap"
	}
	return ""
}

// waived reports whether a known issue accepts the failure that has a reason.
func waived(run *result.Run, reason string) bool {
	return run.Verdict == result.Known && reason == run.Reason ||
		slices.ContainsFunc(run.Failures, func(f result.Failure) bool { return f.Reason == reason && f.Waiver != "" })
}

// unaskedActs draws the failures that began in a step, and that no check and no step's problem shows.
// Most invariants hold at all times, and so can break with nothing having asked.
func unaskedActs(h *history.History, run *result.Run, f *failure, step int) (acts []act) {
	add := func(invariant history.Invariant, reason string, verdict result.Verdict, when period) {
		a := act{Kind: "check", Text: text(string(invariant)), Remark: text(reason), Verdict: verdict}
		a.setBars([]period{when})
		acts = append(acts, a)
	}
	if f != nil && f.unasked && f.Step == step {
		add(cmp.Or(f.invariant, run.Invariant), run.Reason, run.Verdict, f.period)
	}
	for _, other := range run.Failures {
		if _, asked := decisive(h, run, other.Reason); other.Step == step && other.Reason != run.Reason && asked == nil && h.Steps[step].Problem == nil {
			verdict, began := result.Fail, duration(other.BeganMS)
			if other.Waiver != "" {
				verdict = result.Known
			}
			add(other.Invariant, other.Reason, verdict, period{began, began})
		}
	}
	return acts
}

// judgement finds what the judge made of a check, or nil.
func judgement(run *result.Run, c history.Check) *result.Check {
	if i := slices.IndexFunc(run.Checks, func(j result.Check) bool { return j.Step == c.Step && j.Invariant == c.Invariant }); i >= 0 {
		return &run.Checks[i]
	}
	return nil
}

func wrong(v result.Verdict) bool { return v != result.Pass && v != result.Skip }
