package watch

import (
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

func TestACheckWaitsForWhatIsAwayAndDatesWhatCameBack(t *testing.T) {
	away, back, renewed, untouched := link{host: "a"}, link{host: "b"}, link{host: "c"}, link{host: "d"}
	c := history.Check{Since: 10, Reconnections: []history.Reconnection{{Host: "a", At: 12}, {Host: "b"}, {Host: "c", At: 12}}}
	got := reconnections(c, map[link]time.Duration{away: 0, back: 20, renewed: 20, untouched: 5})
	if want := []history.Reconnection{{Host: "a"}, {Host: "b", At: 20}, {Host: "c", At: 12}}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
