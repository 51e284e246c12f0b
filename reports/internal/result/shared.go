package result

import (
	"slices"

	"github.com/reconverge/reconverge/reports/internal/plain"
)

// manyScenarios is how many must have the same note for it to stand once, as one about the lab does.
const manyScenarios = 5

type implNote struct{ impl, text string }

// sharedNotes counts the scenarios that have each note, on each implementation.
type sharedNotes struct {
	order  []implNote
	counts map[implNote]int
}

func sharedNotesOf(groups []*Group) sharedNotes {
	s := sharedNotes{counts: map[implNote]int{}}
	for _, g := range groups {
		for _, text := range g.Notes() {
			note := implNote{g.Impl, text}
			if s.counts[note]++; s.counts[note] == manyScenarios {
				s.order = append(s.order, note)
			}
		}
	}
	return s
}

// without returns the notes of a group that are its own.
func (s sharedNotes) without(g *Group) []string {
	return slices.DeleteFunc(g.Notes(), func(text string) bool { return s.counts[implNote{g.Impl, text}] >= manyScenarios })
}

func (s sharedNotes) caveats() (list []Caveat) {
	for _, note := range s.order {
		list = append(list, Caveat{plain.Count(s.counts[note], "scenario"), note.impl, note.text})
	}
	return list
}
