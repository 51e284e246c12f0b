package engine

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/topology"
)

// maxWatched bounds the paths that are probed every period, and so their share of the budget.
const maxWatched = 18

// focus watches the paths through the window's hosts closely. It returns when each has had a probe,
// so that the start of an outage is measured as finely as its end.
func (e *engine) focus() {
	e.changing.Lock()
	defer e.changing.Unlock()
	if e.refocus() {
		time.Sleep(2 * probe.Period)
	}
}

// unfocus leaves all paths to the rotation.
func (e *engine) unfocus() {
	e.changing.Lock()
	defer e.changing.Unlock()
	e.watched = nil
	e.prober.Focus(nil)
}

// watchClosely adds a host that a step has just made to those of the window.
func (e *engine) watchClosely(h *topology.Host) {
	e.changing.Lock()
	defer e.changing.Unlock()
	e.window.hosts = append(e.window.hosts, h)
}

// refocus reports whether the choice has changed.
func (e *engine) refocus() bool {
	chosen := cover(e.udp, e.window.hosts)
	if len(chosen) == 0 { // the fault is on no node with workloads, so any node may feel it
		chosen = cover(e.udp, e.driver.Lab.Hosts())
	}
	changed := !slices.Equal(chosen, e.watched)
	e.watched = chosen
	e.prober.Focus(chosen)
	return changed
}

// cover picks few paths that together go into and out of every endpoint on the hosts, to and from
// every other node, and within each of the hosts; and the same between nodes for denied probes. The newest paths come first.
func cover(paths []oneWay, hosts []*topology.Host) (chosen []int) {
	type trait struct {
		endpoint        *endpoint
		from, to        *topology.Host
		inbound, denied bool
	}
	focused := map[*topology.Host]bool{}
	for _, h := range hosts {
		focused[h] = true
	}
	covered := map[trait]bool{}
	// Paths that cover an endpoint and a pair of nodes at once are the most for the money.
	for _, least := range []int{2, 1} {
		for _, p := range slices.Backward(paths) {
			from, to := p.from.host, p.to.host
			if !focused[from] && !focused[to] || len(chosen) == maxWatched {
				continue
			}
			traits := []trait{{from: from, to: to, denied: p.denied}}
			if focused[from] && from != to && !p.denied {
				traits = append(traits, trait{endpoint: p.from})
			}
			if focused[to] && from != to && !p.denied {
				traits = append(traits, trait{endpoint: p.to, inbound: true})
			}
			traits = slices.DeleteFunc(traits, func(t trait) bool { return covered[t] })
			if len(traits) >= least {
				chosen = append(chosen, p.index)
				for _, t := range traits {
					covered[t] = true
				}
			}
		}
	}
	return chosen
}
