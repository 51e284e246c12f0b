package explore

import (
	"fmt"
	"slices"
)

// candidate is a simpler case. One that does not fail rules out the later ones with its idea.
type candidate struct {
	idea string
	Case
}

// fingerprint is the same for cases that run alike.
func fingerprint(c Case) string {
	p := c.Plan()
	return fmt.Sprintf("%s %v %v %#v", p.ID, p.Lab, p.Options, p.Steps)
}

// maxAttempts bounds the labs that one shrinking takes.
const maxAttempts = 40

// shrink returns the simplest failing case that it finds. try runs up to width cases at once, and says
// which of them failed, or returns nil to give up.
func shrink(c Case, width int, try func([]Case) []bool) Case {
	tried := map[string]bool{fingerprint(c): true}
	for attempts := 0; attempts < maxAttempts; {
		var batch []candidate
		var cases []Case
		for _, next := range c.smaller() {
			same := func(other candidate) bool { return fingerprint(other) == fingerprint(next) }
			if len(batch) < width && !tried[next.idea] && !tried[fingerprint(next)] && !slices.ContainsFunc(batch, same) {
				batch, cases = append(batch, next), append(cases, next.Case)
			}
		}
		if len(batch) == 0 {
			break
		}
		failed := try(cases)
		if failed == nil {
			break
		}
		for i, next := range batch {
			if !failed[i] {
				tried[next.idea], tried[fingerprint(next)] = true, true
			}
		}
		if first := slices.Index(failed, true); first >= 0 {
			c = cases[first]
			tried[fingerprint(c)] = true
		}
		attempts += len(batch)
	}
	return c
}
