package runner

import (
	"context"
	"errors"
	"strings"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Lab is a running lab whose every path was right when the scenario got it.
type Lab struct {
	// session is nil while the scenario's plan is being recorded in steps.
	session *session.Session
	steps   []steps.Step
}

// Step is something that a scenario does to the lab. Each checks that its own fault landed.
type Step = steps.Step

// Hosts selects hosts: an id such as "node-2", a group such as "control", what a Lab's methods
// return, or several of these separated by commas. The empty value is the target.
type Hosts = selector.Hosts

// Target is the node that the scenario aims at. The run's seed chooses it.
func (*Lab) Target() Hosts { return selector.Target }

// Peer is a node other than the target.
func (*Lab) Peer() Hosts { return selector.Peer }

// Others is every node but the target.
func (*Lab) Others() Hosts { return selector.Others }

// Do carries out steps, in order, until one goes wrong. Whatever the scenario makes of the error, the
// run can then no longer pass. A step that would prove nothing does not return: it ends the scenario as a skip.
func (l *Lab) Do(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if l.session == nil {
			l.steps = append(l.steps, step)
		} else if found := l.session.Do(ctx, step); found.Verdict == reports.Skip {
			panic(found.Reason) // the job recovers; under Ginkgo an error would have failed the spec by then
		} else if found.Verdict != reports.Pass {
			return errors.New(strings.Join(append([]string{string(found.Verdict) + ": " + found.Reason}, found.Details...), "\n"))
		}
	}
	return nil
}
