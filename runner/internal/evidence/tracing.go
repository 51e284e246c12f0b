package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
	"github.com/reconverge/reconverge/runner/internal/diagnose/trace"
	"github.com/reconverge/reconverge/topology"
)

// liveLab answers a tracer.
type liveLab struct {
	ctx    context.Context
	driver *fixtures.Driver
	now    func() time.Duration
}

var errGone = errors.New("it is gone or switched off")

func (l liveLab) host(id string) *topology.Host {
	for _, h := range l.driver.Lab.Hosts() {
		if h.ID == id && h.Running() {
			return h
		}
	}
	return nil
}

func (l liveLab) Route(at trace.Place, q trace.Question) (trace.Route, error) {
	route, err := trace.Route{}, errGone
	l.inEach(at.Host, at.Namespace != "", func(place trace.Place, n namespace) {
		if place == at {
			route, err = askRoute(n.Netlink(), q)
		}
	})
	for _, w := range l.driver.Workloads() {
		if w.Name == at.Workload {
			route, err = askRoute(w.Netlink(), q)
		}
	}
	return route, err
}

// inEach visits a host's own namespace and, if inner, those that the implementation has made in it.
func (l liveLab) inEach(host string, inner bool, visit func(trace.Place, namespace)) {
	h := l.host(host)
	if h == nil {
		return
	}
	if visit(trace.Place{Host: host}, h); inner {
		// The snapshot says what cannot be read.
		_ = h.EachNamespace(workloadsByHost(l.driver)[host], func(n *topology.Namespace) { visit(trace.Place{Host: host, Namespace: n.Name}, n) })
	}
}

func askRoute(handle *netlink.Handle, q trace.Question) (trace.Route, error) {
	routes, err := handle.RouteGetWithOptions(q.To.AsSlice(), &netlink.RouteGetOptions{Iif: q.Link, SrcAddr: q.From.AsSlice()})
	if refusal, ok := errors.AsType[unix.Errno](err); ok && refusal != unix.ENODEV && refusal != unix.EBADF {
		return trace.Route{}, fmt.Errorf("%w: %w", trace.ErrRefused, err)
	} else if err != nil || len(routes) == 0 {
		return trace.Route{}, cmp.Or(err, errGone)
	}
	link, err := handle.LinkByIndex(routes[0].LinkIndex)
	if err != nil {
		return trace.Route{}, err
	}
	via, _ := netip.AddrFromSlice(routes[0].Gw)
	source, _ := netip.AddrFromSlice(routes[0].Src)
	return trace.Route{Link: link.Attrs().Name, Via: via.Unmap(), Source: source.Unmap()}, nil
}

func (l liveLab) Appctl(host string, args ...string) (string, error) {
	return l.ovs(host, append([]string{"ovs-appctl"}, args...)...)
}

// ovs runs one of OVS's tools. Its error is what the tool said.
func (l liveLab) ovs(host string, argv ...string) (string, error) {
	h := l.host(host)
	switch {
	case h == nil || h.OVS() == nil || !h.OVS().Responsive():
		return "", errors.New("OVS is not running")
	case l.ctx.Err() != nil:
		return "", errors.New("the time for tracing ran out")
	}
	output, err := h.OVS().Run(l.ctx, argv...)
	if failure, ok := errors.AsType[*topology.ProgramError](err); ok && len(failure.Log) > 0 {
		return "", errors.New(argv[0] + " said: " + failure.Log[0])
	}
	return string(output), err
}

// switches reads the fail modes of a host's bridges, and the ages of their flows.
func (l liveLab) switches(host history.HostState) (list []history.Switch) {
	if len(host.Bridges) == 0 || host.Unread != "" {
		return nil
	}
	secure, err := l.ovs(host.ID, "ovs-vsctl", "--bare", "--columns=name", "find", "Bridge", "fail_mode=secure")
	if err != nil {
		return nil
	}
	for _, bridge := range host.Bridges {
		dump, err := l.ovs(host.ID, "ovs-ofctl", "-O", "OpenFlow10,OpenFlow11,OpenFlow12,OpenFlow13,OpenFlow14,OpenFlow15", "--no-names", "dump-flows", bridge.Name)
		if err != nil {
			continue
		}
		now := l.now()
		s := history.Switch{Host: host.ID, Bridge: bridge.Name, Secure: slices.Contains(strings.Fields(secure), bridge.Name)}
		for line := range strings.Lines(dump) {
			if f, ok := flow.Parse(line); ok && !f.Expires {
				s.Flows = append(s.Flows, history.DatedFlow{Installed: now - f.Age, Flow: f.String()})
			}
		}
		slices.SortStableFunc(s.Flows, func(a, b history.DatedFlow) int { return cmp.Compare(b.Installed, a.Installed) })
		s.Flows = s.Flows[:min(len(s.Flows), maxDated)]
		list = append(list, s)
	}
	return list
}
