package judge

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Next is what a check of converge needs of the probes, beside their rotation.
type Next struct {
	// Warm is set once the implementation has settled, and every pair has been seen to work with the
	// neighbours that it knew. From then on, forgetting those hides nothing.
	Warm bool
	// LastRound is set while the implementation has settled, and some paths only await their turn.
	LastRound bool
	// Wanted lists the paths on demand that have yet to be seen to work. They wait until all else does,
	// so that they neither add to an outage nor cure one. Until then it lists the UDP paths that Warm waits for.
	Wanted []int
	// Doubted lists the full-mtu paths that have lost a probe while no small one was lost.
	Doubted []int
}

// due is the time since which a path must have been seen to work, for a pass.
func due(c history.Check, t track, r recovery, settled time.Duration) time.Duration {
	switch {
	case t.Kind.OnDemand() && c.Baseline: // that only proves the probe
		return c.Clock
	case t.Kind == history.UDP:
		return max(r.notBefore, settled, c.Cooled)
	}
	return max(r.notBefore, settled)
}

func next(c history.Check, up []track, r recovery, settled time.Duration) (n Next) {
	works, outage, smallBack := len(up) > 0, false, c.Clock
	for _, t := range up {
		if t.Kind == history.HeldTCP || t.Kind.OnDemand() {
			continue
		}
		outage = outage || t.Kind == history.UDP && t.down()
		works = works && !t.down() && (t.Kind != history.UDP || t.lastGood >= r.notBefore)
		if last := len(t.gaps) - 1; last >= 0 && !t.Kind.Large() {
			smallBack = max(smallBack, t.gaps[last].back)
		}
	}
	n.Warm = works && (c.End >= settled || c.Baseline)
	for _, t := range up {
		n.LastRound = n.LastRound || works && c.End >= settled && !t.Kind.OnDemand() && !t.down() && t.lastGood < due(c, t, r, settled)
		if t.Kind.OnDemand() && (t.down() || n.Warm && t.lastGood < due(c, t, r, settled)) {
			n.Wanted = append(n.Wanted, t.index)
		}
		if t.Kind == history.UDP && !outage && t.lastGood < r.notBefore {
			n.Wanted = append(n.Wanted, t.index)
		}
		if t.Kind == history.FullMTU && slices.ContainsFunc(t.gaps, func(g gap) bool { return !g.lossless && g.began > smallBack }) {
			n.Doubted = append(n.Doubted, t.index)
		}
	}
	return n
}
