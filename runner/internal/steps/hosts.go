package steps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("The host and its files",
		eachHost[Flush]("flush", "empties `routes`, routing `rules`, `firewall`, `neighbours` or `conntrack`"),
		eachHost[Command]("command", "runs a shell script with the manifest's [variables](manifest.md#variables), for at most 30s. It must fail if it did nothing. With the script `undo`, it is lasting"),
	)
	explores(tableMoves)
}

// Table is something that a host's kernel keeps.
type Table string

// The tables.
const (
	Routes     Table = "routes"
	Rules      Table = "rules"
	Firewall   Table = "firewall"
	Neighbours Table = "neighbours"
	Conntrack  Table = "conntrack"
)

// Flush empties a table of a host's kernel. If it is empty already, that is an error.
type Flush struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Table is routes (all but those of the lab's two networks), rules (routing rules, but for the kernel's three),
	// firewall (nftables, and so iptables-nft), neighbours (permanent entries too) or conntrack (the kernel's, and that of OVS).
	Table Table `yaml:"table,required,shorthand" enum:"routes,rules,firewall,neighbours,conntrack"`
}

func (s Flush) about() About {
	about := fault(s.On, "host", "flush the "+string(s.Table)+" of {on}")
	about.Unfilters = s.Table == Firewall
	return about
}

func (s Flush) on(l *Lab, h *topology.Host) error {
	ctx, cancel := context.WithTimeout(context.Background(), labTimeout)
	defer cancel()
	table := map[Table]struct {
		used  func(*topology.Host) error
		flush func() (int, error)
	}{
		Routes: {l.Usage.Routes, h.FlushRoutes}, Firewall: {l.Usage.Firewall, h.FlushFirewall}, Neighbours: {l.Usage.Neighbours, h.FlushNeighbours},
		Rules:     {l.Usage.Rules, h.FlushRules},
		Conntrack: {l.Usage.Conntrack, func() (int, error) { return h.FlushConntrack(ctx) }},
	}[s.Table]
	if err := table.used(h); err != nil {
		return err
	}
	deleted, err := table.flush()
	if err != nil {
		return err
	}
	if deleted == 0 {
		return fmt.Errorf("%s had nothing to flush in its %s", h.ID, s.Table)
	}
	l.Record.Acted()
	l.Record.Saw("%d entries are gone from the %s of %s", deleted, s.Table, h.ID)
	return nil
}

// Command runs a shell script on a host, with the variables that a manifest's programs get. The
// script is the proof that its fault landed: it must fail if it did nothing.
type Command struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Run is the script.
	Run string `yaml:"run,required,shorthand"`
	// Undo is a script that ends the fault. With it the fault is active until Heal.
	Undo string `yaml:"undo,omitempty"`
	// For is how long after Run to run Undo.
	For time.Duration `yaml:"for,omitempty"`
	// Timeout is 30s by default, for each script.
	Timeout time.Duration `yaml:"timeout,omitempty"`
}

func (s Command) about() About {
	about := fault(s.On, "command", fmt.Sprintf("run %.60q on {on}", s.Run)+lasting(s.For))
	about.Script = true
	if s.Undo == "" {
		return about
	}
	return about.active(s.For)
}

func (s Command) validate() error {
	if s.For > 0 && s.Undo == "" {
		return bad("for", "it needs undo, the script that ends the fault")
	}
	return nil
}

func (s Command) on(l *Lab, h *topology.Host) error {
	script := func(text string) func() error {
		return func() error {
			l.Record.Amend(func(step *history.Step) { step.Scripts = append(slices.Clip(step.Scripts), text) })
			if _, err := l.Driver.Script(context.Background(), h, text, s.Timeout); err != nil {
				return blame.Harness(err)
			}
			l.Record.Acted()
			return nil
		}
	}
	if s.Undo == "" {
		return script(s.Run)()
	}
	return l.inject(faultOf(s, h), script(s.Run), script(s.Undo))
}

func tableMoves(*fixtures.Implementation) []*Move {
	return byHand([]*Move{
		{Name: "flush-routes", Wants: []fixtures.Need{"role:agent", "path:host"}, Traits: Basic,
			Steps: one(func(on selector.Hosts) Flush { return Flush{On: on, Table: Routes} })},
		{Name: "flush-firewall", Wants: []fixtures.Need{"feature:firewall"}, Traits: Basic,
			Steps: one(func(on selector.Hosts) Flush { return Flush{On: on, Table: Firewall} })},
	})
}
