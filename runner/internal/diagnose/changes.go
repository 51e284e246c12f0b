package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// changeCauses lists how the lab differs from its baseline, first on the hosts where packets die.
func changeCauses(f *failure) (list []cause) {
	suspects := f.suspects()
	for _, id := range suspects {
		list = append(list, hostChanges(f, id, nearby)...)
	}
	list = append(list, leaseChanges(f)...)
	for _, id := range f.hostsInTurn()[len(suspects):] {
		list = append(list, hostChanges(f, id, elsewhere)...)
	}
	return list
}

// suspects lists the hosts on which traces end, and then those that the last fault was aimed at.
func (f *failure) suspects() (hosts []string) {
	for _, t := range f.examination.Traces {
		if n := len(t.Hops); n > 0 && t.Ending != history.Arrived {
			hosts = append(hosts, t.Hops[n-1].Host)
		}
	}
	for _, step := range slices.Backward(f.Steps) {
		if step.Acted > 0 && step.Index > 0 {
			hosts = append(hosts, step.Hosts...)
			break
		}
	}
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(hosts, func(id string) (again bool) {
		again, seen[id] = seen[id], true
		return again
	})
}

// hostsInTurn lists every host, the suspects first.
func (f *failure) hostsInTurn() []string {
	hosts := f.suspects()
	for _, host := range f.after.Hosts {
		if !slices.Contains(hosts, host.ID) {
			hosts = append(hosts, host.ID)
		}
	}
	return hosts
}

func hostChanges(f *failure, id string, r rank) (list []cause) {
	c := f.compare(id)
	if c.before.ID == "" || c.after.ID == "" {
		return nil
	}
	for _, s := range f.sitesOn(id) {
		place := "on " + id
		if s.namespace != "" {
			place = "in " + s.String()
		}
		add := func(device, kind, format string, args ...any) {
			list = append(list, newCause(r, device+" "+kind, id, device, "changed %s: %s", place, fmt.Sprintf(format, args...)))
		}
		if s.namespace != "" && len(s.after.Links) == 0 {
			add("", "a namespace is gone", "it is gone")
			continue
		}
		stackChanges(s.before, s.after, add)
		if s.namespace == "" && c.before.Unread == "" && c.after.Unread == "" {
			c.bridgeChanges(add)
		}
		f.tableChanges(s, add)
	}
	return list
}

// vanished tells whether a port is gone because its link is, as when a workload was removed.
func (c *comparison) vanished(port string) bool {
	old := linkNamed(c.before.Stack, port)
	return old != nil && old.Type == "veth" && linkNamed(c.after.Stack, port) == nil
}

// recorder takes a change: where it is, what sort it is, and a phrase.
type recorder func(device, kind, format string, args ...any)

func stackChanges(before, after history.Stack, add recorder) {
	for _, old := range before.Links {
		switch now := linkNamed(after, old.Name); {
		case now == nil && (old.Type != "veth" || len(old.Addresses) > 0):
			add(old.Name, "gone", "the link %s is gone", old.Name)
		case now == nil:
		case old.Up && !now.Up:
			add(old.Name, "down", "%s is down", old.Name)
		case addressesOf(&old) != addressesOf(now):
			add(old.Name, "address", "%s has %s, and had %s", old.Name, addressesOf(now), addressesOf(&old))
		case old.MTU != now.MTU:
			add(old.Name, "MTU", "%s has the MTU %d, and had %d", old.Name, now.MTU, old.MTU)
		case old.Master != now.Master:
			add(old.Name, "master", "%s is on %s, and was on %s", old.Name, cmp.Or(now.Master, "no bridge"), cmp.Or(old.Master, "none"))
		case old.VXLAN != nil && now.VXLAN != nil && *old.VXLAN != *now.VXLAN || portFlags(&old) != portFlags(now):
			add(old.Name, "options", "%s has the options %q, and had %q", old.Name, linkOptions(now), linkOptions(&old))
		case old.MAC != now.MAC && len(now.Addresses) > 0 && old.Index == now.Index:
			add(old.Name, "MAC", "%s has the MAC %s, and had %s", old.Name, now.MAC, old.MAC)
		}
	}
	for _, route := range without(kernel.Routes(before), kernel.Routes(after)) {
		// The route to a link's own subnet goes with its address, which has been said.
		old, now := linkNamed(before, route.Link), linkNamed(after, route.Link)
		if old == nil || now != nil && addressesOf(old) == addressesOf(now) {
			add(route.Link, "route", "the route %s is gone", kernel.RouteText(route))
		}
	}
}

func addressesOf(link *history.Link) string {
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(link.Addresses)), " and "), "no address")
}

func (c *comparison) bridgeChanges(add recorder) {
	for _, old := range c.before.Bridges {
		now := bridgeNamed(c.after, old.Name)
		if now == nil {
			add(old.Name, "gone", "the bridge %s is gone", old.Name)
			continue
		}
		var gone []string
		for _, was := range old.Ports {
			switch port := portNamed(now, was.Name); {
			case port == nil && !c.vanished(was.Name):
				gone = append(gone, was.Name)
			case port == nil:
			case port.Number < 0 && was.Number >= 0 && !c.vanished(was.Name):
				add(old.Name, "unopened", "OVS cannot open the port %s of %s any more", was.Name, old.Name)
			case port.Tag != cmp.Or(c.vlans[was.Tag], was.Tag):
				add(old.Name, "tag", "the port %s of %s has the tag %d, and had %d", was.Name, old.Name, port.Tag, was.Tag)
			case !maps.Equal(port.Options, was.Options):
				add(old.Name, "options", "the port %s of %s has the options %s, and had %s", was.Name, old.Name, options(*port), options(was))
			}
		}
		if len(gone) > 0 {
			add(old.Name, "ports", "%s no longer has %s", old.Name, enumerate(gone))
		}
		flows := c.bridges[old.Name]
		some := func(kind, verb string, list []flow.Flow) {
			if len(list) > 0 {
				add(old.Name, kind, "%s %s %s, such as %s", old.Name, verb, count(len(list), "flow"), clip(list[0].String()))
			}
		}
		some("lost", "lost", flows.lost)
		some("altered", "has other actions in", flows.altered)
		some("added", "gained", flows.added)
		for _, sender := range flows.has {
			if id, lost := c.lostBuckets(now, sender); lost != nil {
				add(old.Name, "buckets", "the group %s of %s lost %s, such as actions=%s", id, old.Name, count(len(lost), "bucket"), clip(lost[0]))
				break
			}
		}
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strings.Replace(fmt.Sprintf("%d %ss", n, noun), "entrys", "entries", 1)
}

// leaseChanges compares the subnets that the control plane has leased.
func leaseChanges(f *failure) (list []cause) {
	if f.before.Unlisted != "" || f.after.Unlisted != "" {
		return nil
	}
	for _, host := range f.after.Hosts {
		old := hostIn(f.before, host.ID)
		if was, is := leaseOf(f.before, old.Name), leaseOf(f.after, host.Name); old.ID != "" && was != is {
			list = append(list, newCause(nearby, "lease", host.ID, "", "changed: the lease of %s is %s, and was %s", host.ID, is, was))
		}
	}
	return list
}

func leaseOf(s *history.Snapshot, owner string) string {
	var subnets []string
	for _, row := range s.Rows {
		if row.Kind == "subnet" && row.Owner == owner {
			subnets = append(subnets, row.Key)
		}
	}
	return cmp.Or(strings.Join(subnets, " and "), "none")
}
