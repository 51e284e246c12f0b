package diagnose

import (
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestOneFamilyIsBlamedOnlyWhileTheOtherWorks(t *testing.T) {
	for _, otherWorks := range []bool{true, false} {
		s := newSample(1)
		s.Endpoints = append(s.Endpoints, history.Endpoint{Name: "w1", Node: s.node(), Address: "fd00::1"}, history.Endpoint{Name: "w2", Node: s.peer(), Address: "fd00::2"})
		s.Paths = append(s.Paths, s.Paths[0])
		if s.Paths[1].From, s.Paths[1].To = 3, 2; otherWorks {
			s.Paths[0].Spans = []history.Span{{Fate: history.Delivered, First: s.Paths[0].Opened, Arrived: s.Paths[0].Opened, Last: endAt, Probes: 1900}}
		}
		s.Snapshots[0].Hosts[0].Routes6 = []history.Route{{To: "fd00::/64", Link: "tun0"}}
		got := s.causes()
		if (strings.HasPrefix(got, "only IPv6 is down") && strings.Contains(got, "node-1 has lost its route to fd00::/64")) != otherWorks {
			t.Errorf("IPv4 works: %t; got:\n%s", otherWorks, got)
		}
	}
}
