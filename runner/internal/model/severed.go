package model

import (
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Sever tells that a host's connections to the control plane lead nowhere. No fault stays active, yet the host
// is without its control plane until it has noticed, which a network with a Headless time may not outlast.
func (m *Model) Sever(at time.Duration, host string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.config.Headless == 0 {
		return
	}
	paths := m.probed(func(p Path) bool { return m.network.deafens(&Fault{Host: host, Reach: OfControl}, p) })
	m.excuses.add(excuse{Excuse: history.Excuse{Step: m.step.index, Paths: paths, From: at + m.config.Headless, Firm: true}})
}
