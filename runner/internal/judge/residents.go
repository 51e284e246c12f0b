package judge

import (
	"maps"

	"github.com/reconverge/reconverge/reports/history"
)

// residents are the addresses of workloads that stay through every round of noleak. A right network may learn of
// them one by one, as an OVN router does when each first asks for it. That ends when it knows them all.
type residents map[string]bool

func residentsOf(s *history.Snapshot) residents {
	r := residents{}
	for address, o := range ownersOf(nil, s) {
		r[address] = o.workload
	}
	return r
}

func (r residents) keep(others residents) {
	maps.DeleteFunc(r, func(address string, _ bool) bool { return !others[address] })
}

// form is an entry's text without the residents' addresses.
func (r residents) form(text string) string {
	return addressPattern.ReplaceAllStringFunc(text, func(word string) string {
		if addresses := named(word); len(addresses) == 1 && r[addresses[0]] {
			return "*"
		}
		return word
	})
}

// unbounded leaves, of each round's entries that differ only in which residents they name, the first. A second copy
// of an entry stays, since nothing limits the number of those.
func (r residents) unbounded(rounds [][]string) [][]string {
	left := make([][]string, len(rounds))
	for i, round := range rounds {
		texts, forms := map[string]bool{}, map[string]bool{}
		for _, text := range round {
			form := r.form(text)
			if texts[text] || !forms[form] {
				left[i] = append(left[i], text)
			}
			texts[text], forms[form] = true, true
		}
	}
	return left
}
