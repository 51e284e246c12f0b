// Package diagnose names the causes of a run that went wrong. Like the judge, it is a pure function
// of the history. It knows only what the kernel and OVS showed, and never changes a verdict.
package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// maxCauses keeps a failure on one screen. The evidence has the rest.
const maxCauses = 5

// rank orders causes: what explains another comes before it.
type rank int

const (
	// root is a fact from which the other findings follow, such as two links that disagree.
	root rank = iota
	// direct is where the packet dies, or what happened when it did.
	direct
	// plain is where the packet dies, if nothing there looks wrong.
	plain
	// notFound is the admission that there is none of these.
	notFound
	// nearby is a change on the way of the failing probes, and elsewhere any other.
	nearby
	elsewhere
)

type cause struct {
	reports.Cause
	rank rank
	// kind is the same for the same cause in another lab, once it has been through anonymous.
	kind string
}

func newCause(r rank, kind, host, device, format string, args ...any) cause {
	return cause{reports.Cause{Text: fmt.Sprintf(format, args...), Host: host, Device: device}, r, kind}
}

// failure is a run that went wrong, with what its history holds about that. Its methods look facts up.
// Each kind of cause is a function of it.
type failure struct {
	*history.History
	finding judge.Finding
	step    history.Step
	// check is zero if the step itself failed.
	check       history.Check
	examination history.Examination
	// before is the baseline, and after the last snapshot. Either may be empty.
	before, after *history.Snapshot
	// comparisons and designed keep what compare and everywhere have worked out.
	comparisons map[string]*comparison
	designed    map[string]bool
	// departed tells of each MAC of a workload whether it has gone since the baseline.
	departed map[string]bool
}

// open gathers what a history holds about a step and the lab after it.
func open(h *history.History, step int) *failure {
	f := &failure{History: h, before: &history.Snapshot{}, after: &history.Snapshot{}, comparisons: map[string]*comparison{}}
	if h.Examination != nil {
		f.examination = *h.Examination
	}
	baseline := -1
	if c := find(h.Checks, func(c *history.Check) bool { return c.Baseline }); c != nil {
		baseline = c.Step
	}
	for i := range h.Snapshots {
		switch s := &h.Snapshots[i]; {
		case len(s.Hosts) == 0:
		case s.Step >= step:
			f.after = s
		case s.Step == baseline:
			f.before = s
		}
	}
	return f
}

// Baseline is the snapshot from before the first fault. It is empty if there is none.
func Baseline(h *history.History) *history.Snapshot { return open(h, len(h.Steps)-1).before }

// examine returns nil if the implementation has nothing to answer for: a pass, or the harness's own trouble.
func examine(h *history.History, finding judge.Finding) *failure {
	if finding.Verdict != reports.Fail && (finding.Verdict != reports.Error || !finding.Check.Baseline) {
		return nil
	}
	f := open(h, finding.Step)
	f.finding, f.step, f.check = finding, h.Steps[finding.Step], finding.Check
	return f
}

// Causes names the causes of a failure or of a failed baseline, the likeliest first. It returns
// none for any other finding.
func Causes(h *history.History, finding judge.Finding) (list []reports.Cause) {
	if f := examine(h, finding); f != nil {
		for _, c := range f.causes() {
			list = append(list, c.Cause)
		}
	}
	return list
}

// Signature is the same for two failures that share a diagnosis, whatever their nodes, addresses,
// port numbers and seeds. It is empty where Causes returns nothing.
func Signature(h *history.History) string {
	if h == nil {
		return ""
	}
	f := examine(h, judge.Whole(h))
	if f == nil {
		return ""
	}
	return fmt.Sprintf("%s: %s", f.finding.Invariant, f.anonymous(f.causes()[0].kind))
}

func (f *failure) causes() []cause {
	all := slices.Concat(evident(f), disagreements(f), violations(f), serviceCauses(f), unmadeBridges(f), operation(f), deaths(f), forbidden(f), unanswered(f), onlyFamily(f), translations(f), offers(f), onlyKind(f), doubled(f), outage(f), changeCauses(f))
	all = append(all, ruledOut(f))
	slices.SortStableFunc(all, func(a, b cause) int { return cmp.Compare(a.rank, b.rank) })

	// One line stands for the same cause on many nodes.
	var list []cause
	first, others := map[string]int{}, map[int][]string{}
	for _, c := range all {
		kind := f.anonymous(c.kind)
		switch at, seen := first[kind]; {
		case c.rank == notFound && len(list) > 0:
		case !seen:
			first[kind] = len(list)
			list = append(list, c)
		case c.Host != "" && c.Host != list[at].Host && !slices.Contains(others[at], c.Host):
			others[at] = append(others[at], c.Host)
		}
	}
	for at, hosts := range others {
		list[at].Text += "; likewise on " + enumerate(hosts)
	}
	return list[:min(len(list), maxCauses)]
}

// ruledOut says what has been ruled out.
func ruledOut(f *failure) cause {
	text := "the cause was not found"
	if f.wentOn() {
		text += ": the scenario went on, and the lab was examined only at its end"
	} else if t := find(f.examination.Traces, func(t *history.Trace) bool {
		return len(t.Hops) > 0 && (t.Ending == history.Unfollowed || misleading(*t))
	}); t != nil {
		last := t.Hops[len(t.Hops)-1]
		if text += fmt.Sprintf(": the trace of the %s ends on %s, where %s", f.describe(*t), last.Host, last.Text); misleading(*t) {
			text += "; but so it does at the baseline, when the path worked"
		}
	} else if t := find(f.examination.Traces, func(t *history.Trace) bool { return !t.Forbidden }); t != nil && f.readTables() {
		text += fmt.Sprintf(": no route, neighbour, forwarding entry, flow or rule of nftables is seen to stop the %s. Legacy iptables, eBPF, tracked connections and the datapath's cache were not examined", f.describe(*t))
	} else if t != nil {
		text += fmt.Sprintf(": routes, neighbours and flows let the %s through. Firewalls, conntrack and the datapath's cache were not examined", f.describe(*t))
	}
	return newCause(notFound, "not found", "", "", "%s", text)
}

// wentOn reports whether the lab came right after the failure, and was disturbed again. What stops a probe then is another matter.
func (f *failure) wentOn() bool {
	return slices.ContainsFunc(f.Segments, func(s history.Segment) bool {
		return f.check.End > 0 && s.From >= f.check.End && slices.ContainsFunc(f.Steps, func(step history.Step) bool { return step.Acted > s.From })
	})
}

// readTables reports whether the last snapshot has all hosts' tables.
func (f *failure) readTables() bool {
	return !slices.ContainsFunc(f.after.Hosts, func(h history.HostState) bool { return h.Tables == nil || h.Tables.Unread != "" })
}

var (
	// A number is part of what a cause is only as a table, a register, or in a bridge's or a link's short name.
	particulars = regexp.MustCompile(`table \d+|\breg\d+|(?:[0-9a-f]{2}:){5}[0-9a-f]{2}|[\w./-]*\d[\w./-]*`)
)

// anonymous takes out of a text whatever differs from one lab or node to the next.
func (f *failure) anonymous(text string) string {
	return particulars.ReplaceAllStringFunc(text, func(word string) string {
		if strings.HasPrefix(word, "table ") || strings.HasPrefix(word, "reg") || f.everywhere(word) {
			return word
		}
		return "*"
	})
}

// everywhere reports whether a name belongs to the implementation's design, and not to one peer or
// workload: it is a bridge's, or that of a link that holds an address.
func (f *failure) everywhere(name string) bool {
	if f.designed == nil {
		f.designed = map[string]bool{}
		for _, host := range slices.Concat(f.before.Hosts, f.after.Hosts) {
			for _, link := range host.Links {
				f.designed[link.Name] = f.designed[link.Name] || len(link.Addresses) > 0
			}
			for _, bridge := range host.Bridges {
				f.designed[bridge.Name] = true
			}
		}
	}
	return f.designed[name]
}

func enumerate(words []string) string {
	switch n := len(words); {
	case n > 4:
		return fmt.Sprintf("%s and %d more", strings.Join(words[:3], ", "), n-3)
	case n > 1:
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}

// clip keeps a quoted flow or log line from filling the screen.
func clip(text string) string {
	const limit = 200
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// when places a moment by the step that it fell in or after.
func (f *failure) when(at time.Duration) string {
	for _, step := range slices.Backward(f.Steps) {
		if step.Start <= at && (step.Acted > 0 || step.Index == 0) {
			return fmt.Sprintf("%s after %q began", (at - step.Start).Round(time.Millisecond), step.Text)
		}
	}
	return "at " + at.Round(time.Millisecond).String()
}
