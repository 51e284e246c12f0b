package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// running lists the latest event, at the end of a check, of each service that is meant to be running.
func running(h *history.History, c history.Check) (events []history.ServiceEvent) {
	seen := map[[2]string]bool{}
	for _, event := range slices.Backward(h.Services) {
		key := [2]string{event.Host, event.Service}
		if event.At > c.End || event.What == history.Paused || event.What == history.Resumed || seen[key] {
			continue
		}
		if seen[key] = true; event.What != history.Stopped {
			events = append(events, event)
		}
	}
	return events
}

// isSwitch reports whether a service is one of OVS's, or the lab's Docker. Without those no implementation can be judged.
func isSwitch(event history.ServiceEvent) bool {
	return event.Role == "ovsdb" || event.Role == "vswitchd" || event.Role == "dockerd"
}

func switchNotReady(h *history.History, c history.Check) (history.ServiceEvent, bool) {
	for _, event := range running(h, c) {
		if isSwitch(event) && event.What != history.Ready {
			return event, true
		}
	}
	return history.ServiceEvent{}, false
}

// services returns when the last service got ready, or a verdict if one has not.
func services(h *history.History, c history.Check, f Finding) (ready time.Duration, trouble Finding) {
	patience := max(c.Bound, c.Patience)
	for _, event := range running(h, c) {
		verdict := reports.Fail
		if isSwitch(event) {
			verdict = reports.Error
		}
		switch {
		case event.What != history.Ready && slices.Contains(c.Excused, event.Host):
		case event.What == history.GaveUp:
			f.Invariant = history.Survive
			return 0, f.with(verdict, "after %q, %s", c.Cause, event.Detail)
		case event.What == history.Ready:
			ready = max(ready, event.At)
		case c.End > c.Clock+patience+withheld(h, c.Clock, c.End):
			return 0, f.with(verdict, "%s on %s is not ready %s after %q", event.Service, event.Host, patience, c.Cause)
		default:
			trouble = f.open("%s on %s is not ready", event.Service, event.Host)
		}
	}
	return ready, trouble
}

// reconnections returns when the last service had its control connection again, and names one that has not.
func reconnections(c history.Check) (last time.Duration, away string) {
	for _, r := range c.Reconnections {
		if last = max(last, r.At); r.At == 0 {
			away = fmt.Sprintf("%s on %s had not reconnected to %s", r.Service, r.Host, r.To)
		}
	}
	return last, away
}

// Overdue reports whether a deadline has passed by now, even with the time that the machine has withheld since a moment.
func Overdue(h *history.History, since, deadline, now time.Duration) bool {
	return now > deadline+min(withheld(h, since, now), 8*(deadline-since))
}
