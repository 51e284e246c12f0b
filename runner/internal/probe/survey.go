package probe

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// largeRound is the packets from which a round of all paths takes the budget more than a second.
const largeRound = budget * int(time.Second/Period)

// Survey hurries the rotation of a large lab, and begins it with a UDP probe of every pair of
// endpoints. At its usual pace it would find out only after the bound which pairs are still down.
func (p *Prober) Survey() {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, round := &p.schedule, 0
	for _, t := range s.rotation {
		round, t.revisited = round+packets[t.Kind], 0
	}
	if s.surveying, s.surveyed = round > largeRound, p.now; s.surveying {
		pairs := slices.DeleteFunc(slices.Clone(s.rotation), func(t *path) bool { return !t.standsForPair() })
		s.urgent = slices.Concat(pairs, slices.DeleteFunc(s.urgent, (*path).standsForPair))
	}
}

func (t *path) standsForPair() bool { return t.Kind == history.UDP }

// Coverage is what a survey got round to.
type Coverage struct {
	// Probed of all Paths have had a probe, the last of them Round after the survey began.
	Paths, Probed int
	Round         time.Duration
	// Pairs is how long it took until every pair had had one, or the whole time if some had none.
	Pairs time.Duration
}

// EndSurvey returns to the usual pace. It reports false if the lab is too small to have left that.
func (p *Prober) EndSurvey() (c Coverage, surveyed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.schedule
	surveyed, s.surveying, c.Paths = s.surveying, false, len(s.rotation)
	for _, t := range s.rotation {
		took := p.now - s.surveyed
		if t.revisited != 0 {
			took = t.revisited - s.surveyed
			c.Probed, c.Round = c.Probed+1, max(c.Round, took)
		}
		if t.standsForPair() {
			c.Pairs = max(c.Pairs, took)
		}
	}
	return c, surveyed
}
