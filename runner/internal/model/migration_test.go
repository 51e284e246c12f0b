package model

import (
	"slices"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestAMigrationExcusesOnlyWhatMustArriveAndTakesItsPathsAlong(t *testing.T) {
	m := lab(Config{}, Host{ID: "c", Node: true})
	guest, other := history.Endpoint{Name: "guest", Node: "a"}, history.Endpoint{Name: "other", Node: "b"}
	const allowed = 2
	m.Open(second, Path{From: other, To: guest, Kind: history.UDP})
	m.Open(second, Path{From: other, To: guest, Kind: history.Denied, Offer: history.Policy})
	m.Confirm(history.Check{End: 2 * second})
	m.News()

	m.Displace(3*second, "guest", nil)
	if news := m.News(); len(news) != 1 || !slices.Equal(news[0].Paths, []int{allowed}) {
		t.Errorf("it excuses %+v", news)
	}
	m.Move(guest, "c")
	if on := m.Paths(func(p Path) bool { return p.touches("c") }); !slices.Equal(on, []int{allowed}) {
		t.Errorf("the new node has the paths %v", on)
	}
}
