package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// site is a network namespace at the baseline and after the failure. Either stack may be empty.
type site struct {
	host, namespace, workload string
	before, after             history.Stack
}

func (s site) String() string {
	switch {
	case s.workload != "":
		return s.workload
	case s.namespace != "":
		return fmt.Sprintf("the namespace %s of %s", s.namespace, s.host)
	}
	return s.host
}

// link names one of its links, for a sentence that has named the host.
func (s site) link(name string) string {
	switch {
	case s.workload != "":
		return name + " of " + s.workload
	case s.namespace != "":
		return name + " in the namespace " + s.namespace
	}
	return name
}

// comparable reports whether the tables of both stacks were read.
func (s site) comparable() bool {
	return s.before.Tables != nil && s.after.Tables != nil && s.before.Tables.Unread+s.after.Tables.Unread == ""
}

// sitesOn lists a host's own namespace, those that the implementation has in it, and those that it had.
func (f *failure) sitesOn(id string) []site {
	before, after := hostIn(f.before, id), hostIn(f.after, id)
	sites, gone := []site{{host: id, before: before.Stack, after: after.Stack}}, slices.Clone(before.Namespaces)
	for _, now := range after.Namespaces {
		s := site{host: id, namespace: now.Name, after: now.Stack}
		at := slices.IndexFunc(gone, func(old history.Namespace) bool { return old.Name == now.Name })
		if at < 0 { // Docker numbers the names anew
			at = slices.IndexFunc(gone, func(old history.Namespace) bool { return shareVNI(old.Stack, now.Stack) })
		}
		if at >= 0 {
			s.before = gone[at].Stack
			gone = slices.Delete(gone, at, at+1)
		}
		sites = append(sites, s)
	}
	for _, old := range gone {
		sites = append(sites, site{host: id, namespace: old.Name, before: old.Stack})
	}
	return sites
}

func withVNI(stack history.Stack, vni int) *history.Link {
	return find(stack.Links, func(link *history.Link) bool { return link.VXLAN != nil && link.VXLAN.VNI == vni })
}

func shareVNI(a, b history.Stack) bool {
	return slices.ContainsFunc(a.Links, func(link history.Link) bool { return link.VXLAN != nil && withVNI(b, link.VXLAN.VNI) != nil })
}

// sites lists those of all hosts that run, a given host's first.
func (f *failure) sites(first string) []site {
	sites := f.sitesOn(first)
	for _, host := range f.after.Hosts {
		if host.ID != first {
			sites = append(sites, f.sitesOn(host.ID)...)
		}
	}
	return sites
}

// siteOf is where a kernel made a hop's decision.
func (f *failure) siteOf(hop history.Hop) site {
	if name := hop.Decision.Workload; name != "" {
		s := site{host: hop.Host, workload: name, after: workloadIn(f.after, name)}
		// One that was made anew has only its name in common with the old.
		if old := workloadIn(f.before, name); slices.ContainsFunc(old.Links, func(was history.Link) bool {
			now := linkNamed(s.after, was.Name)
			return was.MAC != "" && now != nil && now.Index == was.Index && now.Peer == was.Peer && was.Peer != 0
		}) {
			s.before = old
		}
		return s
	}
	for _, s := range f.sitesOn(hop.Host) {
		if s.namespace == hop.Decision.Namespace {
			return s
		}
	}
	return site{host: hop.Host}
}

func workloadIn(s *history.Snapshot, name string) history.Stack {
	if w := find(s.Workloads, func(w *history.WorkloadState) bool { return w.Name == name }); w != nil {
		return w.Stack
	}
	return history.Stack{}
}

// peersOf lists the namespaces that do the same work on other hosts, but for one.
func (f *failure) peersOf(s site, except string) []site {
	return slices.DeleteFunc(f.sites(s.host), func(other site) bool {
		return s.workload != "" || other.host == s.host || other.host == except || other.namespace != s.namespace && !shareVNI(other.after, s.after)
	})
}

func holderIn(stack history.Stack, address string) *history.Link {
	parsed, _ := netip.ParseAddr(address)
	return find(stack.Links, func(link *history.Link) bool { return kernel.Holds(link, parsed) })
}
