package steps

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/runner/internal/evidence"
)

func TestOutlastWaitsForTheLongestTimerWithinItsLimit(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		step          Outlast
		timers        []time.Duration
		lasts, beyond time.Duration
	}{
		{Outlast{}, nil, 65 * s, 0},
		{Outlast{}, []time.Duration{10 * s}, 65 * s, 0},
		{Outlast{}, []time.Duration{300 * s, 120 * s}, 303 * s, 0},
		{Outlast{}, []time.Duration{3600 * s, 120 * s, 600 * s}, 123 * s, 600 * s},
		{Outlast{AtLeast: s}, []time.Duration{2 * s}, 5 * s, 0},
		{Outlast{AtMost: 4 * s}, []time.Duration{2 * s}, 4 * s, 2 * s},
		{Outlast{AtLeast: 900 * s}, []time.Duration{600 * s}, 900 * s, 0},
	} {
		var timers []evidence.Timer
		for _, lasts := range c.timers {
			timers = append(timers, evidence.Timer{Lasts: lasts})
		}
		lasts, _, beyond := c.step.span(timers)
		if lasts != c.lasts || (beyond == nil) != (c.beyond == 0) || beyond != nil && beyond.Lasts != c.beyond {
			t.Errorf("%+v with %v: waits %s, and leaves out %v", c.step, c.timers, lasts, beyond)
		}
	}
}
