package junit

import (
	"strings"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// verification is a suite of one case, the answer. The broken build's failures are only its output.
func verification(r *result.Result) suite {
	v := r.Verification
	facts := []result.Fact{{Name: "answer", Value: string(v.Answer)}}
	for i, side := range []result.Side{v.Broken, v.Fixed} {
		for _, fact := range result.Build(r, side.Impl) {
			fact.Name = []string{"broken.", "fixed."}[i] + fact.Name
			facts = append(facts, fact)
		}
	}
	lines := []string{plain.Line(result.Conclusion(v))}
	for _, run := range result.Exhibits(r) {
		lines = append(lines, run.Lines()...)
	}
	o := &outcome{
		Type:    plain.Line(string(v.Answer)),
		Message: plain.Clip(plain.Line(string(v.Answer)+": "+v.Reason), messageLimit),
		Text:    plain.Clip(strings.Join(lines, "\n"), caseLimit),
	}
	for _, g := range result.Groups(r) {
		lines = append(lines, output(g))
	}
	scenario := v.Scenario
	if len(r.Runs) > 0 {
		scenario = result.Title(&r.Runs[0])
	}
	c := testCase{
		Name:   plain.Line("verify " + scenario + " [" + result.Label(r, v.Broken.Impl) + "] against [" + result.Label(r, v.Fixed.Impl) + "]"),
		Class:  "reconverge.verify",
		Time:   seconds(r.DurationMS),
		Output: plain.Clip(strings.Join(lines, "\n"), caseLimit),
	}
	switch result.VerdictOf(v.Answer) {
	case result.Pass:
	case result.Fail:
		c.Failure = o
	default:
		c.Error = o
	}
	s := newSuite(r, "verify", facts)
	s.Time = c.Time
	s.add(c)
	return s
}
