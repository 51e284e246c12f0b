package trace

import (
	"errors"
	"net/netip"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/kernel"
)

// Recorded is a lab of which only a snapshot is left. A trace of it ends at the first OVS.
type Recorded struct{ State *history.Snapshot }

// Route answers from the snapshot's tables.
func (r Recorded) Route(at Place, q Question) (Route, error) {
	stack := (&Tracer{State: r.State}).stack(at)
	if owns(stack, q.To) {
		return Route{Link: "lo", Source: q.To}, nil
	}
	choice := kernel.Choose(stack, q)
	link := named(stack, choice.Route.Link)
	if !choice.Leads() || link == nil || stopsForwarding(stack, q.Link) != "" {
		return Route{}, ErrRefused
	}
	route := Route{Link: link.Name, Source: firstAddress(link)}
	for i := range stack.Links { // a link with no address borrows another's
		if route.Source.IsUnspecified() && stack.Links[i].Name != "lo" {
			route.Source = firstAddress(&stack.Links[i])
		}
	}
	route.Via, _ = netip.ParseAddr(choice.Route.Via)
	return route, nil
}

// Appctl fails.
func (Recorded) Appctl(string, ...string) (string, error) {
	return "", errors.New("a snapshot does not tell what OVS does")
}

// Formerly tells where the kernels of an earlier snapshot stop a probe. It is nil unless they do.
func (t *Tracer) Formerly(earlier *history.Snapshot, probe Probe) *history.Hop {
	traces := (&Tracer{Lab: Recorded{earlier}, Endpoints: t.Endpoints, State: earlier}).Follow(probe)
	last := traces[len(traces)-1]
	if last.Ending == history.Arrived || last.Ending == history.Unfollowed {
		return nil
	}
	return &last.Hops[len(last.Hops)-1]
}
