package steps

import (
	"cmp"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/runner/internal/watch"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Checks",
		allHosts[Converge]("converge", "every path is right within the bound, and stays so for `hold` (1s)"),
		allHosts[Hitless]("hitless", "the paths converge, and none had a longer gap than `budget` (the bound `hitless`, or 100ms)"),
		allHosts[Isolate]("isolate", "nothing passes between tenants. It needs `tenants` under `lab`"),
		allHosts[NoLoop]("noloop", "a broadcast reaches each receiver at most once"),
		allHosts[Unique]("unique", "each subnet, address and host IP has one owner"),
		allHosts[Match]("match", "the nodes agree with the control plane, and keep nothing of what has gone. With `if-listed`, a manifest without `state` is judged on the latter alone, and not skipped"),
		allHosts[Down]("down", "the paths are down, as proof that a fault landed. If one is up, that is an `error`"),
	)
}

// Converge checks that every path is right within the bound, and stays so.
type Converge struct {
	// Within and Hold take the place of the manifest's bound and of the hold time of 1s.
	Within time.Duration `yaml:"within,omitempty"`
	Hold   time.Duration `yaml:"hold,omitempty"`
	Paths  Paths         `yaml:"paths,omitempty"`
}

func (s Converge) about() About {
	return About{Text: "check converge", Check: true, Arrivals: true, Paths: s.Paths, Needs: s.Paths.needs()}
}

func (s Converge) run(l *Lab, _ []*topology.Host) error {
	paths, err := l.selection(s.Paths)
	if err == nil {
		_, _, err = l.Watch.Converge(watch.Question{Within: s.Within, Hold: s.Hold, Paths: paths})
	}
	return err
}

// Down proves that a fault landed: each of the paths is seen down. If one is not, that is an error.
type Down struct {
	Paths Paths `yaml:"paths,omitempty"`
}

func (s Down) about() About {
	return About{Text: "see the paths down", Check: true, Paths: s.Paths, Needs: s.Paths.needs()}
}

func (s Down) run(l *Lab, _ []*topology.Host) error {
	paths, err := l.selection(s.Paths)
	if err != nil {
		return err
	}
	return l.Watch.Down(paths)
}

// Hitless checks that the paths converge, and that none had a longer gap than its budget since the
// check before. It withdraws the excuses of the steps in between, but for what no implementation can help.
type Hitless struct {
	// Budget takes the place of the manifest's bound "hitless", or of 100ms if it has none.
	Budget time.Duration `yaml:"budget,omitempty"`
	Paths  Paths         `yaml:"paths,omitempty"`
}

func (s Hitless) about() About {
	return About{Text: "check hitless", Check: true, Arrivals: true, Paths: s.Paths, Needs: s.Paths.needs()}
}

func (s Hitless) run(l *Lab, _ []*topology.Host) error {
	budget, err := s.budget(l)
	if err != nil {
		return err
	}
	return l.Watch.Hitless(budget)
}

func (s Hitless) budget(l *Lab) (traffic.Budget, error) {
	paths, err := l.selection(s.Paths)
	return traffic.Budget{Longest: cmp.Or(s.Budget, l.Budget), Paths: paths, Held: Names(s.Paths, history.HeldTCP)}, err
}

// Anticipate has the probes resolve each budget that is going to judge the next step. coming begins with that step.
func (l *Lab) Anticipate(coming []Step) {
	var budgets []traffic.Budget
	checked := false
	for _, step := range coming {
		if checked && step.about().Bound != "" {
			break
		}
		switch step := step.(type) {
		case Converge:
			checked = true
		case Hitless:
			checked = true
			if budget, err := step.budget(l); err == nil { // what it names may not exist yet
				budgets = append(budgets, budget)
			}
		}
	}
	l.Traffic.Resolve(budgets)
}

// Isolate checks that probes between tenants were sent while the same probes got through within
// them. Those probes run all through any lab with several tenants, and one that arrives fails the run.
type Isolate struct{}

func (Isolate) about() About {
	return About{Text: "check isolate", Check: true, Arrivals: true, Needs: []fixtures.Need{"tenants"}}
}

func (Isolate) run(l *Lab, _ []*topology.Host) error { return l.Watch.Forbidden(history.Isolate) }

// NoLoop checks that counted broadcasts got through. They run all through any scenario with this
// check, and one that reaches a receiver twice fails the run.
type NoLoop struct{}

func (NoLoop) about() About {
	return About{Text: "check noloop", Check: true, Arrivals: true, Needs: []fixtures.Need{"feature:broadcast"}}
}

func (NoLoop) run(l *Lab, _ []*topology.Host) error { return l.Watch.Forbidden(history.NoLoop) }

// Unique checks that each subnet, address and host IP has one owner.
type Unique struct {
	Within time.Duration `yaml:"within,omitempty"`
}

func (Unique) about() About { return About{Text: "check unique", Check: true} }

func (s Unique) run(l *Lab, _ []*topology.Host) error {
	_, err := l.Watch.State(history.Unique, s.Within)
	return err
}

// Match checks that the nodes' state agrees with the control plane's, and that nothing stale is left.
type Match struct {
	Within time.Duration `yaml:"within,omitempty"`
	// IfListed only looks for what is stale if the manifest lists no state, in place of skipping the scenario.
	IfListed bool `yaml:"if-listed,omitempty"`
}

func (s Match) about() About {
	about := About{Text: "check match", Check: true}
	if !s.IfListed {
		about.Needs = []fixtures.Need{"state"}
	}
	return about
}

func (s Match) run(l *Lab, _ []*topology.Host) error {
	if err := l.Runtime.Unfinished(); err != nil {
		return err
	}
	return l.Watch.Match(s.Within, l.departed())
}
