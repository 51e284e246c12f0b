package judge

import (
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// withheld is the time between from and to that the machine kept from the implementation: the stalls, and
// the share that went to other programs. A failure counts only once that time has been given back.
func withheld(h *history.History, from, to time.Duration) time.Duration {
	total := stalled(h, from, to)
	for _, c := range h.Crowding {
		if overlap := min(c.To, to) - max(c.From, from); overlap > 0 {
			total += time.Duration(float64(c.Waited) * float64(overlap) / float64(c.To-c.From))
		}
	}
	return min(total, max(0, to-from))
}

// stalled sums the time between from and to in which the harness could not watch.
func stalled(h *history.History, from, to time.Duration) (total time.Duration) {
	for _, stall := range h.Stalls {
		if !stall.Overflow {
			total += max(0, min(stall.To, to)-max(stall.From, from))
		}
	}
	return total
}

// longestStall is the longest stall that overlaps the time between from and to.
func longestStall(h *history.History, from, to time.Duration) (longest time.Duration) {
	for _, stall := range h.Stalls {
		if !stall.Overflow && stall.To > from && stall.From < to {
			longest = max(longest, stall.To-stall.From)
		}
	}
	return longest
}

// hidden is how much longer than the outage that a check measured another could have been, between two probes.
func hidden(h *history.History, c history.Check, outage time.Duration) (longer time.Duration) {
	for _, crowding := range h.Crowding {
		if crowding.To > c.Since && crowding.From < c.End {
			longer = max(longer, crowding.Spacing-outage)
		}
	}
	return longer
}

func overflowed(h *history.History, from, to time.Duration) bool {
	for _, stall := range h.Stalls {
		if stall.Overflow && stall.To >= from && stall.From <= to {
			return true
		}
	}
	return false
}
