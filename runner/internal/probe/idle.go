package probe

import "slices"

// Await lets an idle endpoint send once a probe of each of some paths has reached it.
func (p *Prober) Await(index int, paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.endpoints[index]
	if e.awaited = nil; !e.Idle {
		return
	}
	for _, index := range paths {
		e.awaited = append(e.awaited, p.paths[index])
	}
	if !slices.Contains(p.idle, e) {
		p.idle = append(p.idle, e)
	}
}

// wake starts the paths of the idle endpoints that have nothing more to wait for.
func (p *Prober) wake() {
	p.idle = slices.DeleteFunc(p.idle, func(e *endpoint) bool {
		if slices.ContainsFunc(e.awaited, func(t *path) bool { return t.Closed == 0 && !t.reached }) {
			return false
		}
		e.Idle, e.awaited = false, nil
		for _, t := range slices.Concat(p.schedule.rotation, p.schedule.onDemand) {
			if t.from != e || t.Closed != 0 {
				continue
			}
			if t.muted = false; !t.Kind.OnDemand() {
				p.schedule.urgent = append(p.schedule.urgent, t)
			}
		}
		return true
	})
}
