package judge

import (
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestASharedSegmentIsSuggestedOnlyForFramesThatLeaked(t *testing.T) {
	broken := Finding{Invariant: history.Isolate}
	if hint := declarable(&history.History{}, broken); hint != nil {
		t.Errorf("for a rule that does not hold: %q", hint)
	}
	hint := declarable(&history.History{Leaks: []history.Sighting{{Frame: "ARP"}}}, broken)
	if len(hint) != 1 || !strings.Contains(hint[0], "shared-segment") {
		t.Errorf("for a leaked ARP request: %q", hint)
	}
}
