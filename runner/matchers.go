package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/gomega/types"

	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Paths selects paths. The zero value selects all, and each field that is set narrows it.
type Paths = steps.Paths

// Option adjusts a check. One that does not apply to a check is ignored by it.
type Option func(*options)

type options struct {
	within, hold time.Duration
	paths        Paths
}

func gather(list []Option) (o options) {
	for _, option := range list {
		option(&o)
	}
	return o
}

// Within sets a check's bound, in place of the manifest's. For BeHitless it is the longest gap.
func Within(bound time.Duration) Option { return func(o *options) { o.within = bound } }

// Holding sets how long the paths must stay right, in place of one second.
func Holding(hold time.Duration) Option { return func(o *options) { o.hold = hold } }

// Only limits a check to some paths.
func Only(paths Paths) Option { return func(o *options) { o.paths = paths } }

// Converge succeeds if every path is right within the bound after the last step, and stays so.
func Converge(ctx context.Context, with ...Option) types.GomegaMatcher {
	o := gather(with)
	return &check{ctx: ctx, step: steps.Converge{Within: o.within, Hold: o.hold, Paths: o.paths}}
}

// BeHitless succeeds if the lab converges, and no path had a longer gap than its budget.
func BeHitless(ctx context.Context, with ...Option) types.GomegaMatcher {
	o := gather(with)
	return &check{ctx: ctx, step: steps.Hitless{Budget: o.within, Paths: o.paths}}
}

// BeDown proves that a fault landed: every path is seen down. If one is not, the run is an error.
func BeDown(ctx context.Context, with ...Option) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.Down{Paths: gather(with).paths}}
}

// StayIsolated succeeds if no packet has reached another tenant, while the same packets got through
// within each. The scenario's lab must have several tenants.
func StayIsolated(ctx context.Context) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.Isolate{}}
}

// NotLoop succeeds if broadcasts get through, and none has reached a receiver twice.
func NotLoop(ctx context.Context) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.NoLoop{}}
}

// HaveUniqueOwners succeeds if each subnet, address and host IP has one owner.
func HaveUniqueOwners(ctx context.Context, with ...Option) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.Unique{Within: gather(with).within}}
}

// MatchControlPlane succeeds if the nodes' state agrees with the control plane's, and nothing stale is
// left. On an implementation that lists no state it only looks for what is stale, and the reports say so; a scenario
// that rests on the rest says so with the need "state".
func MatchControlPlane(ctx context.Context, with ...Option) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.Match{Within: gather(with).within, IfListed: true}}
}

// PassCheck succeeds if a shell script does on each of some hosts, within the bound. It is repeated
// until then, and must change nothing.
func PassCheck(ctx context.Context, on Hosts, script string, with ...Option) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.Check{On: on, Run: script, Within: gather(with).within}}
}

// NotLeak ends a round of work. From the third round on, it succeeds unless the same work keeps
// leaving more behind.
func NotLeak(ctx context.Context, with ...Option) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.NoLeak{Within: gather(with).within}}
}

// check is a matcher that asks the judge.
type check struct {
	ctx  context.Context
	step steps.Step
	err  error
}

func (c *check) Match(actual any) (bool, error) {
	lab, ok := actual.(*Lab)
	if !ok {
		return false, fmt.Errorf("%s needs a *runner.Lab, not a %T", steps.Word(c.step), actual)
	}
	c.err = lab.Do(c.ctx, c.step)
	return c.err == nil, nil
}

func (c *check) FailureMessage(any) string { return c.err.Error() }

func (c *check) NegatedFailureMessage(any) string {
	return steps.Word(c.step) + " cannot be negated: an invariant that breaks always fails the run"
}
