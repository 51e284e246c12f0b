package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const pairLimit = 200

// failure says where in its history a run went wrong. It looks for what the verdict speaks of, and judges nothing.
type failure struct {
	// Step is the index of the step that it came of.
	Step     int    `json:"step"`
	StepText string `json:"stepText"`
	When     string `json:"when"`
	// Moment is the one that shows it best.
	Moment   float64 `json:"moment"`
	Pairs    []pair  `json:"pairs,omitempty"`
	PairsCut int     `json:"pairsCut,omitempty"`
	// Summary counts the pairs, and names the first few.
	Summary string `json:"summary,omitempty"`

	period
	invariant history.Invariant
	// judged is the judgement that decided the run, or nil, and since is when the paths were last checked before it.
	judged *result.Check
	since  time.Duration
	// unasked is set if neither a check nor a step has a row that shows it.
	unasked bool
	// places finds a pair while they are being collected.
	places map[[2]string]int
}

// pair is two endpoints, and what was wrong between them.
type pair struct {
	From string   `json:"from"`
	To   string   `json:"to"`
	What []string `json:"what"`
}

// locate returns nil for a run in which nothing went wrong.
func locate(states *pathStates, run *result.Run, crashes []crash) *failure {
	h := states.h
	if !wrong(run.Verdict) || len(h.Steps) == 0 {
		return nil
	}
	f := &failure{invariant: run.Invariant, places: map[[2]string]int{}}
	judged, asked := decisive(h, run, run.Reason)
	stored := result.Deciding(run)
	if f.judged = judged; stored != nil {
		f.since = duration(stored.SinceMS)
	}
	troubled := slices.IndexFunc(h.Steps, func(s history.Step) bool { return s.Problem != nil || s.End == 0 })
	crashed := len(crashes) > 0 && crashes[0].decides
	seen := slices.DeleteFunc(states.sightings(), func(s sighting) bool {
		return s.excused || s.from < f.since-time.Millisecond || s.invariant != run.Invariant && (run.Verdict != result.Error || judged != nil || troubled >= 0 || s.invariant == history.Intact)
	})
	switch {
	case len(seen) > 0:
		f.atSightings(h, seen)
		f.summarize("had such packets")
		f.unasked = asked == nil
	case judged == nil && troubled >= 0:
		step := h.Steps[troubled]
		if f.at(cmp.Or(step.End, states.end), "the step ended at %s"); crashed {
			f.at(duration(crashes[0].At), "the service ended at %s")
		}
		f.Step, f.StepText = troubled, text(step.Text)
		return f
	case judged == nil:
		f.at(states.end, "the run ended at %s")
	case judged.Invariant == history.Hitless:
		f.atGap(states, judged, asked)
		f.summarize("lost probes in that time")
	case asked != nil:
		f.atCheck(states, run, *asked)
		f.summarize("had a wrong path then")
	case crashed:
		f.at(duration(crashes[0].At), "the service ended at %s")
	case stored != nil:
		f.at(duration(stored.BeganMS), "it began at %s")
	default:
		f.at(states.end, "the run ended at %s")
	}
	f.unasked = f.unasked || judged != nil && asked == nil
	if stored != nil && 0 <= stored.Step && stored.Step < len(h.Steps) {
		f.Step = stored.Step
	} else {
		f.Step = blamed(h, judged, f.from)
	}
	f.StepText = text(h.Steps[f.Step].Text)
	return f
}

// decisive finds the judgement that went wrong for a reason, and the check that asked for it. Either may be nil.
func decisive(h *history.History, run *result.Run, reason string) (*result.Check, *history.Check) {
	i := slices.IndexFunc(run.Checks, func(c result.Check) bool { return wrong(c.Verdict) && c.Reason == reason })
	if i < 0 {
		return nil, nil
	}
	judged := &run.Checks[i]
	if i := slices.IndexFunc(h.Checks, func(c history.Check) bool { return c.Step == judged.Step && c.Invariant == judged.Invariant }); i >= 0 {
		return judged, &h.Checks[i]
	}
	return judged, nil
}

// blamed is for an error, and for a result that lists no failures: it is the last step that had acted
// by a moment, of those that the judge can have meant.
func blamed(h *history.History, judged *result.Check, at time.Duration) (index int) {
	named := judged != nil && slices.ContainsFunc(h.Steps, func(s history.Step) bool { return s.Text == judged.After })
	for i, step := range h.Steps {
		if step.Acted > 0 && step.Start <= at+h.Lab.Period && (!named || step.Text == judged.After) {
			index = i
		}
	}
	return index
}

// summarize puts the pairs with most wrong paths first, and cuts the list.
func (f *failure) summarize(what string) {
	const named = 3
	slices.SortStableFunc(f.Pairs, func(a, b pair) int { return len(b.What) - len(a.What) })
	f.Pairs, f.PairsCut = f.Pairs[:min(len(f.Pairs), pairLimit)], max(0, len(f.Pairs)-pairLimit)
	var names []string
	for _, p := range f.Pairs[:min(len(f.Pairs), named)] {
		names = append(names, p.From+" → "+p.To)
	}
	if len(f.Pairs) > named {
		names = append(names, "…")
	}
	if names != nil {
		f.Summary = plain.Count(len(f.places), "pair") + " " + what + ": " + strings.Join(names, ", ")
	}
}

func (f *failure) at(moment time.Duration, format string) {
	f.period, f.Moment, f.When = period{moment, moment}, ms(moment), fmt.Sprintf(format, clock(ms(moment)))
}

// atSightings opens when every pair that it lists has been seen.
func (f *failure) atSightings(h *history.History, seen []sighting) {
	f.at(seen[0].from, "first seen at %s")
	f.invariant = seen[0].invariant
	for _, s := range seen {
		if s.from < seen[0].to && f.addPair(h, h.Paths[s.path].From, s.receiver, s.what) {
			f.to, f.Moment = s.from, ms(s.from)
		}
	}
}

// atCheck opens when the bound of converge ran out, and when any other check was made.
func (f *failure) atCheck(states *pathStates, run *result.Run, c history.Check) {
	f.at(c.End, "checked at %s")
	fields := []int{down, unsure, leaked}
	if deadline := deadlineOf(c, run, -1); c.Invariant == history.Converge && deadline <= c.End {
		f.at(deadline, "the bound ran out at %s")
	}
	if f.addPaths(states, period{f.from, f.from + 1}, fields) || c.Invariant != history.Converge {
		return
	}
	// The paths were up at that moment, so they have broken again, before it or since.
	var last interval
	for path := range states.h.Paths {
		for _, i := range states.intervals(path) {
			if (i.field == down || i.field == excused) && i.from <= c.End && i.from > last.from && !listed(c.Down, path) && !listed(c.Ignored, path) {
				last = i
			}
		}
	}
	if last.from > c.Clock {
		f.at(last.from, "paths were last lost at %s")
		f.Moment = ms(last.from + time.Millisecond)
		f.addPaths(states, period{f.from, f.from + 1}, append(fields, excused))
	}
}

// atGap finds the first gap that outgrew the budget, or else the longest, and opens once the paths
// in rotation have had time to show it.
func (f *failure) atGap(states *pathStates, judged *result.Check, asked *history.Check) {
	f.invariant = history.Hitless
	budget, since := duration(judged.BoundMS), max(f.since, firstFault(states.h))
	var gaps []period
	for path, p := range states.h.Paths {
		if p.Kind == history.HeldTCP && (asked == nil || !asked.NamesHeld) || p.Kind.OnDemand() {
			continue
		}
		for _, i := range states.intervals(path) {
			if i.field == down && i.to > since {
				gaps = append(gaps, i.period)
			}
		}
	}
	if len(gaps) == 0 {
		f.at(states.end, "the run ended at %s")
		return
	}
	f.period = slices.MinFunc(gaps, func(a, b period) int {
		return cmp.Or(cmp.Compare(min(b.to-b.from, budget), min(a.to-a.from, budget)), cmp.Compare(a.from, b.from))
	})
	f.Moment = ms(states.worst(period{f.from, min(f.to, f.from+budget+duration(judged.RotationMS))}))
	f.When = fmt.Sprintf("the gap began at %s and lasted until %s", clock(ms(f.from)), clock(ms(min(f.to, states.end))))
	f.addPaths(states, f.period, []int{down})
}

// addPaths lists the paths that count in one of the fields at some time of a period, and reports whether there were any.
func (f *failure) addPaths(states *pathStates, within period, fields []int) bool {
	for path, p := range states.h.Paths {
		if slices.ContainsFunc(states.intervals(path), func(i interval) bool { return slices.Contains(fields, i.field) && i.meets(within) }) {
			f.addPair(states.h, p.From, p.To, states.kinds[states.kindOf[path]])
		}
	}
	return len(f.Pairs) > 0
}

// addPair reports whether the pair is new.
func (f *failure) addPair(h *history.History, from, to int, what string) bool {
	p := pair{endpointName(h.Endpoints[from]), endpointName(h.Endpoints[to]), []string{what}}
	i, met := f.places[[2]string{p.From, p.To}]
	if !met {
		f.places[[2]string{p.From, p.To}], f.Pairs = len(f.Pairs), append(f.Pairs, p)
	} else if !slices.Contains(f.Pairs[i].What, what) {
		f.Pairs[i].What = append(f.Pairs[i].What, what)
	}
	return !met
}
