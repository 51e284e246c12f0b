package model

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

type excuse struct {
	history.Excuse
	index int
	// during, while it is active, keeps any check from ending the excuse.
	during *Fault
	// newPaths marks the excuse of the paths that its step opened.
	newPaths bool
	changed  bool
}

// excuses keeps the excuses that still last, and those whose end has yet to be told.
type excuses struct {
	list  []*excuse
	count int
}

// add does nothing for an excuse with no paths.
func (x *excuses) add(e excuse) {
	if len(e.Paths) > 0 {
		e.index, e.changed = x.count, true
		x.list, x.count = append(x.list, &e), x.count+1
	}
}

// extend excuses a path that a step has opened.
func (x *excuses) extend(by step, path int) {
	for _, e := range slices.Backward(x.list) {
		if e.newPaths && e.Step == by.index && e.Until == 0 {
			e.Paths, e.changed = append(e.Paths, path), true
			return
		}
	}
	x.add(excuse{Excuse: history.Excuse{Step: by.index, Paths: []int{path}, From: by.start, Firm: true}, newPaths: true})
}

// end ends each excuse for those of its paths that are over, and lets it go on for the others.
func (x *excuses) end(at time.Duration, over func(e *excuse, path int) bool) {
	for _, e := range x.lasting() {
		var ended, rest []int
		for _, path := range e.Paths {
			if over(e, path) {
				ended = append(ended, path)
			} else {
				rest = append(rest, path)
			}
		}
		if len(ended) == 0 {
			continue
		}
		goesOn := *e
		goesOn.Paths = rest
		e.Paths, e.Until, e.changed = ended, max(at, e.From), true
		x.add(goesOn)
	}
}

func (x *excuses) lasting() []*excuse {
	return slices.DeleteFunc(slices.Clone(x.list), func(e *excuse) bool { return e.Until != 0 })
}

// paths returns the paths of the lasting excuses that match.
func (x *excuses) paths(match func(*excuse) bool) map[int]bool {
	set := map[int]bool{}
	for _, e := range x.lasting() {
		if match(e) {
			for _, path := range e.Paths {
				set[path] = true
			}
		}
	}
	return set
}

func (x *excuses) news() (updates []history.ExcuseUpdate) {
	for _, e := range x.list {
		if e.changed {
			update := history.ExcuseUpdate{Index: e.index, Excuse: e.Excuse}
			update.Paths = slices.Clone(e.Paths)
			updates, e.changed = append(updates, update), false
		}
	}
	x.list = x.lasting()
	return updates
}
