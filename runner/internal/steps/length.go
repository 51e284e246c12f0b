package steps

import (
	"cmp"
	"time"
)

// Length guesses how long some steps take on a quick implementation. It is good for comparing plans, and no bound.
func Length(list []Step) (total time.Duration) {
	const action, hold = 200 * time.Millisecond, time.Second
	for _, step := range Flatten(list) {
		switch step := step.(type) {
		case Wait:
			total += step.For
		case Outlast:
			total += cmp.Or(step.AtLeast, UsualTimeout)
		case AddNode:
			total += 2 * time.Second // it boots, and every later round of probes is longer
		case CrashAt:
			total += 5 * time.Second // it waits for a lull, and for longer if its point does not come
		case Converge:
			total += cmp.Or(step.Hold, hold)
		default:
			switch about := step.about(); {
			case about.Arrivals:
				total += hold
			case about.Fault != nil:
				total += action + about.Fault.Lasts
			case !about.Check:
				total += action
			}
		}
	}
	return total
}
