package steps

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/evidence"
	"github.com/reconverge/reconverge/topology"
)

const (
	// UsualTimeout is past the timers of 30 s and a minute, which programs keep where nobody can see them.
	UsualTimeout = 65 * time.Second
	// longestTimeout is past five minutes, after which switches forget what they have learned.
	longestTimeout = 310 * time.Second
	// expiryLag is how late OVS may be in removing a flow, and the last packet in touching it.
	expiryLag = 3 * time.Second
)

// Outlast waits until whatever the hosts keep only for a time has run out, unless it is renewed.
// Every path must stay up, or with Idle be up at once afterwards.
type Outlast struct {
	// Idle sends no probes meanwhile.
	Idle bool `yaml:"idle,omitempty"`
	// AtLeast is 65s by default, and AtMost 5m10s.
	AtLeast time.Duration `yaml:"at-least,omitempty"`
	AtMost  time.Duration `yaml:"at-most,omitempty"`
}

func (s Outlast) about() About {
	if s.Idle {
		return About{Text: "stay idle past the time-outs", Bound: "default"}
	}
	return About{Text: "wait past the time-outs", Bound: "default"}
}

func (s Outlast) validate() error {
	if s.AtMost != 0 && s.AtLeast > s.AtMost {
		return bad("at-most", "%s is less than at-least", s.AtMost)
	}
	return nil
}

func (s Outlast) run(l *Lab, _ []*topology.Host) error {
	timers, err := evidence.Timers(l.Driver.Lab.Hosts())
	if err != nil {
		return err
	}
	lasts, reason, beyond := s.span(timers)
	if beyond != nil {
		l.Record.Add(history.Event{Uncovered: fmt.Sprintf("converge after %s, because the scenario waits for %s", beyond, lasts)})
	}
	l.Record.Saw("%s, past %s", lasts, reason)
	if s.Idle {
		l.Traffic.Idle(lasts)
	} else {
		l.Watch.Wait(lasts)
	}
	l.Record.Acted()
	return nil
}

// span is how long to wait, and for what. beyond is the shortest timer that is too long to wait for, if any is.
func (s Outlast) span(timers []evidence.Timer) (lasts time.Duration, reason string, beyond *evidence.Timer) {
	most := cmp.Or(s.AtMost, max(longestTimeout, s.AtLeast))
	lasts, reason = cmp.Or(s.AtLeast, min(UsualTimeout, most)), "every time-out that was seen"
	for _, timer := range timers {
		switch needed := timer.Lasts + expiryLag; {
		case needed > most && (beyond == nil || timer.Lasts < beyond.Lasts):
			beyond = &timer
		case lasts < needed && needed <= most:
			lasts, reason = needed, timer.String()
		}
	}
	return lasts, reason, beyond
}
