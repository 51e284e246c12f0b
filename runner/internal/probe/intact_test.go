package probe

import (
	"net/netip"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
)

func workload(tenant int, host byte) *endpoint {
	address := netip.AddrFrom4([4]byte{10, 0, 0, host})
	return &endpoint{Endpoint: Endpoint{Tenant: tenant, MTU: 1450, Address: netip.PrefixFrom(address, 24), MAC: []byte{2, 0, 0, 0, 0, host}}}
}

func TestOnlyADamagedProbeIsAFlaw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]history.Kind{history.FullMTU, history.Fragmented, history.Bulk}).Draw(t, "kind")
		p := &Prober{now: time.Second}
		p.receiver.prober, p.receiver.allowed.Masquerade = p, rapid.Bool().Draw(t, "masquerade")
		path := &path{Path: history.Path{Kind: kind}, from: workload(1, 1), to: workload(1, 2), numbered: 200}
		path.route = p.plainRoute(path.from, path.to)
		probe := func(number uint32) arrival {
			return arrival{number, path.from.Address.Addr(), record{0, number}.payload(path.size())}
		}
		numbers := rapid.SliceOfNDistinct(rapid.Uint32Range(1, 199), 1, 50, rapid.ID).Draw(t, "numbers, in any order")
		for _, number := range numbers {
			p.receiver.inspect(path, probe(number))
		}
		if len(p.receiver.flaws) > 0 {
			t.Fatalf("sound probes gave %+v", p.receiver.flaws)
		}
		last, want := probe(200), rapid.SampledFrom([]history.Damage{history.Changed, history.Repeated, history.Rewritten}).Draw(t, "damage")
		switch at := rapid.IntRange(recordSize, len(last.data)-1).Draw(t, "at"); {
		case want == history.Repeated:
			last = probe(numbers[len(numbers)-1])
		case want == history.Rewritten:
			last.source = path.to.Address.Addr()
		case at%2 == 0:
			last.data[at]++
		default:
			last.data = last.data[:at]
		}
		p.receiver.inspect(path, last)
		if allowed := want == history.Rewritten && p.receiver.allowed.Masquerade; allowed != (len(p.receiver.flaws) == 0) || !allowed && p.receiver.flaws[0].Damage != want {
			t.Fatalf("a probe that was %s gave %+v", want, p.receiver.flaws)
		}
	})
}
