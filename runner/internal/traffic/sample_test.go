package traffic

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

func sameTenant(a, b *endpoint) bool { return a != b && a.Tenant == b.Tenant }

func TestTheSampleHoldsTheFaultAndTouchesEveryEndpoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var live []*endpoint
		aimed := map[*topology.Host]bool{}
		for n, tenants := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(1, 3), 0, 3), 2, 25).Draw(t, "tenants by node") {
			h := &topology.Host{}
			aimed[h] = n == 0
			for _, tenant := range tenants {
				live = append(live, &endpoint{host: h, Endpoint: history.Endpoint{Tenant: tenant}})
			}
		}
		seed := rapid.Int64().Draw(t, "seed")
		wanted, again := samplePairs(live, live, aimed, sameTenant, seed), samplePairs(live, live, aimed, sameTenant, seed)
		rest := 0
		for i, a := range live {
			reachable, touched := false, false
			for _, b := range live {
				through := aimed[a.host] || aimed[b.host]
				if through && !wanted(a, b) || wanted(a, b) != wanted(b, a) || wanted(a, b) != again(a, b) {
					t.Fatalf("a pair of endpoint %d is left out, one-way, or not settled by the seed", i)
				}
				if !through && wanted(a, b) {
					rest++
				}
				// A partner behind the fault would say nothing of the rest of the lab.
				counts := sameTenant(a, b) && !aimed[b.host]
				reachable, touched = reachable || counts, touched || counts && wanted(a, b)
			}
			if reachable && !touched {
				t.Fatalf("endpoint %d is not touched", i)
			}
		}
		if rest > 2*len(live) {
			t.Fatalf("%d pairs were sampled for %d endpoints", rest, len(live))
		}
	})
}

func TestTheSeedChoosesTheSample(t *testing.T) {
	var live []*endpoint
	for range 30 {
		live = append(live, &endpoint{host: &topology.Host{}})
	}
	one, other := samplePairs(live, live, nil, sameTenant, 1), samplePairs(live, live, nil, sameTenant, 2)
	for _, b := range live {
		if one(live[0], b) != other(live[0], b) {
			return
		}
	}
	t.Error("two seeds give the same partners")
}
