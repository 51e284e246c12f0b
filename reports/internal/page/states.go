package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// pathStates turns paths into counts over time.
type pathStates struct {
	h   *history.History
	end time.Duration
	// forbidden marks the paths that no check ever wanted up, such as those between tenants.
	forbidden []bool
	excuses   *excuses
	// kinds names those that the history has, and kindOf indexes it for each path.
	kinds  []string
	kindOf []int
}

func newPathStates(h *history.History, run *result.Run) *pathStates {
	s := &pathStates{h: h, end: endOf(h), forbidden: make([]bool, len(h.Paths))}
	s.excuses = newExcuses(h, run, s.end+time.Millisecond)
	wanted := make([]bool, len(h.Paths))
	for _, c := range h.Checks {
		excused := make([]bool, len(h.Paths))
		for _, p := range c.Down {
			s.forbidden[p], excused[p] = true, true
		}
		for _, p := range c.Ignored {
			excused[p] = true
		}
		for p := range h.Paths {
			wanted[p] = wanted[p] || c.Invariant == history.Converge && !excused[p] && h.Paths[p].OpenAt(c.End)
		}
	}
	for p := range wanted {
		s.forbidden[p] = s.forbidden[p] && !wanted[p] || h.Paths[p].Kind.Forbidden()
		name := kindName(&h.Paths[p])
		if !slices.Contains(s.kinds, name) {
			s.kinds = append(s.kinds, name)
		}
		s.kindOf = append(s.kindOf, slices.Index(s.kinds, name))
	}
	return s
}

// endOf is the last moment that a history speaks of.
func endOf(h *history.History) (end time.Duration) {
	if h.End != nil {
		end = h.End.At
	}
	for _, s := range h.Steps {
		end = max(end, s.Start, s.End)
	}
	for _, e := range h.Services {
		end = max(end, e.At)
	}
	for _, p := range h.Paths {
		if n := len(p.Spans); n > 0 {
			end = max(end, p.Spans[n-1].Last)
		}
	}
	return max(end, time.Millisecond)
}

type period struct{ from, to time.Duration }

func (p period) holds(at time.Duration) bool { return p.from <= at && at < p.to }

func (p period) meets(q period) bool { return p.from < q.to && q.from < p.to }

// An interval is a time in which one path counts in one field of a point.
type interval struct {
	period
	field, kind int
}

// breakable is the earliest moment between two probes at which a path is likely to have broken: not
// before the last step that acted, nor before an excuse that began since.
func (s *pathStates) breakable(path int, between period) time.Duration {
	for _, step := range s.h.Steps {
		if step.Acted > 0 && between.holds(step.Start) {
			between.from = step.Start
		}
	}
	for _, e := range s.excuses.ofPath[path] {
		if e.meets(between) {
			return max(between.from, e.from)
		}
	}
	return between.from
}

// worst is the first moment of a period at which most paths delivered nothing, or its end if all did.
func (s *pathStates) worst(within period) time.Duration {
	var list []interval
	for path := range s.h.Paths {
		for _, i := range s.intervals(path) {
			if i.field != expected && i.field != forbidden && i.meets(within) {
				i.from = max(i.from, within.from)
				list = append(list, i)
			}
		}
	}
	moment, most := within.to, 0
	for _, p := range sweep(list) {
		if at, wrong := duration(float64(p[atMS]+1)), p[down]+p[excused]+p[leaked]; wrong > most && at <= within.to {
			moment, most = at, wrong
		}
	}
	return moment
}

// wanted is the field that a path counts in while it is probed.
func (s *pathStates) wanted(path int) int {
	if s.forbidden[path] {
		return forbidden
	}
	return expected
}

// intervals counts a path on demand only while it is wrong: a sample that once arrived says nothing of a later moment.
func (s *pathStates) intervals(paths ...int) []interval {
	var list []interval
	for _, i := range paths {
		p := &s.h.Paths[i]
		// No check asks that a broadcast arrives, only that it does not arrive twice.
		if len(p.Spans) == 0 || p.Kind == history.Broadcast {
			continue
		}
		closed := cmp.Or(p.Closed, s.end+time.Millisecond)
		add := func(from, to time.Duration, field int) {
			if to = min(to, closed); to > from {
				list = append(list, interval{period{from, to}, field, s.kindOf[i]})
			}
		}
		lose := func(from, to time.Duration, field int) {
			for _, e := range s.excuses.ofPath[i] {
				if e.from < to && from < e.to {
					add(from, e.from, field)
					add(max(from, e.from), min(to, e.to), excused)
					from = e.to
				}
			}
			add(from, to, field)
		}
		if !p.Kind.OnDemand() {
			add(p.Spans[0].First, closed, s.wanted(i))
		}
		for j, span := range p.Spans {
			next := closed
			if j+1 < len(p.Spans) {
				next = p.Spans[j+1].First
			}
			sure := min(next, span.Last+max(s.h.Lab.Period, time.Millisecond))
			if p.Kind.OnDemand() {
				if right := s.forbidden[i] != (span.Fate == history.Delivered); right {
					continue
				}
				add(span.First, next, s.wanted(i))
			}
			switch {
			case span.Fate == history.Sent:
			case s.forbidden[i] && span.Fate != history.Lost:
				add(span.First, sure, leaked)
			case !s.forbidden[i] && span.Fate != history.Delivered:
				if span.Fate == history.Late && p.Kind != history.NewTCP { // it waited for the path to come back
					sure = min(next, max(sure, span.Arrived))
				}
				lose(span.First, sure, down)
				lose(sure, next, unsure)
			case !s.forbidden[i] && j+1 < len(p.Spans) && next-span.Last > 3*s.h.Lab.Period: // it is in rotation
				lose(s.breakable(i, period{sure, next}), next, unsure)
			}
		}
	}
	return list
}
