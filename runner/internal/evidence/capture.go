package evidence

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netns"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/capture"
	"github.com/reconverge/reconverge/topology"
)

// networks is the place of the sandbox's own namespace in a capture.
const networks = "the networks"

// Capture listens on both networks, and on all the target's links if it is among the hosts.
func (c *Collector) Capture(hosts []*topology.Host) {
	var lab history.Lab
	c.record.Read(func(h *history.History) { lab = h.Lab })
	c.listening.Do(func() {
		c.packets = capture.New(lab.Started, c.moments)
		c.packets.Listen(capture.Source{Place: networks, Network: netns.None(), ArrivalsOnly: true})
	})
	for _, h := range hosts {
		if h.ID == lab.Conditions.Target {
			c.packets.Listen(capture.Source{Place: h.ID, Network: h.Network(), While: topology.ManagementLink})
		}
	}
}

// moments lists the times that a capture must cover: the first fault, the latest two, and the first
// packets that should not have arrived.
func (c *Collector) moments() (times []time.Duration) {
	c.record.Read(func(h *history.History) {
		for _, check := range h.Checks {
			if !check.Baseline && !slices.Contains(times, check.Since) {
				times = append(times, check.Since)
			}
		}
		// The steps that no check has judged yet.
		for i, step := range h.Steps {
			if n := len(h.Checks); n > 0 && i > h.Checks[n-1].Step && step.Acted > 0 {
				times = append(times, step.Start)
			}
		}
		if len(times) > 4 {
			times = append(times[:1], times[len(times)-3:]...)
		}
		for _, sightings := range [][]history.Sighting{h.Leaks, h.Duplicates} {
			if len(sightings) > 0 {
				times = append(times, sightings[0].At)
			}
		}
	})
	return append(times, c.record.Step().Start)
}

func (c *Collector) sendCapture(state *history.Snapshot, send func(name string, data []byte)) {
	const name = "capture.pcapng"
	file, cuts, err := c.packets.File(func(link capture.Link) string { return linkName(link, state) })
	if err != nil {
		cuts = append(cuts, "it could not be written: "+err.Error())
	} else {
		send(name, file)
	}
	if len(cuts) > 0 {
		send(name+".cut", []byte(strings.Join(cuts, "\n")+"\n"))
	}
}

// linkName calls a port of the lab's networks after the host at the other end of its cable.
func linkName(link capture.Link, state *history.Snapshot) string {
	if link.Place != networks {
		return link.Place + " " + link.Name
	}
	names := map[string]string{topology.UnderlayLink: "underlay", topology.ManagementLink: "management", topology.ExternalLink: "external"}
	for _, host := range state.Hosts {
		for _, end := range host.Links {
			if names[end.Name] != "" && end.Peer == link.Index {
				return names[end.Name] + " from " + host.ID
			}
		}
	}
	if slices.Contains(slices.Collect(maps.Values(names)), link.Name) {
		return "" // the bridge itself, which hears each broadcast again
	}
	return link.Name
}
