package page

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// withOffers adds a path to the outside, one to a service and a barred one, which the first step excuses up to 5s.
func withOffers(flaws ...history.Flaw) *history.History {
	h := twoRestarts()
	h.Hosts = []history.Host{{ID: "node-1"}, {ID: "node-2"}, {ID: "node-3"}}
	h.Endpoints = append(h.Endpoints, history.Endpoint{Name: "outside", Node: "outside", Outside: true}, history.Endpoint{Name: "web", Service: true})
	h.Paths = append(h.Paths,
		history.Path{To: 3, Kind: history.UDP, Route: &history.OfferRoute{Offer: history.WayOut}, Spans: h.Paths[0].Spans},
		history.Path{To: 4, Kind: history.UDP, Route: &history.OfferRoute{Offer: history.Service}, Spans: h.Paths[0].Spans},
		history.Path{To: 1, Kind: history.Denied, Route: &history.OfferRoute{Offer: history.Policy}, Spans: []history.Span{{Fate: history.Sent, Last: 9 * second}}})
	h.Excuses, h.Flaws = []history.Excuse{{Step: 1, Paths: []int{1, 2, 3}, From: 2 * second, Until: 5 * second}}, flaws
	return h
}

func TestAFlawOfAnOfferIsShownWhereItArrived(t *testing.T) {
	early := history.Flaw{At: 3 * second, Path: 3, Damage: history.Misdelivered, Receiver: 1}
	for want, c := range map[string]struct {
		invariant history.Invariant
		flaw      history.Flaw
	}{
		"first seen at 6.000s [{w1 on node-1 w2 on node-2 [udp-denied (policy) arrived where it must not]}]": {
			history.Isolate, history.Flaw{At: 6 * second, Path: 3, Damage: history.Misdelivered, Receiver: 1},
		},
		"first seen at 6.000s [{w1 on node-1 w3 on node-3 [udp (service) arrived where it must not]}]": {
			history.Intact, history.Flaw{At: 6 * second, Path: 2, Damage: history.Misdelivered, Receiver: 2},
		},
		"first seen at 4.000s [{w1 on node-1 the outside [udp (way-out) arrived with its private source]}]": {
			history.Intact, history.Flaw{At: 4 * second, Path: 1, Damage: history.Exposed},
		},
	} {
		run := &result.Run{Verdict: result.Fail, Invariant: c.invariant}
		states := newPathStates(withOffers(early, c.flaw), run)
		if f := locate(states, run, nil); fmt.Sprint(f.When, " ", f.Pairs) != want {
			t.Errorf("want %s, got %s %v", want, f.When, f.Pairs)
		}
		if marks := newMatrix(states).Marks; len(marks) != 2 || !marks[0].Excused || marks[1].Excused {
			t.Errorf("%s: the marks are %+v", want, marks)
		}
	}
}

func TestTheOutsideAndAServiceKeepTheirRowsInALargeLab(t *testing.T) {
	h := withOffers()
	for n := range endpointLimit {
		h.Paths = append(h.Paths, history.Path{To: len(h.Endpoints), Kind: history.UDP, Spans: h.Paths[0].Spans})
		h.Endpoints = append(h.Endpoints, history.Endpoint{Name: fmt.Sprint("x", n), Node: "node-3"})
	}
	var names []string
	for _, u := range newMatrix(newPathStates(h, &result.Run{})).Units {
		names = append(names, u.Name)
	}
	if !slices.Equal(names, []string{"node-1", "node-2", "node-3", "outside", "web service"}) {
		t.Error(names)
	}
}

func TestKindsAndOffersThatThePageDoesNotKnowShowByTheirNames(t *testing.T) {
	h := twoRestarts(period{4 * second, 9 * second})
	h.Paths[0].Kind, h.Paths[0].Route = "query", &history.OfferRoute{Offer: "names"}
	states := newPathStates(h, failed(history.Converge, 3000))
	m, lanes := newMatrix(states), pathLanes(states)
	if !slices.Equal(m.Kinds, []string{"query (names)"}) || pointAt(m.Cells[0].Series, 8*second)[wrongKinds] != 1 || len(lanes) != 1 || lanes[0].Name != "names" {
		t.Errorf("%+v\n%+v", m, lanes)
	}
}
