package judge

import (
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// maxDetails bounds the violations that follow the first.
const maxDetails = 3

// state judges the latest snapshot of a check. The state may take until the bound to come right.
func state(h *history.History, c history.Check, f Finding) Finding {
	var s *history.Snapshot
	for i := range h.Snapshots {
		if at := h.Snapshots[i].At; c.Clock <= at && at <= c.End {
			s = &h.Snapshots[i]
		}
	}
	if s == nil {
		return f.open("the state was not read")
	}
	violations, unread := Violations(c.Invariant, s)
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
		return f.open("%s", append(violations, unread)[0])
	}
	f.Details = slices.Clone(violations[1:min(len(violations), 1+maxDetails)])
	if more := len(violations) - 1 - maxDetails; more > 0 {
		f.Details = append(f.Details, fmt.Sprintf("and %d more", more))
	}
	return f.with(reports.Fail, "%s, %s after %q", violations[0], c.Bound, c.Cause)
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
	for _, host := range s.Hosts {
		if host.Unread != "" {
			unread = host.Unread
		}
	}
	return match(s), unread
}
