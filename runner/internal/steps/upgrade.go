package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Services",
		allHosts[Upgrade]("upgrade", "restarts all of a host's services and its OVS [into the build of `--upgrade-to`](upgrades.md), or `back` out of it"),
	)
}

// Upgrade restarts a host's services and its OVS into the build that --upgrade-to names, or else into the
// same one. If the host then still uses a file of the build that it has left, that is an error. Several hosts
// go one after another, in the manifest's order, with no check between them.
type Upgrade struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Back returns to the build that the lab began with.
	Back bool `yaml:"back,omitempty"`
}

func (s Upgrade) about() About {
	text := "upgrade {on}"
	if s.Back {
		text = "roll {on} back"
	}
	return fault(s.On, "agent", text).active(model.Passing, model.Prevention{Effect: model.StopsSwitch})
}

func (s Upgrade) run(l *Lab, hosts []*topology.Host) error {
	order := l.Impl.UpgradeOrder()
	byGroup := func(a, b *topology.Host) int { return slices.Index(order, a.Group) - slices.Index(order, b.Group) }
	if hosts = slices.SortedStableFunc(slices.Values(hosts), byGroup); s.Back {
		hosts = reversed(hosts)
	}
	return inTurn(hosts, func(h *topology.Host) error { return s.on(l, h) })
}

func (s Upgrade) on(l *Lab, h *topology.Host) error {
	if !h.Running() {
		return fmt.Errorf("%s is switched off", h.ID)
	}
	u, err := l.Driver.PlanUpgrade(h, l.UpgradeTo, s.Back)
	if err != nil {
		return err
	}
	f := faultOf(s, h)
	if u.OVS == nil {
		f.Prevents = nil
	} else {
		l.disturb(model.Disturbance{Bound: "ovs", Hosts: []string{h.ID}})
	}
	for _, service := range u.Services {
		l.disturb(model.Disturbance{Bound: boundOf(selector.Role(service.Config().Role), false), Hosts: []string{h.ID}})
	}
	err = l.inject(f, func() error {
		if err := inTurn(reversed(u.Services), with(l, stopService)); err != nil {
			return err
		}
		if err := u.Install(context.Background()); err != nil {
			return err
		}
		if len(l.UpgradeTo) > 0 {
			for _, service := range u.Services {
				l.Watch.Connections.Replaced(service)
			}
		}
		if l.Record.Acted(); u.OVS != nil {
			if err := upgradeOVS(l, u.OVS, u.RestoreFlows); err != nil {
				return err
			}
		}
		defer l.Record.Acted() // a job may have come last
		return u.Start(context.Background(), with(l, startService))
	}, nil)
	if err != nil {
		return err
	}
	programs, err := u.Prove()
	if len(programs) > 0 {
		l.Record.Saw("%s runs this build's %s", h.ID, strings.Join(programs, ", "))
		l.Record.Amend(func(step *history.Step) { step.Replaced = append(step.Replaced, programs...) })
	}
	return err
}

func upgradeOVS(l *Lab, o *topology.OVS, restoreFlows bool) error {
	if restoreFlows {
		return restartRestoring(l, o, 0)
	}
	daemons := []*topology.Service{o.Database, o.Switch}
	if err := inTurn(reversed(daemons), with(l, stopService)); err != nil {
		return err
	}
	return inTurn(daemons, with(l, startService))
}
