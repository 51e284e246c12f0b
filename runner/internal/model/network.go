package model

import (
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

// network is the parts that the hosts have, and so what a fault of each can bear on.
type network struct {
	hosts     map[string]Host
	quorums   []Quorum
	userspace bool
}

func (n network) reaches(reach Reach, host string, p Path) bool {
	switch h := n.hosts[host]; {
	case reach == Nothing || reach == OfControl, reach == OfExternal && !p.Offer.External():
		return false
	case h.Edge:
		return p.Offer.External()
	case h.Node:
		return p.touches(host) && (reach == OfHost || p.crosses() && p.Kind != history.Management)
	default:
		return h.Gateway && p.crosses() || h.External && p.Offer.External()
	}
}

func (n network) disturbs(d Disturbance, p Path) bool {
	return slices.ContainsFunc(d.Hosts, func(host string) bool { return n.reaches(d.Reach, host, p) })
}

// effect is what a fault of a node, or a partition, does to a path.
func (n network) effect(f *Fault, p Path) Effect {
	if len(f.Peers) > 0 {
		if n.reaches(f.Reach, f.Host, p) && n.disturbs(Disturbance{Reach: f.Reach, Hosts: f.Peers}, p) {
			return Impairs
		}
		return unaffected
	}
	if !n.hosts[f.Host].Node || !n.reaches(f.Reach, f.Host, p) {
		return unaffected
	}
	if !n.sure(f, p) {
		return min(n.prevented(f, p, false), Impairs)
	}
	return n.prevented(f, p, false)
}

// prevented is what a fault does to a path that it reaches, and that ends on its host or else goes through it.
func (n network) prevented(f *Fault, p Path, through bool) (worst Effect) {
	for _, prevention := range f.Prevents {
		switch effect := prevention.Effect; {
		case prevention.Large && !p.Kind.Large():
		case through && (prevention.In || prevention.Out):
			worst = max(worst, Impairs)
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
func (n network) central(f *Fault) bool {
	if f.derived && f.Host == everyone {
		return true
	}
	return n.hosts[f.Host].Control && n.quorumOf(f.Host) == nil && f.ofControl() && len(f.Peers) == 0
}

// holdsControlPlane reports whether the control plane goes down with a host. The members of a quorum stand in for each other.
func (n network) holdsControlPlane(host string) bool {
	return n.hosts[host].Control && !n.hosts[host].Edge && n.quorumOf(host) == nil
}

// obstructs reports whether a fault may keep work on a host from succeeding. No host stands for the
// control plane alone.
func (n network) obstructs(f *Fault, host string) bool {
	return !f.splitsControl() && (f.Host == host || slices.Contains(f.Peers, host)) || n.central(f)
}

// deafens reports whether a fault may keep either end of a path from hearing of the other.
func (n network) deafens(f *Fault, p Path) bool {
	serves := p.touches(f.Host) || n.hosts[f.Host].Edge && p.Offer.External() && !f.Off
	return n.central(f) || f.ofControl() && len(f.Peers) == 0 && serves
}

func (n network) hinders(f *Fault, w Work) bool {
	// A host's boot is not in the way of what it consists of.
	// Nor is the lack of a quorum in the way of the members whose starts are to end it.
	ownBoot := f.Lasts == Passing && (f.Host == w.Host && f.Off || f.derived && n.quorumOf(w.Host) != nil)
	return (n.obstructs(f, w.Host) || w.Releaser != "" && n.obstructs(f, w.Releaser)) && !ownBoot && w.heeds(f)
}

// mayAnswer reports whether a fault's host may run the server that a workload asks: any may but another node.
func (n network) mayAnswer(f *Fault, p Path) bool { return !n.hosts[f.Host].Node || p.touches(f.Host) }
