package kernel

import (
	"net/netip"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestWhichRouteIsChosen(t *testing.T) {
	stack := history.Stack{
		Routes: []history.Route{
			{To: "10.0.0.0/8", Link: "wide"}, {To: "10.1.0.0/16", Link: "costly", Metric: 9}, {To: "10.1.0.0/16", Link: "cheap", Metric: 1},
		},
		Tables: &history.Tables{
			Routes: []history.Route{{To: "0.0.0.0/0", Link: "other", Table: 7}, {To: "10.2.0.0/24", Type: "throw", Table: 7}},
			Rules: []history.RoutingRule{
				{Priority: 1, Other: "fwmark 0x1", Table: 7}, {Priority: 2, To: "10.2.0.0/16", Table: 7}, {Priority: 3, To: "10.3.0.0/16"},
				{Priority: 4, In: "eth1", Table: 7}, {Priority: 40000, To: "10.0.0.0/7", Table: 7},
			},
		},
	}
	for to, want := range map[string]string{
		"10.1.0.1": "cheap", "10.9.0.1": "wide", "10.2.1.1": "other", "10.2.0.1": "wide", "10.3.0.1": "", "11.0.0.1": "other", "12.0.0.1": "",
	} {
		if got := Choose(stack, Question{To: netip.MustParseAddr(to)}); got.Route.Link != want || got.Leads() != (want != "") {
			t.Errorf("%s: got %+v, want %q", to, got, want)
		}
	}
}
