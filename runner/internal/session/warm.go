package session

import (
	"context"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/engine"
)

// Pause ends a plan, and judges the lab as if its history ended there. If that is a pass, and every path has
// been seen right since the last action, it fills in the run and returns that history; the lab can then
// Resume. Otherwise it returns nil, and the caller must Finish.
func (s *Session) Pause(ctx context.Context, run *reports.Run) *history.History {
	s.paused = nil
	if s.request(ctx, engine.Request{Pause: true}); s.over || s.paused == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h := detached(s.history)
	h.End = s.paused
	s.judge.Advance()
	aside := s.judge.Aside(h, s.resumed)
	if aside.Conclude().Verdict != reports.Pass || !seenRight(h) {
		return nil
	}
	aside.Fill(run)
	return h
}

// Resume begins another plan after a Pause. It returns the index in the history that its first step will have.
func (s *Session) Resume(ctx context.Context, next engine.Resume) int {
	s.request(ctx, engine.Request{Resume: &next})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked, s.resumed = 0, len(s.history.Steps)
	return s.resumed
}

// seenRight reports whether a segment has begun since the last action.
func seenRight(h *history.History) bool {
	if len(h.Segments) == 0 {
		return false
	}
	return !slices.ContainsFunc(h.Steps[h.Segments[len(h.Segments)-1].Step+1:], func(step history.Step) bool { return step.Acted > 0 })
}

// detached copies what later events change in place. They only append to the rest.
func detached(h history.History) *history.History {
	h.Hosts, h.Endpoints, h.Steps = slices.Clone(h.Hosts), slices.Clone(h.Endpoints), slices.Clone(h.Steps)
	h.Excuses, h.Paths = slices.Clone(h.Excuses), slices.Clone(h.Paths)
	for i := range h.Paths {
		h.Paths[i].Spans = slices.Clone(h.Paths[i].Spans)
	}
	return &h
}
