package model

import (
	"slices"
	"time"
)

// Quorum is a group of hosts that stand in for each other.
type Quorum struct {
	Members []string
	// Needed is how many of them must be up, and in touch with each other.
	Needed int
}

// AddQuorum declares a group. From then on a fault of a member is one of the control plane only while
// it costs the group its quorum.
func (m *Model) AddQuorum(q Quorum) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.network.quorums = append(m.network.quorums, q)
}

// Member reports whether a host is in a group with a quorum.
func (m *Model) Member(host string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.network.quorumOf(host) != nil
}

// HoldsControlPlane reports whether the control plane goes down with a host.
func (m *Model) HoldsControlPlane(host string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.network.holdsControlPlane(host)
}

// Quorate reports whether a member has no fault and reaches enough of the others, so that it could lead.
func (m *Model) Quorate(host string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.network.quorumOf(host)
	return q != nil && slices.Contains(q.quorate(m.activeFaults()), host)
}

// Serving reports whether a member can be relied on for work, whichever one leads.
func (m *Model) Serving(host string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.network.quorumOf(host)
	return q != nil && slices.Contains(q.serving(m.activeFaults()), host)
}

func (n network) quorumOf(host string) *Quorum {
	if at := slices.IndexFunc(n.quorums, func(q Quorum) bool { return slices.Contains(q.Members, host) }); at >= 0 {
		return &n.quorums[at]
	}
	return nil
}

// ofControl reports whether a fault bears on what its host does for the control plane.
func (f *Fault) ofControl() bool { return f.Reach != OfUnderlay && f.Reach != OfExternal }

// splitsControl reports whether it is a partition of the management network.
func (f *Fault) splitsControl() bool { return len(f.Peers) > 0 && f.ofControl() }

// apart reports whether two hosts cannot talk. A cut in one direction is enough for that.
func apart(faults []*Fault, a, b string) bool {
	return slices.ContainsFunc(faults, func(f *Fault) bool {
		return f.splitsControl() && (f.Host == a && slices.Contains(f.Peers, b) || f.Host == b && slices.Contains(f.Peers, a))
	})
}

// inReach lists those of some hosts that one can talk to, itself included.
func inReach(faults []*Fault, host string, among []string) []string {
	return slices.DeleteFunc(slices.Clone(among), func(other string) bool { return apart(faults, host, other) })
}

// sound lists the members that have no fault of their own.
func (q Quorum) sound(faults []*Fault) []string {
	return slices.DeleteFunc(slices.Clone(q.Members), func(member string) bool {
		return slices.ContainsFunc(faults, func(f *Fault) bool { return f.Host == member && f.ofControl() && len(f.Peers) == 0 && !f.derived })
	})
}

func (q Quorum) quorate(faults []*Fault) []string {
	sound := q.sound(faults)
	return slices.DeleteFunc(slices.Clone(sound), func(member string) bool { return len(inReach(faults, member, sound)) < q.Needed })
}

// serving leaves out the members that a partial partition may keep from the leader.
func (q Quorum) serving(faults []*Fault) []string {
	quorate := q.quorate(faults)
	if q.Needed == 1 {
		return quorate
	}
	return slices.DeleteFunc(slices.Clone(quorate), func(member string) bool { return len(inReach(faults, member, quorate)) < len(quorate) })
}

// everyone stands for all hosts in a list of those without a control plane.
const everyone = ""

// unserved lists the hosts that the lack of a quorum, or a partition, leaves without their control plane.
func (n network) unserved(faults []*Fault) (hosts []string) {
	for _, q := range n.quorums {
		serving := q.serving(faults)
		if len(serving) == 0 && n.hosts[q.Members[0]].Control {
			hosts = append(hosts, everyone)
		}
		hosts = append(hosts, slices.DeleteFunc(q.sound(faults), func(member string) bool { return slices.Contains(serving, member) })...)
	}
	for _, f := range faults {
		for _, peer := range f.Peers {
			if f.splitsControl() && n.misses(faults, f.Host, peer) {
				hosts = append(hosts, f.Host)
			}
			if f.splitsControl() && n.misses(faults, peer, f.Host) {
				hosts = append(hosts, peer)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// misses reports whether a host may depend on another, from which it is cut off.
func (n network) misses(faults []*Fault, host, other string) bool {
	switch q := n.quorumOf(other); {
	case n.hosts[host].Control && !n.hosts[other].Control:
		return false
	case q == nil:
		return true
	default:
		return !slices.Contains(q.Members, host) && len(inReach(faults, host, q.serving(faults))) == 0
	}
}

// covered reports whether others stand in for what a fault takes from the control plane. It hinders work only
// while they take over. Where they cannot, a derived fault says so.
func (n network) covered(f *Fault) bool {
	if f.derived || !f.ofControl() {
		return false
	}
	return slices.ContainsFunc(append([]string{f.Host}, f.Peers...), func(host string) bool { return n.hosts[host].Control && n.quorumOf(host) != nil })
}

// derive keeps a fault active for each host that is unserved. It lasts as its causes do: until a step ends
// one, for a time, or while a step takes.
func (m *Model) derive(at time.Duration) {
	const forATime = time.Second
	var causes, wanted []*Fault
	for _, lasts := range []time.Duration{UntilEnded, forATime, Passing} {
		for _, f := range m.activeFaults() {
			if !f.derived && (f.Lasts == lasts || f.Lasts > 0 && lasts == forATime) {
				causes = append(causes, f)
			}
		}
		for _, host := range m.network.unserved(causes) {
			if !slices.ContainsFunc(wanted, func(f *Fault) bool { return f.Host == host }) {
				wanted = append(wanted, &Fault{Host: host, Bound: "control", Reach: OfControl, Lasts: lasts, derived: true})
			}
		}
	}
	among := func(f *Fault, list []*Fault) bool {
		return slices.ContainsFunc(list, func(other *Fault) bool { return other.derived && other.Host == f.Host && other.Lasts == f.Lasts })
	}
	// Finding the members again takes as long as after any other fault of the control plane, whatever kept them away.
	for _, f := range m.release(at, func(f *Fault) bool { return f.derived && !among(f, wanted) }) {
		m.disturb(at, Disturbance{Bound: f.Bound})
	}
	for _, f := range wanted {
		if !among(f, m.activeFaults()) {
			m.inject(at, f)
		}
	}
}

// takingOver reports whether the others may still be taking over from a covered fault, or taking its host back.
func (m *Model) takingOver(now time.Duration, f *Fault) bool {
	return m.network.covered(f) && now < f.changed()+m.config.Bound(f.Bound)
}
