package page

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

func pointAt(series []point, at time.Duration) (p point) {
	for _, next := range series {
		if next[atMS] <= int(at.Milliseconds()) {
			p = next
		}
	}
	return p
}

func TestNoOutageVanishesHoweverFewPointsAreAllowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history.History{Lab: history.Lab{Period: 10 * time.Millisecond}, Paths: []history.Path{{Kind: history.ICMP}}}
		at, fates := time.Duration(0), []history.Fate{history.Delivered, history.Lost}
		for i, probes := range rapid.SliceOfN(rapid.IntRange(1, 300), 1, 60).Draw(t, "probes") {
			last := at + time.Duration(probes-1)*h.Lab.Period
			h.Paths[0].Spans = append(h.Paths[0].Spans, history.Span{Fate: fates[i%2], First: at, Last: last})
			at = last + h.Lab.Period
		}
		limit := rapid.IntRange(8, 40).Draw(t, "limit")
		list := newPathStates(h, &result.Run{}).intervals(0)
		exact, coarse := series(list, 1000), series(list, limit)
		if len(coarse) > limit {
			t.Fatalf("%d points", len(coarse))
		}
		for _, span := range h.Paths[0].Spans {
			for _, at := range []time.Duration{span.First, span.Last} {
				lost := span.Fate == history.Lost
				if p := pointAt(exact, at); (p[down] == 1) != lost || (p[wrongKinds] == 1) != lost || p[expected] != 1 {
					t.Fatalf("at %v the probe was %s, and the point is %v", at, span.Fate, p)
				}
				if lost && pointAt(coarse, at)[down] != 1 {
					t.Fatalf("the loss at %v has vanished", at)
				}
			}
		}
	})
}

func TestAForbiddenPathIsWrongOnlyWhenItDelivers(t *testing.T) {
	h := &history.History{
		Checks: []history.Check{{Invariant: history.Converge, Down: []int{0}}},
		Paths: []history.Path{{Kind: history.UDP, Spans: []history.Span{
			{Fate: history.Lost, Last: time.Second}, {Fate: history.Delivered, First: 2 * time.Second, Last: 3 * time.Second},
		}}},
	}
	series := series(newPathStates(h, &result.Run{}).intervals(0), 100)
	if p := pointAt(series, time.Second); p[forbidden] != 1 || p[down]+p[leaked]+p[expected] != 0 {
		t.Errorf("while blocked: %v", p)
	}
	if p := pointAt(series, 2*time.Second); p[leaked] != 1 {
		t.Errorf("while delivering: %v", p)
	}
}

func TestOfTooManyLogLinesThoseAtTheFaultTheFailureAndTheEndStay(t *testing.T) {
	var lines []history.LogLine
	for _, host := range []string{"node-1", "node-2"} {
		for i := range 1000 {
			lines = append(lines, history.LogLine{At: time.Duration(i) * time.Second, Host: host, Text: fmt.Append(nil, host, " ", i)})
		}
	}
	l := newLogs(lines, 50, []string{"node-2"}, 400*time.Second, 700*time.Second)
	if len(l.Lines) != 50 || l.Cut != 1950 {
		t.Errorf("%d lines kept, %d cut", len(l.Lines), l.Cut)
	}
	for _, want := range []string{"node-1 400", "node-1 999", "node-2 399", "node-2 405", "node-2 700", "node-2 999"} {
		if !slices.ContainsFunc(l.Lines, func(line logLine) bool { return line.Text == want }) {
			t.Errorf("%q was cut", want)
		}
	}
}

func TestFailuresKeepTheirDetailWhenThePageIsFull(t *testing.T) {
	r := &result.Result{Runs: []result.Run{{Verdict: result.Pass, Evidence: "evidence/a"}, {Verdict: result.Fail, Evidence: "evidence/b"}}}
	v := &overview{Result: r, Data: scriptData{First: -1}}
	err := v.pack(func(_ *result.Run, use func(fs.FS) error) error {
		return use(fstest.MapFS{"logs/h/s.log": {Data: []byte("[ 1.5] a line\n")}})
	}, 1)
	if err != nil {
		t.Fatal(err)
	}
	var details [2]detail
	for i := range details {
		z, err := gzip.NewReader(bytes.NewReader(v.Data.Details[i]))
		if err == nil {
			err = json.NewDecoder(z).Decode(&details[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if details[0].Logs != nil || details[0].Missing == "" || details[1].Logs == nil {
		t.Errorf("the pass: %+v\nthe failure: %+v", details[0], details[1])
	}
}
