package judge

import (
	"slices"
	"sort"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// gap is a time in which a path delivered nothing. Probes only bracket its two ends: it began between
// lastGood and began, and ended between lasted and back.
type gap struct {
	path                          int
	lastGood, began, lasted, back time.Duration
	// onset is began as it was before any excuse took a part of the gap.
	onset time.Duration
	// lastLost is when the last of its probes that never arrived was sent.
	lastLost time.Duration
	// transit is how long probes took before it. The first that was lost may have been that long on its way.
	transit time.Duration
	// open is set if the path had not come back when the watch ended.
	open bool
	// lossless is set if its probes were held up, and none was lost.
	lossless bool
	// sluggish is set if the first probe to arrive again was late.
	sluggish bool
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

// outside returns what is left of a gap before and after an excuse.
func (g gap) outside(e history.Excuse) (rest []gap) {
	if g.began < e.From {
		before := g
		before.lasted, before.back = min(g.lasted, e.From), min(g.back, e.From)
		rest = append(rest, before)
	}
	if e.Until != 0 && g.lasted > e.Until {
		after := g
		after.lastGood, after.began = max(g.lastGood, e.Until), max(g.began, e.Until)
		rest = append(rest, after)
	}
	return rest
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

// excuse takes out of the gaps the time that those of the path's excuses cover which stand.
func (t *track) excuse(h *history.History, stands func(history.Excuse) bool) {
	if len(t.gaps) == 0 {
		return
	}
	for _, e := range h.ExcusesOf(t.index) {
		if e.Until == e.From || !stands(e) {
			continue
		}
		var rest []gap
		for _, g := range t.gaps {
			rest = append(rest, g.outside(e)...)
		}
		t.gaps = rest
	}
}

const (
	// retransmitAfter is the least time after which Linux sends a segment again. A connection that
	// waited for no longer than oneRetransmission may have lost a single packet.
	retransmitAfter   = 200 * time.Millisecond
	oneRetransmission = 350 * time.Millisecond
)

// exceeds reports whether any gap shows the network down for longer than a budget, before any allowance for the machine.
func (t track) exceeds(budget time.Duration) bool {
	return slices.ContainsFunc(t.gaps, func(g gap) bool { return t.least(g, 0) > budget })
}

// least is how long the network was down for certain, less some time. A held connection waits up to as
// long again for its next try, and only the tries that failed prove anything.
func (t track) least(g gap, less time.Duration) time.Duration {
	seen := g.lasted - g.began - g.transit - less
	switch {
	case t.Kind != history.HeldTCP:
		return seen
	case seen <= oneRetransmission:
		return 0
	}
	return max(retransmitAfter, (seen-oneRetransmission)/2)
}

// swamped reports whether the machine kept so much of a gap's time that the rest proves nothing. The measure of crowding
// has a limit, past which a switch loses packets for seconds while some of that time still counts as its own.
func (g gap) swamped(withheld time.Duration) bool {
	return withheld > 0 && 4*withheld >= 3*(g.lasted-g.began)
}

// starved reports whether a gap may be only the machine's. A probe that crosses the network more than once
// runs out of time on a switch that gets little of a processor, while single datagrams are merely late.
func (t track) starved(g gap, withheld time.Duration) bool {
	return g.swamped(withheld) || (t.Kind == history.NewTCP || t.Kind == history.ICMP) && g.sluggish && 2*withheld >= g.lasted-g.began
}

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
	// What lies before the last delivered span that began by since bears on nothing.
	first := sort.Search(len(t.Spans), func(i int) bool { return t.Spans[i].First > min(since, end) })
	for first = max(0, first-1); first > 0 && t.Spans[first].Fate != history.Delivered; {
		first--
	}
	for _, span := range t.Spans[first:] {
		if span.First > end {
			break
		}
		if current == nil && (span.Fate == history.Lost || span.Fate == history.Late) {
			current = &gap{
				path: index, lastGood: max(t.lastGood, t.Opened), began: span.First, onset: span.First, transit: transit,
				lossless: true, first: t.lastGood == 0, coarse: span.Coarse,
			}
		}
		switch last := min(span.Last, end); span.Fate {
		case history.Lost:
			current.lasted, current.lastLost, current.lossless, t.lastLost = last, last, false, last
		case history.Late:
			// It waited somewhere for the path to come back, and so tells when that was. But a new
			// connection waits for TCP's timer, and shows only that a packet was lost when it was made.
			if current.sluggish = true; t.Kind == history.NewTCP {
				current.lasted = span.First
				finish(span.First + h.Lab.Period)
			} else {
				current.lasted = span.Arrived
				finish(span.Arrived)
			}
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
		if listed(c.Ignored, index) || !p.OpenAt(c.End) || !p.Kind.Arrives() {
			continue
		}
		if !listed(c.Down, index) {
			up = append(up, follow(h, index, c.Since, c.End))
		} else if !p.Kind.OnDemand() {
			down = append(down, follow(h, index, c.Since, c.End))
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
