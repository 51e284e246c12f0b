package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

func TestACauseThatTheJudgeHasSeen(t *testing.T) {
	for want, damage := range map[string]func(*sample){
		"nothing on node-1 deleted the forwarding entry when its owner went": func(s *sample) {
			c := &s.Checks[1]
			c.Invariant, c.Stateless, c.Gone = history.Match, true, []history.Departed{{Node: "node-9", Addresses: []string{"198.18.0.9"}}}
			s.after().Entries = []history.Entry{{Kind: "forwarding entry", Text: "00:00:00:00:00:00 dst 198.18.0.9"}}
		},
		"on node-1, the agent's open file of one round is still there after the next": func(s *sample) {
			s.Steps, s.Checks, s.Snapshots = s.Steps[:1], s.Checks[:1], s.Snapshots[:1]
			for round := 1; round <= 4; round++ {
				at, host := faultAt+time.Duration(round)*time.Second, s.state(1, 1)
				host.Held = slices.Repeat([]history.Entry{{Kind: "agent's open file", Text: "socket"}}, round)
				s.Steps = append(s.Steps, history.Step{Index: round, Start: at, End: at + time.Second/2})
				s.Checks = append(s.Checks, history.Check{Step: round, Invariant: history.NoLeak, Since: at, Clock: at, End: at + time.Second/2, Bound: time.Second / 4})
				s.Snapshots = append(s.Snapshots, history.Snapshot{At: at + time.Second/2, Step: round, Hosts: []history.HostState{host}})
				if round < 4 {
					s.Checks[round].Bound = time.Second
				}
			}
		},
		`agent on node-1 spins at rest, and has said "cannot connect"`: func(s *sample) {
			s.Spins = []history.Spin{{Host: s.node(), Service: "agent", From: endAt - 2*time.Second, To: endAt, Used: 2 * time.Second}}
			s.said(endAt-time.Second, "agent", "cannot connect")
		},
	} {
		s := newSample(1)
		s.Paths[0].Spans = []history.Span{{Fate: history.Delivered, First: time.Second, Arrived: time.Second, Last: endAt, Probes: 1900}}
		if damage(s); !strings.HasPrefix(s.causes(), want) {
			t.Errorf("got  %s\nwant %s", s.causes(), want)
		}
	}
}

func TestAnAddressIsStaleOnlyIfItsWorkloadWent(t *testing.T) {
	s := newSample(1)
	s.Snapshots[1].Rows = []history.Row{{Kind: "address", Key: "10.0.0.1", Owner: "w1"}}
	stale := func() bool { return strings.Contains(s.causes(), "never released") }
	if !stale() {
		t.Error("it is not, though the workload has gone")
	}
	s.Endpoints = append(s.Endpoints, history.Endpoint{Name: "w1", Address: "fd00::1"})
	if s.Snapshots[1].Workloads = []history.WorkloadState{{Name: "w1"}}; stale() {
		t.Error("it is, though the workload only lacks it")
	}
	if s.Endpoints = append(s.Endpoints, history.Endpoint{Name: "w1", Address: "10.0.0.9"}); !stale() {
		t.Error("it is not, though the workload was made anew")
	}
}
