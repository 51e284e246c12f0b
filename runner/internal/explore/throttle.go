package explore

import (
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// The shares of a plan's time that its programs may have spent waiting for a processor. Labs wake in
// bursts, so a machine that is a third idle already shows about 0.45.
const (
	calm    = 0.5
	crowded = 0.6
)

// throttle finds how many labs the machine carries now. Too many spoil each other's verdicts.
type throttle struct{ labs, least, most int }

// newThrottle takes how many fit with all their probes, and with sparse ones.
func newThrottle(full, sparse int) throttle {
	t := throttle{least: max(1, min(full, sparse)), most: max(1, sparse)}
	t.labs = (t.least + t.most) / 2
	return t
}

// adjust learns from a plan that began at a moment of a history.
func (t *throttle) adjust(h *history.History, from time.Duration) {
	if h.End == nil || h.End.At <= from {
		return
	}
	var waited time.Duration
	for _, c := range h.Crowding {
		if c.From >= from {
			waited += c.Waited
		}
	}
	switch share := float64(waited) / float64(h.End.At-from); {
	case share < calm:
		t.labs = min(t.labs+1, t.most)
	case share > crowded:
		t.labs = max(t.labs-1, t.least)
	}
}
