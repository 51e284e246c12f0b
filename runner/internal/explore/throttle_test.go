package explore

import (
	"slices"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

func TestOneLabSearchesOnDuringAnInvestigationIfTwoEverFit(t *testing.T) {
	for th, want := range map[throttle]int{{labs: 1, most: 1}: 0, {labs: 1, most: 3}: 1, {labs: 3, most: 3}: 1, {labs: 6, most: 9}: 3} {
		if got := (&Search{throttle: th}).meanwhile(); got != want {
			t.Errorf("%+v: %d labs search on", th, got)
		}
	}
}

func TestMoreLabsRunOnlyWhileTheMachineHasRoom(t *testing.T) {
	th, widths := newThrottle(2, 6), []int{}
	for _, waited := range []time.Duration{0, 1, 0, 6, 7, 7, 9, 9, 9} {
		// What it waited before the plan began does not count.
		th.adjust(&history.History{Crowding: []history.Crowding{{Waited: 10}, {From: 10, Waited: waited}}, End: &history.End{At: 20}}, 10)
		widths = append(widths, th.labs)
	}
	if !slices.Equal(widths, []int{5, 6, 6, 6, 5, 4, 3, 2, 2}) {
		t.Errorf("it ran %v", widths)
	}
}
