package traffic

import (
	"slices"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
)

func TestARuleMayStopOnlyWhatHasNoPortFromItsSourceToItsReceiver(t *testing.T) {
	named := func(name string) *endpoint { return &endpoint{Endpoint: history.Endpoint{Name: name}} }
	a, b, c := named("a"), named("b"), named("c")
	offers := Offers{
		portless: []history.Kind{history.ICMP},
		wanted:   model.Wanted{Rules: []model.Rule{{From: "a", To: "b"}, {From: "c", To: "b", Allowed: true}}},
	}
	for p, want := range map[path]bool{
		{from: a, to: b, kind: history.ICMP}: true,
		{from: a, to: b, kind: history.UDP}:  false,
		{from: b, to: a, kind: history.ICMP}: false,
		{from: a, to: c, kind: history.ICMP}: false,
		{from: c, to: b, kind: history.ICMP}: false,
	} {
		if got := offers.mayStop(p.kind, p); got != want {
			t.Errorf("%s from %s to %s: %t", p.kind, p.from.Name, p.to.Name, got)
		}
	}
}

func TestFragmentsLackAPortOnlyOnTheUserspaceDatapath(t *testing.T) {
	const byPort = "../../../examples/ovn-kubernetes/manifest.yaml"
	for _, c := range []struct {
		impl      string
		userspace bool
		want      []history.Kind
	}{
		{byPort, true, []history.Kind{history.ICMP, history.Fragmented}},
		{byPort, false, []history.Kind{history.ICMP}},
		{"../../../suites/testdata/kube-proxy.yaml,claim=policy", true, []history.Kind{history.ICMP}},
		{"ovn-ha", true, nil},
	} {
		impl, err := fixtures.Load(c.impl)
		if err != nil {
			t.Fatal(err)
		}
		if got := portless(Config{Impl: impl, Userspace: c.userspace}); !slices.Equal(got, c.want) {
			t.Errorf("%+v: %v", c, got)
		}
	}
}
