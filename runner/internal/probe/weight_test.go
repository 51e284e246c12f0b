package probe

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
)

// A switch that reads nothing for a while finds all that was sent meanwhile in one socket.
func TestHeavyProbesFitASwitchsSocketAndHoldNoOthersUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(rapid.IntRange(1, 400).Draw(t, "pairs"), 3)
		b.Survey()
		hub := &endpoint{Endpoint: Endpoint{Address: netip.MustParsePrefix("10.0.0.1/24"), MTU: rapid.SampledFrom([]int{1280, 1400, 9000}).Draw(t, "mtu")}}
		var heavy []*path
		for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]history.Kind{history.Fragmented, history.Bulk}), 1, 100).Draw(t, "kinds") {
			heavy = append(heavy, &path{Path: history.Path{Kind: kind}, from: hub, to: hub})
		}
		light := &path{Path: history.Path{Kind: history.Flooded}}
		b.schedule.urgent = append(slices.Clone(heavy), light)
		queued := 0
		queue := func(p *path) {
			if p.Kind == history.Fragmented || p.Kind == history.Bulk {
				b.waiting, queued = append(b.waiting, p), queued+min(p.size(), 24<<10)
			}
		}
		if b.watch(overtakenAfter, queue); queued > 104<<10 || light.numbered != 1 {
			t.Fatalf("%d bytes wait for the switch, and the path behind them had %d probes", queued, light.numbered)
		}
		// None ever arrives, and each still gets its turn.
		if b.watch(time.Duration(len(heavy))*2*overtakenAfter, queue); slices.ContainsFunc(heavy, func(p *path) bool { return p.numbered != 1 }) {
			t.Fatal("a heavy path had no probe, or more than one")
		}
	})
}
