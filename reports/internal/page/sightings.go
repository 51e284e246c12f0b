package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// A flaw is recorded only now and then, so it is taken to last this long.
const flawLasts = time.Second

// sighting is the arrival of a packet that should not have arrived, or not like that. A leak and a
// loop stand until the end of the run, since only the first few packets are recorded.
type sighting struct {
	period
	invariant      history.Invariant
	path, receiver int
	what           string
	// excused is set if a path that is barred still delivered while its rule had time to take hold.
	excused bool
}

var damages = map[history.Damage]string{
	history.Repeated: "arrived more than once", history.Changed: "arrived changed", history.Rewritten: "arrived from another address",
	history.Exposed: "arrived with its private source", history.Misdelivered: "arrived where it must not",
}

// sightings lists them in the order of their times.
func (s *pathStates) sightings() (list []sighting) {
	h := s.h
	add := func(invariant history.Invariant, what string, all []history.Sighting) {
		for _, seen := range all {
			list = append(list, sighting{period{seen.At, max(s.end, seen.At) + time.Millisecond}, invariant, seen.Path, seen.Receiver, what, false})
		}
	}
	add(history.Isolate, "got through, though it is forbidden", h.Leaks)
	add(history.NoLoop, "a broadcast arrived more than once", h.Duplicates)
	for _, flaw := range h.Flaws {
		if 0 <= flaw.Path && flaw.Path < len(h.Paths) {
			if seen := s.sightingOf(flaw); !seen.excused || seen.invariant == history.Isolate {
				list = append(list, seen)
			}
		}
	}
	// Reading a history does not check these indexes.
	list = slices.DeleteFunc(list, func(seen sighting) bool {
		return min(seen.path, seen.receiver) < 0 || seen.path >= len(h.Paths) || seen.receiver >= len(h.Endpoints)
	})
	slices.SortStableFunc(list, func(a, b sighting) int { return cmp.Compare(a.from, b.from) })
	return list
}

func (s *pathStates) sightingOf(flaw history.Flaw) sighting {
	p := &s.h.Paths[flaw.Path]
	seen := sighting{
		period: period{flaw.At, flaw.At + flawLasts}, invariant: history.Intact, path: flaw.Path, receiver: p.To,
		what:    kindName(p) + " " + text(cmp.Or(damages[flaw.Damage], string(flaw.Damage))),
		excused: flaw.Damage != history.Exposed && s.excuses.covers(flaw.Path, flaw.At), // no fault lets a private address out
	}
	if flaw.Damage == history.Misdelivered {
		seen.receiver = flaw.Receiver
	}
	if p.Kind.Forbidden() {
		seen.invariant = history.Isolate
	}
	if seen.excused {
		seen.to = flaw.At + history.FlawSpacing
	}
	return seen
}
