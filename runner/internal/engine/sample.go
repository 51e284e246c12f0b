package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// sampleAbove is the number of nodes above which the paths that avoid the fault are only sampled.
// Their number grows with the square of the lab.
const sampleAbove = 20

// Sampled reports whether the lab probes only a sample of the pairs that avoid the fault.
func (s Setup) Sampled() bool { return s.Conditions.Nodes > sampleAbove && !s.Settings.AllPaths }

// relation tells whether something holds from one endpoint to another.
type relation func(a, b *endpoint) bool

// sample chooses the pairs to probe.
func (e *engine) sample(fresh []*endpoint, allowed relation) relation {
	if !e.Sampled() {
		return func(_, _ *endpoint) bool { return true }
	}
	aimed := map[*topology.Host]bool{}
	// No selector at all is the target.
	for _, step := range slices.Concat(e.Prepare, e.Steps, []plan.Envelope{{Step: plan.Wait{}}}) {
		hosts, _ := e.resolve(plan.Describe(step.Step).On) // one that does not exist yet is asked for again when it does
		for _, h := range hosts {
			aimed[h] = true
		}
	}
	return samplePairs(e.live, fresh, aimed, allowed, e.Conditions.Seed)
}

// samplePairs chooses every pair through the aimed hosts, and for each fresh endpoint both ways to a
// partner. The seed puts the hosts in a ring, and the partner is on the nearest that has one: each
// pair of nodes costs a tunnel's set-up, which the whole underlay hears.
func samplePairs(live, fresh []*endpoint, aimed map[*topology.Host]bool, allowed relation, seed int64) relation {
	var ring []*topology.Host
	on := map[*topology.Host][]*endpoint{}
	for _, a := range live {
		if on[a.host] == nil {
			ring = append(ring, a.host)
		}
		on[a.host] = append(on[a.host], a)
	}
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	random.Shuffle(len(ring), func(i, j int) { ring[i], ring[j] = ring[j], ring[i] })
	partners := map[*endpoint]*endpoint{}
	for _, a := range fresh {
		at := slices.Index(ring, a.host) + 1
		others := slices.Concat(ring[at:], ring[:at-1])
		// Pairs through the fault are there anyway, and say nothing of the rest of the lab.
		others = slices.DeleteFunc(others, func(h *topology.Host) bool { return aimed[h] })
		for _, h := range append(others, a.host) {
			if choice := slices.DeleteFunc(slices.Clone(on[h]), func(b *endpoint) bool { return !allowed(a, b) }); len(choice) > 0 {
				partners[a] = choice[random.IntN(len(choice))]
				break
			}
		}
	}
	return func(a, b *endpoint) bool {
		return aimed[a.host] || aimed[b.host] || partners[a] == b || partners[b] == a
	}
}

// endSurvey notes how finely a check of a large lab has really looked.
func (e *engine) endSurvey(c history.Check) error {
	seen, surveyed := e.prober.EndSurvey()
	if !surveyed || c.Baseline || c.Invariant != history.Converge {
		return nil
	}
	about := func(d time.Duration) time.Duration { return d.Round(probe.Period) }
	pace := fmt.Sprintf("all %d had a turn within %s, each pair by UDP within %s", seen.Paths, about(seen.Round), about(seen.Pairs))
	if seen.Probed < seen.Paths {
		pace = fmt.Sprintf("%d of %d had a turn before the check ended", seen.Probed, seen.Paths)
	}
	e.note("after %q, the times come from %d paths that were watched closely; %s", c.Cause, len(e.watched), pace)
	if seen.Pairs > c.Bound {
		return fmt.Errorf("it took %s to try every pair, so a bound of %s cannot be judged; raise it with --within, or probe fewer pairs",
			about(seen.Pairs), c.Bound)
	}
	return nil
}
