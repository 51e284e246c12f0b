package judge

import (
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// gap is a time in which a path delivered nothing. Probes only bracket its two ends: it began between
// lastGood and began, and ended between lasted and back.
type gap struct {
	path                          int
	lastGood, began, lasted, back time.Duration
	// transit is how long probes took before it. The first that was lost may have been that long on its way.
	transit time.Duration
	// open is set if the path had not come back when the watch ended.
	open bool
	// lossless is set if its probes were held up, and none was lost.
	lossless bool
	// first is set if the path had never worked before it.
	first  bool
	coarse bool
}

// length is the best estimate of the gap's length, and how far off that can be.
func (g gap) length() (estimate, resolution time.Duration) {
	if g.coarse {
		return g.lasted - g.began, g.began - g.lastGood + g.back - g.lasted
	}
	least, most := max(0, g.lasted-g.began-g.transit), g.back-g.lastGood
	return (least + most) / 2, (most - least) / 2
}

// track is what one path showed up to the end of a check.
type track struct {
	index int
	*history.Path
	// gaps are those that had not ended when the check's steps began.
	gaps []gap
	// lastGood and lastLost are when the latest probes with those fates were sent, or 0.
	lastGood, lastLost time.Duration
}

func (t track) down() bool { return t.lastLost > t.lastGood }

// follow reads a path's spans as they stood at end. What the history learned later changes nothing.
func follow(h *history.History, index int, since, end time.Duration) track {
	t := track{index: index, Path: &h.Paths[index]}
	var current *gap
	var transit time.Duration
	finish := func(back time.Duration) {
		if current.back = back; back > since {
			t.gaps = append(t.gaps, *current)
		}
		current = nil
	}
	for _, span := range t.Spans {
		if span.First > end {
			break
		}
		if current == nil && (span.Fate == history.Lost || span.Fate == history.Late) {
			current = &gap{
				path: index, lastGood: max(t.lastGood, t.Opened), began: span.First, transit: transit,
				lossless: true, first: t.lastGood == 0, coarse: span.Coarse,
			}
		}
		switch last := min(span.Last, end); span.Fate {
		case history.Lost:
			current.lasted, current.lossless, t.lastLost = last, false, last
		case history.Late:
			// It waited somewhere for the path to come back, and so tells when that was.
			current.lasted = span.Arrived
			finish(span.Arrived)
			t.lastGood = last
		default:
			if current != nil {
				finish(span.Arrived)
			}
			t.lastGood, transit = last, span.Transit
		}
	}
	if current != nil {
		current.open = true
		finish(max(current.lasted, since+1))
	}
	return t
}

// tracks follows the paths that a check expects to be up, and those that it expects to be down.
func tracks(h *history.History, c history.Check) (up, down []track) {
	for index := range h.Paths {
		p := &h.Paths[index]
		if listed(c.Ignored, index) || !p.OpenAt(c.End) || p.Kind == history.Denied || p.Kind == history.Broadcast {
			continue
		}
		if listed(c.Down, index) {
			down = append(down, follow(h, index, c.Since, c.End))
		} else {
			up = append(up, follow(h, index, c.Since, c.End))
		}
	}
	return up, down
}

// longestGap is the worst gap on any path that had worked before. TCP's own timers say nothing of the
// network, so held connections are left out.
func longestGap(tracks []track) (worst gap) {
	var longest time.Duration
	for _, t := range tracks {
		for _, g := range t.gaps {
			if length, _ := g.length(); length > longest && !g.first && t.Kind != history.HeldTCP {
				worst, longest = g, length
			}
		}
	}
	return worst
}
