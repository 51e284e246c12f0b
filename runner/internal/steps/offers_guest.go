package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Offers",
		allHosts[Renew]("renew", "has a node's workloads renew their DHCP leases. Each must keep its address"),
		allHosts[Migrate]("migrate", "moves a workload to another node, with its addresses, MAC and open connections"),
	)
	explores(guestMoves)
}

// Renew has workloads renew their DHCP leases. Each must keep its address.
type Renew struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is one workload, in place of all on the nodes.
	Name string `yaml:"name,omitempty"`
}

func (s Renew) about() About {
	if s.Name != "" {
		return change(s.On, "workload", "renew the lease of "+s.Name, "offer:dhcp")
	}
	return change(s.On, "workload", "renew the leases on {on}", "offer:dhcp")
}

func (s Renew) validate() error { return validWorkloadName("name", s.Name) }

func (s Renew) run(l *Lab, hosts []*topology.Host) error {
	picked, err := pick(l, hosts, s.Name, func(has int) int { return max(has, 1) })
	if err != nil {
		return err
	}
	defer l.Runtime.Release(picked...)
	l.Record.Acted()
	return blame.AtOnce(len(picked), func(i int) error {
		w := picked[i]
		return l.Queue.Attempt(operator.Task{Host: w.Host, Bound: "workload", What: "renewing the lease of " + w.Name, Try: func(ctx context.Context) error {
			if !slices.Contains(l.Driver.Workloads(), w) { // it went while this was put off
				return nil
			}
			ctx, cancel := context.WithTimeout(ctx, max(l.Model.Check(history.Converge).Declared, l.Within))
			defer cancel()
			lasts, err := w.Renew(ctx)
			if err != nil {
				return fmt.Errorf("%s asked to keep %s: %w", w.Name, w.Address.Addr(), err)
			}
			l.Record.Saw("%s keeps %s for %s", w.Name, w.Address.Addr(), lasts)
			return nil
		}})
	})
}

// Migrate moves a workload to another node, with its addresses, MAC and open connections. The next check measures its gap.
type Migrate struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is by default the node's oldest workload.
	Name string `yaml:"name,omitempty"`
	// To is by default the peer.
	To selector.Hosts `yaml:"to,omitempty"`
}

func (s Migrate) about() About {
	what := cmp.Or(s.Name, "a workload of {on}")
	return change(s.On, "workload", fmt.Sprintf("migrate %s to %s", what, cmp.Or(s.To, selector.Peer)), "offer:migration")
}

func (s Migrate) validate() error { return validWorkloadName("name", s.Name) }

func (s Migrate) run(l *Lab, hosts []*topology.Host) error {
	to, err := l.Resolve(cmp.Or(s.To, selector.Peer))
	if err != nil || len(to) != 1 || !to[0].Running() || !isNode(to[0]) {
		return cmp.Or(err, fmt.Errorf("to: %q is not one running node", cmp.Or(s.To, selector.Peer)))
	}
	picked, err := pick(l, hosts, s.Name, func(int) int { return 1 })
	defer l.Runtime.Release(picked...)
	for _, w := range picked {
		if err == nil {
			err = migrate(l, w, to[0])
		}
	}
	return err
}

func migrate(l *Lab, w *fixtures.Workload, to *topology.Host) error {
	from := w.Host
	if from == to {
		return fmt.Errorf("%s is on %s already", w.Name, to.ID)
	}
	if l.Model.Blocked(model.Work{Host: from.ID}) || l.Model.Blocked(model.Work{Host: to.ID}) {
		return fmt.Errorf("an active fault is in the way of moving %s from %s to %s; heal first", w.Name, from.ID, to.ID)
	}
	if err := l.Traffic.Migrating(w, to); err != nil {
		return err
	}
	l.disturb(model.Disturbance{Bound: "workload", Hosts: []string{from.ID, to.ID}})
	l.Record.Acted()
	paused, err := l.Driver.Migrate(context.Background(), w, to)
	if err != nil {
		return l.Queue.UnlessHindered(err)
	}
	l.Record.Acted()
	l.left.set(from, w.Name)
	l.Record.Saw("%s went from %s to %s, and was paused for %s", w.Name, from.ID, to.ID, paused.Round(time.Millisecond))
	return l.Traffic.Migrated(w, from)
}

func guestMoves(*fixtures.Implementation) []*Move {
	const whole = Machine | partControl | partCalm
	return []*Move{{
		Name: "renew", Aims: oneNode, Needs: whole, Change: Sketch.Inhabited,
		Steps: one(func(on selector.Hosts) Renew { return Renew{On: on} }),
	}, {
		Name: "migrate", Aims: []selector.Hosts{selector.Peer}, Needs: whole, Spends: partWorkloads,
		Change: func(s Sketch) bool { return s.MoveWorkload(selector.Target, Machine, partWorkloads) },
		Steps:  one(func(on selector.Hosts) Migrate { return Migrate{On: on, To: selector.Target} }),
	}}
}
