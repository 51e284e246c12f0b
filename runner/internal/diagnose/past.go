package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

// slack is how far apart two records of one event may be. A log line is dated when it is read.
const slack = 500 * time.Millisecond

// outage explains paths that were down and are up again, from what happened meanwhile.
func outage(f *failure) (list []cause) {
	from, to, over := f.lastGap()
	if !over || f.finding.Invariant != history.Converge && f.finding.Invariant != history.Hitless {
		return nil
	}
	for _, event := range f.Services {
		if event.What == history.Exited && from-slack <= event.At && event.At <= to && !f.intended(event) {
			list = append(list, newCause(direct, event.Service+" exited", event.Host, "", "%s on %s %s as the gap began, %s%s",
				event.Service, event.Host, event.Detail, f.when(event.At), f.lastWords(event)))
		}
	}
	for _, host := range f.hostsInTurn() {
		if c, ok := reinstalled(f, host, from, to); ok {
			list = append(list, c)
		}
		list = append(list, rewritten(f, host, to)...)
	}
	return append(list, newCause(nearby, "gap", "", "", "the gap is over: it began %s, and lasted %s", f.when(from), (to-from).Round(time.Millisecond)))
}

// lastGap is the loss that the failure is about: the longest for hitless, and otherwise the latest.
// over is false if a broken path is still down.
func (f *failure) lastGap() (from, to time.Duration, over bool) {
	var spans []history.Span
	for _, index := range f.finding.Broken {
		path := f.Paths[index]
		for i, span := range path.Spans {
			if span.Fate == history.Late { // only its first probe is known to have waited
				span.Last = span.Arrived
			}
			switch {
			case span.Fate == history.Delivered || span.Last < f.check.Since || span.First > f.check.End || path.Kind == history.HeldTCP:
			case i == len(path.Spans)-1 && span.Fate == history.Lost && f.finding.Invariant == history.Converge:
				return 0, 0, false
			default:
				span.First = max(span.First, f.check.Since)
				spans = append(spans, span)
			}
		}
	}
	// What a lost probe shows beats what a late one does, and a path that was watched closely shows it best.
	for _, vague := range []func(history.Span) bool{
		func(s history.Span) bool { return s.Fate == history.Late }, func(s history.Span) bool { return s.Coarse },
	} {
		if sharp := slices.DeleteFunc(slices.Clone(spans), vague); len(sharp) > 0 {
			spans = sharp
		}
	}
	if len(spans) == 0 {
		return 0, 0, false
	}
	gap := slices.MaxFunc(spans, func(a, b history.Span) int {
		if f.finding.Invariant == history.Hitless {
			return cmp.Compare(a.Last-a.First, b.Last-b.First)
		}
		return cmp.Compare(a.Last, b.Last)
	})
	return gap.First, gap.Last, true
}

// reinstalled tells of a host's flows that the baseline had too, and that are no older than a gap.
func reinstalled(f *failure, host string, from, to time.Duration) (cause, bool) {
	var bridges []string
	var fresh, all int
	var last time.Duration
	for _, s := range f.examination.Switches {
		bridge := bridgeNamed(hostIn(f.after, host), s.Bridge)
		if s.Host != host || bridge == nil {
			continue
		}
		names, former, before := portNames(bridge), f.compare(host).bridges[s.Bridge].former, fresh
		for _, dated := range s.Flows {
			parsed, _ := flow.Parse(dated.Flow)
			if _, old := former[parsed.WithPorts(names).Key()]; old && max(f.check.Since, from-slack/5) <= dated.Installed && dated.Installed <= to+slack {
				fresh, last = fresh+1, max(last, dated.Installed)
			}
		}
		if fresh > before {
			bridges, all = append(bridges, s.Bridge), all+len(former)
		}
	}
	if fresh == 0 {
		return cause{}, false
	}
	why, kind := f.deletion(host, bridges[0]), "deleted"
	if why == "" && 2*fresh < all { // to write a flow over itself makes it young too, and harms nothing
		return newCause(nearby, "flows written again", host, bridges[0], "on %s, %s of %s got written again during the gap",
			host, count(fresh, "flow"), enumerate(bridges)), true
	}
	if event := find(f.Services, func(e *history.ServiceEvent) bool {
		return e.Host == host && restartsSwitch(*e) && f.check.Since <= e.At && e.At <= last
	}); event != nil {
		why, kind = "; they went with "+event.Service, "lost"
	}
	return newCause(direct, "flows "+kind+" and installed again", host, bridges[0],
		"on %s, %d of the %d flows of %s were %s and installed again, the last %s%s",
		host, fresh, all, enumerate(bridges), kind, f.when(last), why), true
}

func restartsSwitch(e history.ServiceEvent) bool {
	return e.Role == "vswitchd" && (e.What == history.Started || e.What == history.Respawned || e.What == history.Ready)
}

// newestFlow leaves out what a host caught up on only while it was being examined.
func (f *failure) newestFlow(host string) (newest time.Duration, found bool) {
	for _, s := range f.examination.Switches {
		for _, dated := range s.Flows {
			if s.Host == host && dated.Installed <= f.step.End {
				newest, found = max(newest, dated.Installed), true
			}
		}
	}
	return newest, found
}

// flowMods is how ovs-vswitchd logs what a client did to a bridge's flows. Unless the client hangs up,
// it does so ten seconds later or more, and says in whole seconds how long ago that began.
var flowMods = regexp.MustCompile(`\|([^|<]+)<->.* flow_mods .*?(\d+) s(?: ago)? \((.*)\)`)

// edit is a batch of changes to a bridge's flows.
type edit struct {
	// at is when it began, to the second unless it is exact.
	at     time.Duration
	exact  bool
	bridge string
	// what is such as "3 adds, 1 deletes".
	what string
}

// edits lists the changes that a host's OVS has logged since a moment.
func (f *failure) edits(host string, since time.Duration) (list []edit) {
	for _, said := range f.examination.Said {
		if parts := flowMods.FindStringSubmatch(said.Text); parts != nil && said.Host == host {
			ago, _ := time.ParseDuration(parts[2] + "s")
			if said.At-ago >= since {
				list = append(list, edit{said.At - ago, ago == 0, parts[1], parts[3]})
			}
		}
	}
	return list
}

// deletion tells when a bridge's flows were first deleted after the fault began.
func (f *failure) deletion(host, bridge string) string {
	switch first := find(f.edits(host, f.check.Since), func(e *edit) bool { return e.bridge == bridge && strings.Contains(e.what, "deletes") }); {
	case first == nil:
		return ""
	case first.exact:
		return "; OVS logged their deletion " + f.when(first.at)
	default:
		return fmt.Sprintf("; OVS logged %q", first.what)
	}
}
