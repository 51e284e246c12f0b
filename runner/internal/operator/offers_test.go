package operator

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
)

func TestTheImplementationIsToldOnlyWhatHasChanged(t *testing.T) {
	impl, err := fixtures.Load("ovn-ha")
	if err != nil {
		t.Fatal(err)
	}
	b := newBench(t)
	for i, w := range b.driver.workloads {
		w.Address = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)}), 24)
	}
	b.probes = allProbed{driver: b.driver}
	var told []string
	var asked []time.Duration
	all := b.driver.workloads
	o := NewOffers(impl, b.Runtime, func(_ context.Context, from, to *fixtures.Provision) error {
		switch asked = append(asked, b.record.Step().Acted); {
		case from == nil:
			told = append(told, "make "+to.What)
		case to == nil:
			told = append(told, "undo "+from.What)
		default:
			told = append(told, "change "+to.What)
		}
		return nil
	}, func(model.Wanted) error { return nil })
	tells := func(want ...string) {
		t.Helper()
		if told = nil; o.Tell() != nil || !slices.Equal(told, want) {
			t.Fatalf("it was told %q, and not %q", told, want)
		}
	}

	o.wanted = model.Wanted{
		Services: []model.Service{{Name: "web", Address: netip.MustParseAddrPort("172.30.0.1:80"), Backends: []string{"w1", "w2"}}},
		Rules:    []model.Rule{{From: "w1", To: "w2", Protocol: "udp", Port: 53}},
	}
	tells("make the service web", "make the rule w1-w2-udp-53")
	tells()
	b.driver.workloads = b.driver.workloads[:1]
	tells("undo the rule w1-w2-udp-53", "change the service web")
	b.driver.workloads = nil
	tells("undo the service web")

	b.driver.workloads = all
	before := b.record.Step().Acted
	if told = nil; o.Request() != nil || len(told) != 2 || asked[len(asked)-2] <= before || asked[len(asked)-1] <= asked[len(asked)-2] {
		t.Errorf("%q were asked for with the clock at %v, which stood at %v", told, asked, before)
	}
}

type allProbed struct {
	noProbes
	driver *fakeDriver
}

func (p allProbed) Endpoints() (all []history.Endpoint) {
	for _, w := range p.driver.Workloads() {
		all = append(all, history.Endpoint{Name: w.Name, Address: w.Address.Addr().String()})
	}
	return all
}
