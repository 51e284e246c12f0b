package traffic

import (
	"testing"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
)

func TestARuleSparesOnlyEchoesFromItsSourceToItsReceiver(t *testing.T) {
	named := func(name string) *endpoint { return &endpoint{Endpoint: history.Endpoint{Name: name}} }
	a, b, c := named("a"), named("b"), named("c")
	rules := []model.Rule{{From: "a", To: "b"}, {From: "c", To: "b", Allowed: true}}
	for p, want := range map[path]bool{
		{from: a, to: b, kind: history.ICMP}: true,
		{from: a, to: b, kind: history.UDP}:  false,
		{from: b, to: a, kind: history.ICMP}: false,
		{from: a, to: c, kind: history.ICMP}: false,
		{from: c, to: b, kind: history.ICMP}: false,
	} {
		if got := isRuledEcho(p, rules); got != want {
			t.Errorf("%s from %s to %s: %t", p.kind, p.from.Name, p.to.Name, got)
		}
	}
}
