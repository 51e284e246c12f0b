package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Checks",
		allHosts[NoLeak]("noleak", "ends a round of work. From the third on, the same work has not kept leaving more behind"),
		allHosts[Check]("check", "a shell script, as for `command`, succeeds on each host within the bound. It is repeated until then, and must change nothing"),
	)
}

// NoLeak ends a round of work, and checks that the same work does not keep leaving more behind. A scenario
// needs at least three, each with as many nodes and workloads.
type NoLeak struct {
	Within time.Duration `yaml:"within,omitempty"`
}

func (NoLeak) about() About { return About{Text: "check noleak", Check: true} }

func (s NoLeak) run(l *Lab, _ []*topology.Host) error {
	if err := l.Runtime.Unfinished(); err != nil {
		return err
	}
	return l.Watch.NoLeak(s.Within)
}

// Check checks that a shell script succeeds on each of its hosts within the bound. It is repeated until
// then, and gets the variables that a manifest's programs get. It excuses nothing.
type Check struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Run is the script.
	Run string `yaml:"run,required,shorthand"`
	// Within takes the place of the manifest's bound. No single run may take longer either.
	Within time.Duration `yaml:"within,omitempty"`
}

func (s Check) about() About {
	about := change(s.On, "", fmt.Sprintf("check %.60q on {on}", s.Run))
	about.Check, about.Script = true, true
	return about
}

func (s Check) run(l *Lab, hosts []*topology.Host) error {
	return l.Watch.Own(s.Run, s.Within, func(limit time.Duration) error {
		return blame.AtOnce(len(hosts), func(i int) error {
			return each(hosts[i:i+1], func(h *topology.Host) error {
				_, err := l.Driver.Script(context.Background(), h, s.Run, limit)
				return err
			})
		})
	})
}
