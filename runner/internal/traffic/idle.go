package traffic

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// idles reports whether a workload that joins should only answer until all others have reached it. Its own
// probes would tell them its MAC, and the switches where it is, which a server that waits for clients
// never does. But a guest on a link of the lab's would announce an address that it has taken over.
func (t *Traffic) idles(a *endpoint) bool {
	inherits := t.addresses[a.Address]
	t.addresses[a.Address] = true
	return len(t.live) > 0 && (!inherits || !t.config.Impl.LabMakesLinks())
}

// Idle sends no probe for a time.
func (t *Traffic) Idle(lasts time.Duration) {
	t.prober.Silence(true)
	time.Sleep(lasts)
	t.prober.Silence(false)
}

// await tells the prober what each fresh workload that is idle has to wait for: UDP from all that were there before.
func (t *Traffic) await(fresh []*endpoint) {
	for _, a := range fresh {
		if !a.idle {
			continue
		}
		for _, p := range t.paths {
			if p.to == a && p.kind == history.UDP && !slices.Contains(fresh, p.from) {
				a.awaited = append(a.awaited, p.index)
			}
		}
		t.prober.Await(a.index, a.awaited)
	}
}

// Rouse keeps idle workloads from waiting for a path that a check does not require.
func (t *Traffic) Rouse(c history.Check) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.live {
		if a.idle {
			a.awaited = slices.DeleteFunc(a.awaited, func(index int) bool { return !requires(c, path{index: index}) })
			t.prober.Await(a.index, a.awaited)
		}
	}
}
