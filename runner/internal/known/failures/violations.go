package failures

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

var more = regexp.MustCompile(`^and \d+ more\b`)

// Unnamed reports whether a violation only counts others.
func Unnamed(violation string) bool { return more.MatchString(violation) }

// violations lists all that a check of state found wrong, and the words that follow the first in its reason.
func violations(h *history.History, f judge.Finding) (all []string, when string) {
	c := f.Check
	if all, when = named(f); all == nil || !Unnamed(all[len(all)-1]) || c.Invariant == history.NoLeak {
		return all, when
	}
	// A finding names only the first few. So the judge is asked about the rows alone, and then about what
	// each host keeps of each that has gone.
	all = all[:len(all)-1]
	var reading *history.Snapshot
	for i := range h.Snapshots {
		if h.Snapshots[i].At <= c.End {
			reading = &h.Snapshots[i]
		}
	}
	if !c.Stateless {
		ofRows, _ := judge.Violations(c.Invariant, reading)
		all = append(all, ofRows...)
	}
	var hosts []string
	for _, host := range reading.Hosts {
		hosts = append(hosts, host.ID)
	}
	for i, host := range hosts {
		if slices.Contains(c.Excused, host) {
			continue
		}
		part := c
		part.Stateless, part.Excused = true, slices.Delete(slices.Clone(hosts), i, i+1)
		all = append(all, staleOn(h, part)...)
	}
	return all, when
}

// staleOn halves those that have gone until the judge names all that is left of them.
func staleOn(h *history.History, c history.Check) []string {
	if len(c.Gone) == 0 {
		return nil
	}
	found, _ := named(judge.Check(h, c))
	if len(found) == 0 || !Unnamed(found[len(found)-1]) || len(c.Gone) == 1 {
		return found
	}
	first, second := c, c
	first.Gone, second.Gone = c.Gone[:len(c.Gone)/2], c.Gone[len(c.Gone)/2:]
	return slices.Concat(staleOn(h, first), staleOn(h, second))
}

// named lists the violations that a finding names. It is nil unless that is a failure of state.
func named(f judge.Finding) (list []string, when string) {
	when = fmt.Sprintf(", %s after %q", f.Check.Bound, f.Check.Cause)
	first, ofState := strings.CutSuffix(f.Reason, when)
	if !ofState || f.Verdict != reports.Fail || !slices.Contains([]history.Invariant{history.Unique, history.Match, history.NoLeak}, f.Check.Invariant) {
		return nil, ""
	}
	return append([]string{first}, f.Details...), when
}
