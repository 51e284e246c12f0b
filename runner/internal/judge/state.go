package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// maxDetails bounds the violations that follow the first.
const maxDetails = 3

// violation is one way in which a snapshot is wrong.
type violation struct {
	text string
	Culprit
}

// kept is that of a place which has entries of a kind that it should not have.
func kept(place, kind, format string, args ...any) violation {
	return violation{fmt.Sprintf(format, args...), Culprit{Place: place, Kind: kind}}
}

// state judges the latest snapshot of a check. The state may take until the bound to come right.
func state(h *history.History, c history.Check, f Finding) Finding {
	s := readingOf(h, c)
	if s == nil {
		return f.open("the state was not read")
	}
	violations, unread := wrongIn(h, c, s)
	overdue := s.At > c.Clock+c.Bound+withheld(h, c.Clock, s.At)
	switch {
	case len(violations) == 0 && unread == "" && c.Unsettled > 0 && s.At > c.Clock+c.Bound:
		return f.with(reports.Error, "the state came right between %s and %s after %q, which does not show that it met the bound of %s",
			round(c.Unsettled-c.Clock), round(s.At-c.Clock), c.Cause, c.Bound)
	case len(violations) == 0 && unread == "":
		f.Verdict = reports.Pass
		return f
	case len(violations) == 0 && overdue:
		return f.with(reports.Error, "the state could not be read: %s", unread)
	case !overdue:
		return f.open("%s", append(violations, violation{text: unread})[0].text)
	}
	f.Culprit, f.Details = violations[0].Culprit, nil
	for _, v := range violations[1:min(len(violations), 1+maxDetails)] {
		f.Details = append(f.Details, v.text)
	}
	if more := len(violations) - 1 - maxDetails; more > 0 {
		f.Details = append(f.Details, fmt.Sprintf("and %d more", more))
	}
	return f.with(reports.Fail, "%s, %s after %q", violations[0].text, c.Bound, c.Cause)
}

// readingOf is the snapshot that decides a check, or nil.
func readingOf(h *history.History, c history.Check) (s *history.Snapshot) {
	for i := range h.Snapshots {
		if at := h.Snapshots[i].At; c.Clock <= at && at <= c.End {
			s = &h.Snapshots[i]
		}
	}
	return s
}

// wrongIn lists how a snapshot breaks a check. unread says what of it could not be judged.
func wrongIn(h *history.History, c history.Check, s *history.Snapshot) (violations []violation, unread string) {
	var texts []string
	switch {
	case c.Invariant == history.NoLeak:
		return leaks(h, c, s), cmp.Or(s.Unlisted, unreadHost(s, nil))
	case c.Invariant == history.Unique || !c.Stateless:
		texts, unread = Violations(c.Invariant, s)
	case len(c.Gone) > 0:
		unread = cmp.Or(s.Unlisted, unreadHost(s, c.Excused))
	}
	for _, text := range texts {
		violations = append(violations, violation{text: text})
	}
	if c.Invariant != history.Unique && s.Unlisted == "" {
		violations = append(violations, stale(h, c, s)...)
	}
	return violations, unread
}

// unreadHost says why a host, other than those given, could not be read.
func unreadHost(s *history.Snapshot, but []string) string {
	for _, host := range s.Hosts {
		if host.Unread != "" && !slices.Contains(but, host.ID) {
			return host.Unread
		}
	}
	return ""
}

// leftOut names the parts of a check that were not made, and says why.
func leftOut(c history.Check) (lines []string) {
	if c.LeftOut != "" {
		lines = append(lines, fmt.Sprintf("%s, because %s", c.Invariant, c.LeftOut))
	}
	if c.Stateless {
		lines = append(lines, "match, because the manifest lists no state: it only looked for what is stale")
	}
	if len(c.Gone) > 0 && len(c.Excused) > 0 {
		lines = append(lines, "match's search for what is stale on "+strings.Join(c.Excused, ", ")+", because a fault was held")
	}
	return lines
}

// Violations lists how a snapshot breaks unique or match. unread says what of it could not be judged.
func Violations(invariant history.Invariant, s *history.Snapshot) (violations []string, unread string) {
	if s.Unlisted != "" {
		return nil, s.Unlisted
	}
	if unread = malformed(s.Rows); unread != "" {
		return nil, unread
	}
	if invariant == history.Unique {
		return unique(s), ""
	}
	if len(s.Rows) == 0 {
		return nil, "the state commands printed no rows"
	}
	return match(s), unreadHost(s, nil)
}
