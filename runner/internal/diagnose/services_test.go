package diagnose

import (
	"strings"
	"testing"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

func TestACrashIsQuotedByItsPanic(t *testing.T) {
	const panicked, frame = "panic: assignment to entry in nil map", "\t/src/agent/errors.go:41 +0x9c"
	for name, then := range map[string]func(*sample){
		"and stays down": func(*sample) {},
		"and is given up": func(s *sample) {
			s.Services = append(s.Services, history.ServiceEvent{At: faultAt + time.Second, Host: s.node(), Service: "agent", What: history.GaveUp})
		},
		"and comes back": func(s *sample) {
			s.Services = append(s.Services, history.ServiceEvent{At: faultAt + time.Second, Host: s.node(), Service: "agent", What: history.Ready})
		},
		"and fails its step": func(s *sample) {
			s.Steps[1].Problem = &history.Problem{Text: "it exited", Invariant: history.Converge, Log: []string{frame}}
		},
	} {
		s := newSample(1)
		s.Services = []history.ServiceEvent{{At: faultAt + time.Second/2, Host: s.node(), Service: "agent", What: history.Exited, Uncaught: panicked}}
		s.said(faultAt+time.Second/2, "agent", frame)
		then(s)
		if got := s.causes(); !strings.Contains(got, panicked) || strings.Contains(got, "errors.go") {
			t.Errorf("it panics %s, and the causes are:\n%s", name, got)
		}
	}
}
