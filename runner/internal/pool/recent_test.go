package pool

import (
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

func TestAFloodedLogCostsTheOthersNoLine(t *testing.T) {
	const flood = 3 * maxKept
	lines := recentLines{}
	lines.add(history.LogLine{Host: "node-1", Service: "bgpd"})
	for at := range time.Duration(flood) {
		lines.add(history.LogLine{At: at + 1, Host: "node-1", Service: "zebra"})
	}
	got := lines.take()
	if len(got) != 1+maxKept || got[0].Service != "bgpd" || got[maxKept].At != flood {
		t.Errorf("%d lines are kept, from %+v to %+v", len(got), got[0], got[len(got)-1])
	}
	if left := lines.take(); len(left) > 0 {
		t.Errorf("%d lines are handed out twice", len(left))
	}
}
