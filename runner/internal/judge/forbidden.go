package judge

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// sighted judges the packets that should not have arrived between from and to. No check has to ask:
// isolate and noloop hold at all times.
func sighted(h *history.History, from, to time.Duration, during string) (Finding, bool) {
	for _, invariant := range []history.Invariant{history.NoLoop, history.Isolate} {
		all := h.Duplicates
		if invariant == history.Isolate {
			all = h.Leaks
		}
		seen := slices.DeleteFunc(slices.Clone(all), func(s history.Sighting) bool { return s.At < from || s.At > to })
		if len(seen) == 0 {
			continue
		}
		f := Finding{Invariant: invariant}
		for _, s := range seen {
			f.Broken = append(f.Broken, s.Path)
		}
		slices.Sort(f.Broken)
		f.Broken = slices.Compact(f.Broken)
		sender, receiver := h.Endpoints[h.Paths[seen[0].Path].From], h.Endpoints[seen[0].Receiver]
		if len(f.Broken) > 1 {
			f.Details = []string{fmt.Sprintf("so did the packets of at least %d more paths", len(f.Broken)-1)}
		}
		if invariant == history.NoLoop {
			return f.with(reports.Fail, "a broadcast of %s reached %s more than once, after %q",
				describeEndpoint(sender), describeEndpoint(receiver), during), true
		}
		if seen[0].Frame != "" {
			f.Details = append(f.Details, "the first was seen on the receiver's link, as "+seen[0].Frame)
		}
		return f.with(reports.Fail, "a packet of %s (tenant %d) reached %s (tenant %d), after %q",
			describeEndpoint(sender), sender.Tenant, describeEndpoint(receiver), receiver.Tenant, during), true
	}
	return Finding{}, false
}

// absence judges a check that nothing was sighted. Silence proves that only if the packets were sent,
// and could have arrived: proven tells for a path whether it counts, and whether it has been tried
// since the implementation settled.
func absence(h *history.History, c history.Check, f Finding, kinds []history.Kind, proven func(t track, since time.Duration) (counts, tried bool)) Finding {
	if found, ok := sighted(h, c.Since, c.End, c.Cause); ok && found.Invariant == c.Invariant {
		return found
	}
	overdue := c.End > c.Clock+c.Bound+c.Settle+withheld(h, c.Clock, c.End)
	for index := range h.Paths {
		if p := &h.Paths[index]; !slices.Contains(kinds, p.Kind) || p.Route != nil || !p.OpenAt(c.End) || listed(c.Ignored, index) || listed(c.Down, index) {
			continue
		}
		switch counts, tried := proven(follow(h, index, c.Since, c.End), c.Clock+c.Settle); {
		case !counts:
		case tried:
			f.Paths++
		case overdue:
			return f.with(reports.Error, "%s proves nothing: the same packets do not get through where they may", describePath(h, index))
		default:
			return f.open("%s has not been tried", describePath(h, index))
		}
	}
	switch blind := longestStall(h, c.Since, c.End); {
	case f.Paths == 0:
		return f.with(reports.Error, "the lab has no path on which %s could be seen to break", c.Invariant)
	case c.Invariant == history.Isolate && overflowed(h, c.Since, c.End):
		return f.with(reports.Error, "the harness's own sockets overflowed, so a leak could have gone unseen")
	case blind >= blindAfter:
		return f.with(reports.Error, "the harness stalled for %s, and sent no probes meanwhile", round(blind))
	}
	f.Verdict = reports.Pass
	return f
}

// isolate counts a denied probe only if it was sent while the same probe got through on an allowed
// path from its sender, and on one to its receiver.
func isolate(h *history.History, c history.Check, f Finding) Finding {
	up, _ := tracks(h, c)
	twins := map[history.Kind]history.Kind{history.UDP: history.Denied, history.NewTCP: history.DeniedTCP, history.ICMP: history.DeniedICMP}
	type end struct {
		endpoint int
		denied   history.Kind
	}
	sends, receives := map[end]time.Duration{}, map[end]time.Duration{}
	note := func(in map[end]time.Duration, at end, since time.Duration) {
		if known, ok := in[at]; !ok || since < known {
			in[at] = since
		}
	}
	for _, t := range up {
		denied, ok := twins[t.Kind]
		if !ok || t.Route != nil {
			continue
		}
		since := t.Opened
		if t.down() || t.lastGood < c.Clock {
			since = never
		} else if n := len(t.gaps); n > 0 {
			since = t.gaps[n-1].back
		}
		note(sends, end{t.From, denied}, since)
		note(receives, end{t.To, denied}, since)
	}
	return absence(h, c, f, slices.Collect(maps.Values(twins)), func(t track, settled time.Duration) (counts, tried bool) {
		out, canSend := sends[end{t.From, t.Kind}]
		in, canReceive := receives[end{t.To, t.Kind}]
		// The last probe may still be on its way, so it is not the one that counts.
		return canSend && canReceive, t.lastGood-disturbAfter >= max(settled, out, in)
	})
}

// noloop counts a sender's broadcasts only if they reach another workload. They need not if none shares its subnet.
func noloop(h *history.History, c history.Check, f Finding) Finding {
	return absence(h, c, f, []history.Kind{history.Broadcast}, func(t track, settled time.Duration) (counts, tried bool) {
		tried = t.lastGood-disturbAfter >= settled
		return slices.ContainsFunc(h.Paths, func(p history.Path) bool {
			peer := p.From == t.From && p.Kind == history.UDP && p.Route == nil && p.OpenAt(c.End) && !h.Endpoints[p.To].Host
			return peer && (tried || h.Endpoints[p.To].Subnet == h.Endpoints[p.From].Subnet)
		}), tried
	})
}

func listed(sorted []int, index int) bool {
	_, found := slices.BinarySearch(sorted, index)
	return found
}
