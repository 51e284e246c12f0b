package traffic

import (
	"math/rand/v2"
	"slices"

	"github.com/reconverge/reconverge/topology"
)

// SampleAbove is the number of nodes above which the paths that avoid the fault are only sampled.
// Their number grows with the square of the lab.
const SampleAbove = 20

// relation tells whether something holds from one endpoint to another.
type relation func(a, b *endpoint) bool

// sample chooses the pairs to probe.
func (t *Traffic) sample(fresh []*endpoint, allowed relation) relation {
	if t.config.Aimed == nil {
		return func(_, _ *endpoint) bool { return true }
	}
	aimed := map[*topology.Host]bool{}
	for _, h := range t.config.Aimed() {
		aimed[h] = true
	}
	return samplePairs(t.live, fresh, aimed, allowed, t.config.Conditions.Seed)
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

// NoteSample says so if some pairs are left out.
func (t *Traffic) NoteSample() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pairs.probed < t.pairs.possible {
		t.record.Note("probed %d of %d pairs of endpoints: all through the fault, and a sample of the rest that touches every endpoint",
			t.pairs.probed, t.pairs.possible)
	}
}
