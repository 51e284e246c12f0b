package steps

import (
	"fmt"
	"os"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Services",
		eachHost[BreakConfig]("break-config", "takes its `config` away, and restarts it until its start limit is hit"),
		eachHost[MendConfig]("mend-config", "puts that back, and starts it"),
	)
	explores(configMoves)
}

// BreakConfig takes away a service's configuration file, and restarts the service until its start
// limit is hit.
type BreakConfig struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
}

func (s BreakConfig) about() About {
	return onService(s.On, s.Service, "restart %s on {on} without its configuration", fixtures.Need("config:"+s.Service.Name())).
		away(s.Service, model.UntilEnded)
}

func (s BreakConfig) on(l *Lab, h *topology.Host) error {
	l.Record.ExpectExits()
	return keepDown(l, h, faultOf(s, h), s.Service, takeConfig, returnConfig)
}

// aside is where a configuration file is kept meanwhile.
const aside = ".reconverge-aside"

func takeConfig(l *Lab, service *topology.Service) error {
	config := l.Driver.ConfigFile(service.Host(), service.Config().Name)
	if config == "" {
		return nil
	}
	service.Stop()
	if err := service.Host().Enter(func() error { return os.Rename(config, config+aside) }); err != nil {
		return err
	}
	if err := service.Start(); err != nil {
		return err
	}
	ctx, cancel := patience(l, service)
	defer cancel()
	if service.WaitReady(ctx) == nil || !service.WaitGivenUp(ctx) {
		return fmt.Errorf("%s keeps running without %s", service, config)
	}
	// The scenario wants it down, so from here on that is not held against it.
	service.Stop()
	l.Record.Acted()
	l.Record.Saw("%s failed without %s until the lab gave up on it", service, config)
	return nil
}

// MendConfig puts back what BreakConfig took, and starts the service.
type MendConfig struct {
	On      selector.Hosts `yaml:"on,omitempty"`
	Service selector.Role  `yaml:"service,omitempty"`
}

func (s MendConfig) about() About {
	return onService(s.On, s.Service, "mend the configuration of %s on {on} and start it", fixtures.Need("config:"+s.Service.Name()))
}

func (s MendConfig) on(l *Lab, h *topology.Host) error {
	return l.restoreServices(h, s.Service, returnConfig)
}

func returnConfig(l *Lab, service *topology.Service) error {
	config := l.Driver.ConfigFile(service.Host(), service.Config().Name)
	if config == "" {
		l.letGo(service)
		return nil
	}
	if err := service.Host().Enter(func() error { return os.Rename(config+aside, config) }); err != nil {
		return fmt.Errorf("the configuration of %s was not broken: %w", service, err)
	}
	return startService(l, service)
}

func configMoves(*fixtures.Implementation) []*Move {
	return []*Move{
		{Name: "break-config", Aims: oneNode, Needs: reachable, Spends: partAgent, Traits: Gentle | Basic,
			Steps: func(at Scene) []Step {
				return []Step{BreakConfig{On: at.On}, MendConfig{On: at.On}}
			}},
	}
}
