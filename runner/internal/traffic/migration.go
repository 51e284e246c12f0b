package traffic

import (
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

// Migrating excuses the paths that may end at a workload which is about to move, and has the next Focus begin with those.
func (t *Traffic) Migrating(w *fixtures.Workload, to *topology.Host) error {
	if err := t.prepare([]*topology.Host{to}, w); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.focus.moving = w
	var served []int
	for _, r := range t.Offers.open {
		if slices.ContainsFunc(t.live, func(a *endpoint) bool { return a.workload == w && slices.Contains(r.Receivers, a.index) }) {
			served = append(served, r.index)
		}
	}
	t.model.Displace(t.record.Now(), w.Name, served)
	return nil
}

// Migrated follows a workload to its new node. Its paths go on, so that their gaps can be measured.
func (t *Traffic) Migrated(w *fixtures.Workload, from *topology.Host) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	moved := slices.DeleteFunc(t.workloads(), func(a *endpoint) bool { return a.workload != w })
	for _, a := range moved {
		t.model.Move(a.Endpoint, w.Host.ID)
		a.host, a.Node = w.Host, w.Host.ID
		t.record.Add(history.Event{Migrated: &history.Migrated{Endpoint: a.index, Node: a.Node}})
	}
	t.vacate(from)
	if err := t.Offers.admit(moved); err != nil {
		return err
	}
	for _, due := range t.Offers.due() {
		if at := slices.IndexFunc(t.Offers.open, func(r route) bool { return r.backends != due.backends && r.key() == due.key() }); at >= 0 {
			t.Offers.open[at].backends = due.backends
			t.model.SetBackends(t.Offers.open[at].index, due.backends)
		}
	}
	return t.Offers.follow()
}

// movingLast lists the paths with those of a workload that moves as the newest.
func (t *Traffic) movingLast() []path {
	if t.focus.moving == nil {
		return t.paths
	}
	moves := func(p path) bool { return p.from.workload == t.focus.moving || p.to.workload == t.focus.moving }
	return append(slices.DeleteFunc(slices.Clone(t.paths), moves), slices.DeleteFunc(slices.Clone(t.paths), func(p path) bool { return !moves(p) })...)
}
