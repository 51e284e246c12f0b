package judge

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// offered adds a path of an offer, and returns its index.
func (w *world) offered(offer history.Offer, kind history.Kind, every time.Duration) int {
	w.path(0, 1, kind, every)
	w.Paths[len(w.Paths)-1].Route = &history.OfferRoute{Offer: offer, Destination: "10.0.0.2:7473"}
	return len(w.Paths) - 1
}

func TestWhatExcusesOneWrongArrivalOfAnOffer(t *testing.T) {
	fault, flush := &history.Excuse{}, &history.Excuse{Unfiltered: true}
	for name, c := range map[string]struct {
		offer  history.Offer
		kind   history.Kind
		damage history.Damage
		excuse *history.Excuse
		breaks history.Invariant
	}{
		"a private source":                     {history.WayOut, history.UDP, history.Exposed, nil, history.Intact},
		"a private source during a fault":      {history.WayOut, history.UDP, history.Exposed, fault, history.Intact},
		"a private source after a flush":       {history.WayOut, history.UDP, history.Exposed, flush, ""},
		"a removed backend":                    {history.Service, history.UDP, history.Misdelivered, nil, history.Intact},
		"a backend that has just been removed": {history.Service, history.UDP, history.Misdelivered, fault, ""},
		"a rule that lapses":                   {history.Policy, history.Denied, history.Misdelivered, nil, history.Isolate},
		"a rule that the lab has flushed":      {history.Policy, history.Denied, history.Misdelivered, flush, ""},
	} {
		w := newWorld()
		w.path(1, 2, history.UDP, period)
		path := w.offered(c.offer, c.kind, period)
		w.Flaws = []history.Flaw{{At: clock + period, Path: path, Damage: c.damage, Receiver: 1}}
		h := w.whole()
		if c.excuse != nil {
			h.Excuses = []history.Excuse{{Step: 1, Paths: []int{path}, From: clock, Until: w.check.End, Unfiltered: c.excuse.Unfiltered}}
		}
		if f := Whole(h); f.Invariant != c.breaks || (f.Verdict == reports.Pass) != (c.breaks == "") {
			t.Errorf("%s gave %+v", name, f)
		}
	}
}

func TestARuleThatNeverHoldsBreaksIsolateAtTheBound(t *testing.T) {
	w := newWorld()
	w.path(1, 2, history.UDP, period)
	path := w.offered(history.Policy, history.Denied, period)
	for at := clock; at < 3*bound; at += history.FlawSpacing {
		w.Flaws = append(w.Flaws, history.Flaw{At: at, Path: path, Damage: history.Misdelivered, Receiver: 1})
	}
	if f := w.watch(); f.Verdict != reports.Fail || f.Invariant != history.Isolate || w.check.End < clock+bound {
		t.Errorf("at %s: %+v", w.check.End, f)
	}
}

func TestARuleIsNotPassedBeforeItHasBeenTried(t *testing.T) {
	const every = 6 * time.Second
	w := newWorld()
	w.path(1, 2, history.UDP, period)
	w.offered(history.Policy, history.Denied, every)
	w.Paths[1].Spans = []history.Span{{Fate: history.Sent, First: period, Last: period}, {Fate: history.Sent, First: every, Last: every}}
	if f := w.watch(); f.Verdict != reports.Pass || w.check.End < every {
		t.Errorf("at %s: %+v", w.check.End, f)
	}
}
