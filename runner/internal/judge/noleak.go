package judge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// LeastRounds is how many noleak needs. What grows only once may be a cache that has filled.
const LeastRounds = 3

// roundsBefore lists the checks of noleak before a step. Each ends a round.
func roundsBefore(h *history.History, step int) []history.Check {
	return slices.DeleteFunc(slices.Clone(h.Checks), func(c history.Check) bool { return c.Invariant != history.NoLeak || c.Step >= step })
}

// noleak judges the end of a round, if that can be compared with the one before.
func noleak(h *history.History, c history.Check, f Finding) Finding {
	if len(c.Excused) > 0 {
		return f.with(reports.Error, "a fault is active at the end of a round of noleak; heal it first")
	}
	if rounds, s := roundsBefore(h, c.Step), readingOf(h, c); len(rounds) > 0 && s != nil {
		last := rounds[len(rounds)-1]
		switch before := readingOf(h, last); {
		case last.Clock == c.Clock:
			return f.with(reports.Error, "nothing was done since the last check of noleak, so nothing is proved")
		case before == nil || len(before.Hosts) != len(s.Hosts) || !maps.Equal(population(before, s), population(s, before)):
			return f.with(reports.Error, "the round ends with other numbers of nodes or workloads than the one before, so noleak cannot compare them")
		}
	}
	return state(h, c, f)
}

// population counts a snapshot's workloads by node. Nodes that the other snapshot lacks count as one.
func population(s, other *history.Snapshot) map[string]int {
	counts := map[string]int{}
	for _, w := range s.Workloads {
		if !slices.ContainsFunc(other.Hosts, func(host history.HostState) bool { return host.ID == w.Node }) {
			w.Node = ""
		}
		counts[w.Node]++
	}
	return counts
}

// pile is the entries of one kind in one place.
type pile struct {
	place, kind string
	// pooled marks processes and open files, of which a right program may keep a pool that fills over some rounds.
	pooled bool
}

// leastPooledRounds is how many rounds a pooled pile must have grown through, without a pause.
const leastPooledRounds = 4

// leaks takes a pile's entries in each round, the present last.
func (p pile) leaks(rounds [][]string) bool {
	return p.grows(heights(rounds)) || p.pooled && accrues(rounds)
}

func heights(rounds [][]string) (counts []int) {
	for _, round := range rounds {
		counts = append(counts, len(round))
	}
	return counts
}

// grows reports whether the last of a pile's heights, one for each round, shows a leak.
func (p pile) grows(counts []int) bool {
	if p.pooled {
		return len(counts) >= leastPooledRounds && slices.IsSorted(counts) && len(slices.Compact(slices.Clone(counts))) == len(counts)
	}
	highest := slices.Max(counts[:len(counts)-1])
	return counts[len(counts)-1] > highest && highest > counts[0]
}

// accrues sees the leak of a pooled pile through what was open only for a moment: each round has added
// something that is still there, and the pile has grown by as much. Its last round is the present.
func accrues(rounds [][]string) bool {
	now := rounds[len(rounds)-1]
	var lasting []int
	for _, round := range rounds {
		left, count := map[string]int{}, 0
		for _, text := range now {
			left[text]++
		}
		for _, text := range round {
			if left[text]--; left[text] >= 0 {
				count++
			}
		}
		lasting = append(lasting, count)
	}
	return pile{pooled: true}.grows(lasting) && len(now)-len(rounds[0]) >= len(rounds)-1
}

func pilesOf(s *history.Snapshot) map[pile][]string {
	piles := map[pile][]string{}
	for i := range s.Hosts {
		host := &s.Hosts[i]
		for pooled, entries := range map[bool][]history.Entry{false: inventory(host), true: host.Held} {
			for _, e := range entries {
				at := pile{host.ID, e.Kind, pooled}
				piles[at] = append(piles[at], e.Text)
			}
		}
	}
	for _, row := range s.Rows {
		at := pile{"the control plane", row.Kind + " record", false}
		piles[at] = append(piles[at], row.Key+" of "+row.Owner)
	}
	return piles
}

// leaks lists the piles that keep growing.
func leaks(h *history.History, c history.Check, s *history.Snapshot) (violations []violation) {
	var rounds []map[pile][]string
	newcomer, settled := map[string]bool{}, residentsOf(s)
	for _, round := range roundsBefore(h, c.Step) {
		if earlier := readingOf(h, round); earlier != nil {
			rounds = append(rounds, pilesOf(earlier))
			settled.keep(residentsOf(earlier))
			for _, host := range s.Hosts {
				newcomer[host.ID] = newcomer[host.ID] || !slices.ContainsFunc(earlier.Hosts, func(then history.HostState) bool { return then.ID == host.ID })
			}
		}
	}
	if len(rounds) < LeastRounds-1 {
		return nil
	}
	for at, texts := range pilesOf(s) {
		var all [][]string
		for _, round := range rounds {
			all = append(all, round[at])
		}
		if all = append(all, texts); newcomer[at.place] || !at.leaks(all) {
			continue
		}
		if open := settled.unbounded(all); at.leaks(open) {
			example := history.Entry{Kind: at.kind, Text: leftOver(open[len(rounds)], all[len(rounds)-1], all[0])}
			violations = append(violations, kept(at.place, at.kind, "%s has more with each round, %v, such as %s", at.place, heights(all), describeEntry(example)))
		}
	}
	slices.SortFunc(violations, func(a, b violation) int { return cmp.Compare(a.text, b.text) })
	return violations
}

// leftOver picks an entry that came after the first round and has stayed, or else the last.
func leftOver(now, before, first []string) string {
	for _, text := range now {
		if slices.Contains(before, text) && !slices.Contains(first, text) {
			return text
		}
	}
	return now[len(now)-1]
}
