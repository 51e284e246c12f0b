package history

import (
	"slices"
	"time"
)

// Expectation is what is asked of a path at one moment.
type Expectation string

// The expectations. From the baseline to the end, every open path has exactly one.
const (
	// Up is the default: its probes arrive.
	Up Expectation = "up"
	// Forbidden means that none may arrive.
	Forbidden Expectation = "forbidden"
	// Excused means that it is not judged, because a step may disturb it.
	Excused Expectation = "excused"
)

// Excuse is a time in which a step may disturb some paths.
type Excuse struct {
	// Step is the index of that step.
	Step int `json:"step"`
	// Paths indexes History.Paths, in order.
	Paths []int         `json:"paths"`
	From  time.Duration `json:"from"`
	// Until is zero while it lasts.
	Until time.Duration `json:"until,omitempty"`
	// Firm is set if hitless does not withdraw it: the paths are new, the scenario wants them down, or no
	// implementation could keep them up.
	Firm bool `json:"firm,omitempty"`
	// Unfiltered is set if the step itself took away the rules that filter and translate. No other excuses a private source.
	Unfiltered bool `json:"unfiltered,omitempty"`
}

// Covers reports whether the excuse holds at a moment.
func (e Excuse) Covers(at time.Duration) bool { return e.From <= at && (e.Until == 0 || at < e.Until) }

// Segment begins in a state that was seen to be right: every path worked, and no fault was active. It
// lasts until the next one, and no excuse reaches from one into another. The first begins at the baseline.
type Segment struct {
	// Step is the index of the step that saw it.
	Step int           `json:"step"`
	From time.Duration `json:"from"`
}

// ExcusesOf lists the excuses that a path has had.
func (h *History) ExcusesOf(path int) (excuses []Excuse) {
	for _, excuse := range h.Excuses {
		if _, has := slices.BinarySearch(excuse.Paths, path); has {
			excuses = append(excuses, excuse)
		}
	}
	return excuses
}

// Expected is what was asked of a path at a moment.
func (h *History) Expected(path int, at time.Duration) Expectation {
	switch {
	case slices.ContainsFunc(h.ExcusesOf(path), func(e Excuse) bool { return e.Covers(at) }):
		return Excused
	case h.Paths[path].Kind.Forbidden():
		return Forbidden
	}
	return Up
}
