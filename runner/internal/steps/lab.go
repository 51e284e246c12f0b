package steps

import (
	"errors"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/runner/internal/usage"
	"github.com/reconverge/reconverge/runner/internal/watch"
	"github.com/reconverge/reconverge/topology"
)

// labTimeout bounds the lab's own operations.
const labTimeout = 30 * time.Second

// Lab is what steps act on. It owns only what one step leaves for a later one.
type Lab struct {
	Impl       *fixtures.Implementation
	Conditions history.Conditions
	// Within is the command line's bound, or zero, and Budget that of a hitless that states none.
	Within, Budget time.Duration
	// UpgradeTo holds the options that make the new build of Impl.
	UpgradeTo map[string]string

	Driver  *fixtures.Driver
	Model   *model.Model
	Record  *record.Recorder
	Queue   *operator.Queue
	Runtime *operator.Runtime
	Offers  *operator.Offers
	Traffic *traffic.Traffic
	Usage   *usage.Usage
	Watch   *watch.Watcher

	// faults holds how to end each fault that waits for that.
	faults memory[*model.Fault, ending]
	// removed holds when each node was removed.
	removed memory[*topology.Host, time.Duration]
	// uplinks holds, for each underlay address that a host has had, the last one.
	uplinks memory[netip.Addr, *topology.Host]
	// takenFrom holds, for an underlay address, the node that lost it while it was off.
	takenFrom memory[netip.Addr, string]
	// refusedAs holds the old name of each node whose new one was refused, and unregistered the subnet
	// that each had when it was unregistered.
	refusedAs, unregistered memory[*topology.Host, string]
	// left holds the workload that last migrated from each node.
	left memory[*topology.Host, string]
	// restored marks the hosts that have yet to start from a restored disk.
	restored memory[*topology.Host, bool]
	// relocated marks the nodes whose record has changed since their lost workloads were last recreated.
	relocated memory[string, bool]
	// tlsClients marks the hosts that were connected to the TLS server before a rotation.
	tlsClients memory[*topology.Host, bool]
	// keeperEnded tells the history, once, that workloads have ended with a service.
	keeperEnded sync.Once
}

// Perform carries out a step and records it.
func (l *Lab) Perform(step Step) {
	about := step.about()
	hosts, text, err := l.aim(about)
	if !about.Check {
		l.Watch.Outdate()
	}
	l.Record.During(history.Step{Name: Word(step), Text: text, Hosts: ids(hosts)}, func() error {
		if err != nil {
			return err
		}
		if about.Bound != "" {
			l.disturb(about.Disturbance(ids(hosts)))
		}
		if err := l.sparing(step, hosts); err != nil || about.Check {
			return err
		}
		if about.Bound != "" && l.Record.Step().Acted == 0 {
			return errors.New("it did nothing")
		}
		if err := l.followKeepers(); err != nil {
			return err
		}
		tell := l.Offers.Tell // workloads may have come or gone
		if _, mixed := step.(Together); !mixed && about.Bound == "workload" && about.Reach == model.Nothing {
			tell = l.Offers.Request
		}
		if err := tell(); err != nil {
			return err
		}
		return traffic.Sync(l.Driver.Lab.Hosts())
	})
}

// aim finds a step's hosts, and describes it with their ids.
func (l *Lab) aim(about About) (hosts []*topology.Host, text string, err error) {
	if about.Script {
		about.On = l.servingMembers(about.On)
	}
	if about.Aimed {
		hosts, err = l.Resolve(about.On)
	}
	return hosts, l.linkNames(strings.Replace(about.Text, "{on}", enumerate(ids(hosts)), 1)), err
}

// disturb declares what the running step may disturb, and watches its hosts closely.
func (l *Lab) disturb(d model.Disturbance) {
	for _, host := range d.Hosts {
		if d.Bound == "lease" {
			l.relocated.set(host, true)
		}
	}
	l.Model.Disturb(l.Record.Now(), d)
	l.Traffic.Focus()
}

// linkNames replaces each {role} by the name of the link that has it.
func (l *Lab) linkNames(text string) string {
	return LinkRole.ReplaceAllStringFunc(text, func(role string) string {
		if name := l.Impl.Link(strings.Trim(role, "{}")); name != "" {
			return name
		}
		return role
	})
}

// RecordHost tells the history and the model of a host that is new, or has a new address. Until the baseline
// has shown its part, one that is no node is taken to serve the nodes.
func (l *Lab) RecordHost(h *topology.Host) {
	host := history.Host{ID: h.ID, Group: h.Group, Underlay: h.UnderlayIP.String(), Management: h.ManagementIP.String()}
	if h.External {
		host.External, host.Gateway = h.ExternalIP.String(), h.Group == l.Impl.GatewayGroup()
	}
	l.Record.Add(history.Event{Host: &host})
	l.uplinks.set(h.UnderlayIP, h)
	if isNode(h) || l.Record.Step().Index == 0 {
		l.Model.SetHost(model.Host{ID: h.ID, Node: isNode(h), Control: !isNode(h), External: h.External, Edge: host.Gateway})
	}
}
