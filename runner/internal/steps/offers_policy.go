package steps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Offers",
		allHosts[Deny]("deny", "keeps one workload from a `port` (7473) of another, by `udp`, `tcp` or both"),
		allHosts[Allow]("allow", "removes that rule, if there is one, and has the port probed"),
	)
}

// Deny keeps one workload from a port of another. Once a check has seen that hold, no fault excuses a probe that arrives.
type Deny struct {
	From Workloads `yaml:"from,required"`
	To   Workloads `yaml:"to,required"`
	// Protocol is udp or tcp, and by default both.
	Protocol string `yaml:"protocol,omitempty" enum:"udp,tcp"`
	// Port is 7473 by default. It cannot be one that other probes use.
	Port int `yaml:"port,omitempty"`
}

func (s Deny) about() About { return offering("policy", "deny %s", s.words()) }

func (s Deny) words() string {
	return fmt.Sprintf("%s from %s to the port %d of %s", cmp.Or(s.Protocol, "udp and tcp"), s.From, cmp.Or(s.Port, rulePort), s.To)
}

func (s Deny) validate() error {
	// Above these lie the ports that the kernel gives the probes' own sockets.
	const highest = 32767
	if s.Port == probe.Port || s.Port == probe.FlowPort {
		return bad("port", "%d is the other probes' port", s.Port)
	}
	return between("port", s.Port, 1, highest)
}

func (s Deny) run(l *Lab, _ []*topology.Host) error { return s.rule(l, false) }

func (s Deny) rule(l *Lab, allowed bool) error {
	ends, err := (s.From + "," + s.To).find(l)
	if err != nil || len(ends) != 2 || ends[0] == ends[1] {
		return cmp.Or(err, errors.New("from and to must each stand for one workload, and not the same"))
	}
	return l.want(func(w *model.Wanted) error {
		changed := false
		for _, protocol := range strings.Fields(cmp.Or(s.Protocol, "udp tcp")) {
			rule := model.Rule{From: ends[0].Name, To: ends[1].Name, Protocol: protocol, Port: uint16(cmp.Or(s.Port, rulePort)), Allowed: allowed}
			if opposite := rule; !slices.Contains(w.Rules, rule) {
				opposite.Allowed = !allowed
				changed, w.Rules = true, append(slices.DeleteFunc(w.Rules, func(r model.Rule) bool { return r == opposite }), rule)
			}
		}
		if !changed {
			return errors.New("that is so already")
		}
		return nil
	})
}

// Allow removes what Deny added, if anything, and has the port probed.
type Allow Deny

func (s Allow) about() About { return offering("policy", "allow %s", Deny(s).words()) }

func (s Allow) validate() error { return Deny(s).validate() }

func (s Allow) run(l *Lab, _ []*topology.Host) error { return Deny(s).rule(l, true) }
