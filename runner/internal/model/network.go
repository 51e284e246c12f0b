package model

import "slices"

// network is the parts that the hosts have, and so what a fault of each can bear on.
type network struct {
	hosts     map[string]Host
	userspace bool
}

func (n network) reaches(reach Reach, host string, p Path) bool {
	switch h := n.hosts[host]; {
	case reach != OfHost && reach != OfUnderlay:
		return false
	case h.Node:
		return p.touches(host) && (reach == OfHost || p.crosses())
	default:
		return h.Gateway && p.crosses()
	}
}

func (n network) disturbs(d Disturbance, p Path) bool {
	return slices.ContainsFunc(d.Hosts, func(host string) bool { return n.reaches(d.Reach, host, p) })
}

func (n network) effect(f *Fault, p Path) (worst Effect) {
	if !n.hosts[f.Host].Node || !n.reaches(f.Reach, f.Host, p) {
		return unaffected
	}
	for _, prevention := range f.Prevents {
		switch effect := prevention.Effect; {
		case prevention.Kind != "" && prevention.Kind != p.Kind:
		case prevention.In && p.To.Node != f.Host, prevention.Out && p.From.Node != f.Host:
		case effect == StopsSwitch && n.userspace:
			worst = max(worst, Impairs)
		default:
			worst = max(worst, effect)
		}
	}
	return worst
}

// central reports whether a fault keeps every node from its control plane.
func (n network) central(f *Fault) bool { return n.hosts[f.Host].Control && f.Reach != OfUnderlay }

// obstructs reports whether a fault may keep work on a host from succeeding. No host stands for the
// control plane alone.
func (n network) obstructs(f *Fault, host string) bool { return f.Host == host || n.central(f) }

// deafens reports whether a fault may keep either end of a path from hearing of the other.
func (n network) deafens(f *Fault, p Path) bool {
	return n.central(f) || f.Reach != OfUnderlay && p.touches(f.Host)
}

func (n network) hinders(f *Fault, w Work) bool {
	// A host's boot is not in the way of what it consists of.
	ownBoot := f.Host == w.Host && f.Off && f.Lasts == Passing
	return n.obstructs(f, w.Host) && !ownBoot && (w.Heeds == nil || w.Heeds(f))
}
