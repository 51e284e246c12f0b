package evidence

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
	"github.com/reconverge/reconverge/runner/internal/evidence/ruleset"
	"github.com/reconverge/reconverge/topology"
)

// namespace is a host's own network namespace, or one inside it.
type namespace interface {
	Netlink() *netlink.Handle
	Enter(func() error) error
	RoutingRules() ([]netlink.Rule, error)
	Firewall() ([]topology.Chain, error)
}

// reading is a namespace's tables as the kernel lists them.
type reading struct {
	routes     []netlink.Route
	rules      []netlink.Rule
	forwarding []netlink.Neigh
	chains     []topology.Chain
}

func readTables(n namespace) (r reading, err error) {
	var errs [4]error
	r.routes, errs[0] = topology.Dump(func() ([]netlink.Route, error) {
		return n.Netlink().RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	})
	r.routes = slices.DeleteFunc(r.routes, func(route netlink.Route) bool {
		return route.Table == unix.RT_TABLE_MAIN || route.Table == unix.RT_TABLE_LOCAL
	})
	r.rules, errs[1] = n.RoutingRules()
	r.forwarding, errs[2] = topology.Dump(func() ([]netlink.Neigh, error) { return n.Netlink().NeighList(0, unix.AF_BRIDGE) })
	// Every link lists the multicast addresses that it listens to.
	r.forwarding = slices.DeleteFunc(r.forwarding, func(entry netlink.Neigh) bool {
		return entry.IP == nil && len(entry.HardwareAddr) > 0 && entry.HardwareAddr[0]&1 != 0
	})
	r.chains, errs[3] = n.Firewall()
	return r, errors.Join(errs[:]...)
}

// complete gives a stack its tables. They say what could not be read, since no check may fail for that.
func (r reading) complete(n namespace, stack *history.Stack, unread error) {
	stack.Tables = r.tables(stack.Links)
	note(stack.Tables, errors.Join(unread, readClassifiers(n.Netlink(), stack.Links), n.Enter(func() error {
		stack.Tables.Settings = readSettings(*stack)
		return readPortFlags(stack.Links)
	})))
}

// readClassifiers marks the links that have a place for tc's filters.
func readClassifiers(handle *netlink.Handle, links []history.Link) error {
	qdiscs, err := topology.Dump(func() ([]netlink.Qdisc, error) { return handle.QdiscList(nil) })
	for _, qdisc := range qdiscs {
		at := slices.IndexFunc(links, func(link history.Link) bool { return link.Index == qdisc.Attrs().LinkIndex })
		if at >= 0 && qdisc.Attrs().Parent == netlink.HANDLE_INGRESS {
			links[at].Programs = true
		}
	}
	return err
}

func note(tables *history.Tables, err error) {
	if err != nil {
		tables.Unread = strings.TrimPrefix(tables.Unread+"; "+err.Error(), "; ")
	}
}

// tick is the unit of the kernel's ages.
const tick = 10 * time.Millisecond

func (r reading) tables(links []history.Link) *history.Tables {
	t, names, own := &history.Tables{}, map[int]string{}, map[string]bool{}
	for _, link := range links {
		names[link.Index], own[link.MAC] = link.Name, true
	}
	for _, route := range r.routes {
		t.Routes = append(t.Routes, routeOf(route, names))
	}
	for _, rule := range r.rules {
		t.Rules = append(t.Rules, ruleOf(rule))
	}
	for _, entry := range r.forwarding {
		f := history.Forwarding{MAC: entry.HardwareAddr.String(), Link: names[entry.LinkIndex], Remote: labelled("", entry.IP), VNI: entry.VNI}
		if f.Learned = entry.State&(netlink.NUD_PERMANENT|netlink.NUD_NOARP) == 0 && entry.Flags&netlink.NTF_EXT_LEARNED == 0; !f.Learned {
			f.Age = time.Duration(entry.Updated) * tick
		}
		// A bridge lists its ports' own addresses, and an entry once more for each VLAN.
		if f.Remote != "" || entry.MasterIndex != 0 && entry.Vlan == 0 && !own[f.MAC] {
			t.Forwarding = append(t.Forwarding, f)
		}
	}
	for _, chain := range r.chains {
		t.Chains = append(t.Chains, ruleset.Decode(chain.Chain, chain.Rules, names))
	}
	return t
}

func ruleOf(rule netlink.Rule) history.RoutingRule {
	r := history.RoutingRule{Priority: max(rule.Priority, 0), In: rule.IifName, Table: rule.Table}
	if rule.Src != nil {
		r.From = rule.Src.String()
	}
	if rule.Dst != nil {
		r.To = rule.Dst.String()
	}
	var other []string
	for word, has := range map[string]bool{
		"not": rule.Invert, fmt.Sprintf("fwmark %#x", rule.Mark): rule.Mark != 0, "oif " + rule.OifName: rule.OifName != "",
		fmt.Sprint("goto ", rule.Goto): rule.Goto > 0, fmt.Sprint("ipproto ", rule.IPProto): rule.IPProto != 0, "tos": rule.Tos != 0,
		"ports": rule.Dport != nil || rule.Sport != nil, "uidrange": rule.UIDRange != nil, "suppress_prefixlength": rule.SuppressPrefixlen >= 0,
	} {
		if has {
			other = append(other, word)
		}
	}
	slices.Sort(other)
	r.Other = strings.Join(other, " ")
	return r
}

// readSettings runs inside the namespace. Of the links it reads those that the IP stack uses.
func readSettings(stack history.Stack) map[string]int {
	names := []string{kernel.IPForward, kernel.BridgeFilter, kernel.OfLink("all", kernel.RPFilter), kernel.OfLink("all", kernel.ProxyARP)}
	for _, link := range stack.Links {
		if link.Name != "lo" && kernel.Routed(stack, &link) {
			names = append(names, kernel.OfLink(link.Name, kernel.Forwards), kernel.OfLink(link.Name, kernel.RPFilter), kernel.OfLink(link.Name, kernel.ProxyARP))
		}
	}
	settings := map[string]int{}
	for _, name := range names {
		text, _ := os.ReadFile("/proc/sys/net/" + name) // the kernel may lack it, or the link have gone
		if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			settings[name] = value
		}
	}
	return settings
}

// readPortFlags runs inside the namespace. The library would list all ports anew for each.
func readPortFlags(links []history.Link) error {
	if !slices.ContainsFunc(links, func(link history.Link) bool { return link.Type == "bridge" }) {
		return nil
	}
	messages, err := topology.Dump(func() ([][]byte, error) {
		request := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_DUMP)
		request.AddData(nl.NewIfInfomsg(unix.AF_BRIDGE))
		return request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	})
	for _, message := range messages {
		port, err := netlink.LinkDeserialize(&unix.NlMsghdr{Type: unix.RTM_NEWLINK}, message)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(links, func(link history.Link) bool { return link.Index == port.Attrs().Index })
		if flags := port.Attrs().Protinfo; flags != nil && at >= 0 {
			links[at].Isolated, links[at].Suppresses = flags.Isolated, flags.NeighSuppress
		}
	}
	return err
}

// readNamespaces reads those that have a link. What goes wrong is noted in the host's tables.
func readNamespaces(h *topology.Host, workloads []*topology.Workload, hosts *history.Tables) (list []history.Namespace) {
	note(hosts, h.EachNamespace(workloads, func(n *topology.Namespace) {
		stack, err := readStack(n.Netlink())
		if note(hosts, err); len(stack.Links) > 1 {
			tables, err := readTables(n)
			tables.complete(n, &stack, err)
			list = append(list, history.Namespace{Name: n.Name, Stack: stack})
		}
	}))
	slices.SortFunc(list, func(a, b history.Namespace) int { return strings.Compare(a.Name, b.Name) })
	return list
}
