package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports/history"
)

// replicated is a lab whose nodes are served by the members m1, m2 and so on.
func replicated(config Config, count, needed int) (m *Model, members []string) {
	m = lab(config)
	for n := range count {
		members = append(members, fmt.Sprint("m", n+1))
		m.SetHost(Host{ID: members[n], Control: true})
	}
	m.AddQuorum(Quorum{Members: members, Needed: needed})
	return m, members
}

func off(host string) *Fault { return &Fault{Host: host, Bound: "ovs", Reach: OfHost, Off: true} }

func cut(host string, peers ...string) *Fault {
	return &Fault{Host: host, Bound: "ovs", Reach: OfControl, Peers: peers}
}

func end(m *Model, at time.Duration, f *Fault) {
	m.Release(at, func(other *Fault) bool { return other == f })
}

func those(hosts []string, are func(string) bool) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !are(host) }), " ")
}

func TestWhoHasTheQuorumAndWhoseWorkMayWait(t *testing.T) {
	for name, c := range map[string]struct {
		needed                    int
		faults                    []*Fault
		quorate, serving, blocked string
	}{
		"no fault":                   {2, nil, "m1 m2 m3", "m1 m2 m3", ""},
		"one is off":                 {2, []*Fault{off("m1")}, "m2 m3", "m2 m3", ""},
		"two are off":                {2, []*Fault{off("m1"), off("m3")}, "", "", "a b"},
		"two faults of one":          {2, []*Fault{off("m1"), cut("m1", "m2", "m3")}, "m2 m3", "m2 m3", ""},
		"one is cut off":             {2, []*Fault{cut("m1", "m2", "m3")}, "m2 m3", "m2 m3", ""},
		"two are cut off together":   {2, []*Fault{cut("m1", "m3"), cut("m2", "m3")}, "m1 m2", "m1 m2", ""},
		"one link is cut":            {2, []*Fault{cut("m1", "m2")}, "m1 m2 m3", "m3", ""},
		"the last two are apart":     {2, []*Fault{cut("m1", "m2"), off("m3")}, "", "", "a b"},
		"the nodes lose one":         {2, []*Fault{cut("m1", "a", "b")}, "m1 m2 m3", "m1 m2 m3", ""},
		"a node loses all":           {2, []*Fault{cut("a", "m1", "m2", "m3")}, "m1 m2 m3", "m1 m2 m3", "a"},
		"a node is in the minority":  {2, []*Fault{cut("m1", "m2", "m3", "b"), cut("a", "m2", "m3", "b")}, "m2 m3", "m2 m3", "a b"},
		"a member loses its tunnels": {2, []*Fault{off("m1"), {Host: "m2", Reach: OfUnderlay}}, "m2 m3", "m2 m3", ""},
		"any one will do":            {1, []*Fault{off("m1"), off("m3")}, "m2", "m2", ""},
		"not even one is left":       {1, []*Fault{off("m1"), off("m2"), off("m3")}, "", "", "a b"},
	} {
		m, members := replicated(Config{}, 3, c.needed)
		for _, f := range c.faults {
			m.Inject(2*second, f)
		}
		quorate, serving := those(members, m.Quorate), those(members, m.Serving)
		blocked := those([]string{"a", "b"}, func(node string) bool { return m.Blocked(Work{Host: node}) })
		if quorate != c.quorate || serving != c.serving || blocked != c.blocked {
			t.Errorf("%s: %q could lead, %q serve, and the work of %q may wait", name, quorate, serving, blocked)
		}
	}
}

// canAgree tries every set of members for one that is large enough, all on and all in touch.
func canAgree(members []string, needed int, faults []*Fault) bool {
	for set := range 1 << len(members) {
		in := func(host string) bool { return set>>slices.Index(members, host)&1 == 1 }
		broken := slices.ContainsFunc(faults, func(f *Fault) bool { return in(f.Host) && (f.Off || slices.ContainsFunc(f.Peers, in)) })
		if !broken && len(strings.Fields(those(members, in))) >= needed {
			return true
		}
	}
	return false
}

// Of three members, two that can talk are a majority. Of five, a star has one only while its centre leads.
func TestWorkMayWaitExactlyWhileNoMajorityIsInTouch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, members := replicated(Config{}, 3, 2)
		member, now := rapid.SampledFrom(members), 2*second
		var active []*Fault
		begin := func(f *Fault) {
			m.Inject(now, f)
			active = append(active, f)
		}
		t.Repeat(map[string]func(*rapid.T){
			"off": func(t *rapid.T) { begin(off(member.Draw(t, "host"))) },
			"cut": func(t *rapid.T) {
				ends := rapid.SliceOfNDistinct(member, 2, 3, rapid.ID).Draw(t, "ends")
				begin(cut(ends[0], ends[1:]...))
			},
			"end": func(t *rapid.T) {
				for range rapid.IntRange(0, len(active)).Draw(t, "how many") {
					at := rapid.IntRange(0, len(active)-1).Draw(t, "which")
					end(m, now, active[at])
					active = slices.Delete(active, at, at+1)
				}
			},
			"": func(t *rapid.T) {
				now += second
				lost, c := !canAgree(members, 2, active), expected(m, now)
				if m.Blocked(Work{}) != lost || m.Blocked(Work{Host: "a"}) != lost || slices.Contains(c.Excused, "a") != lost {
					t.Fatalf("the quorum is lost: %t, and %q are excused", lost, c.Excused)
				}
				if slices.ContainsFunc(members, m.Serving) == lost || len(c.Ignored) > 0 || len(m.News()) > 0 || len(m.Active()) != len(active) {
					t.Fatalf("the quorum is lost: %t, %q serve, and the old paths %v are ignored", lost, those(members, m.Serving), c.Ignored)
				}
			},
		})
	})
}

func TestANewPathIsRequiredOnlyWithAQuorum(t *testing.T) {
	m, _ := replicated(Config{}, 3, 2)
	m.Inject(2*second, off("m1"))
	m.Open(3*second, Path{From: history.Endpoint{Node: "a", Name: "new"}, To: history.Endpoint{Node: "b"}, Kind: history.UDP})
	if c := expected(m, 3*second); len(c.Ignored) > 0 {
		t.Errorf("with two members, %v are ignored", c.Ignored)
	}
	m.Inject(4*second, off("m2"))
	if c := expected(m, 4*second); !slices.Equal(c.Ignored, []int{2}) {
		t.Errorf("with one member, %v are ignored", c.Ignored)
	}
}

func TestOnlyTheLossOfTheQuorumStartsTheHeadlessTime(t *testing.T) {
	m, _ := replicated(Config{Headless: 5 * second}, 3, 2)
	m.Inject(2*second, off("m1"))
	m.Inject(2*second, cut("m1", "m2", "m3"))
	if c := expected(m, time.Minute); len(c.Ignored) > 0 {
		t.Errorf("with two members, %v are ignored", c.Ignored)
	}
	m.Inject(time.Minute, off("m2"))
	if early, late := expected(m, time.Minute+second), expected(m, time.Minute+6*second); len(early.Ignored) != 0 || len(late.Ignored) != 2 {
		t.Errorf("with one member, %v are ignored at first, and %v later", early.Ignored, late.Ignored)
	}
}

func TestTheOthersHaveTheFaultsBoundToTakeOver(t *testing.T) {
	m, _ := replicated(Config{}, 3, 2)
	m.Inject(2*second, off("m1"))
	// The old paths stay up meanwhile, which shows nothing of the election.
	m.Confirm(history.Check{End: 3 * second})
	m.Begin(4*second, 2, "add a workload")
	m.Disturb(4*second, Disturbance{Bound: "default"})
	if last, recovery := m.Hindered(4*second, Work{Host: "a"}); last != 2*second || recovery != 9*second || expected(m, 4*second).Declared != 9*second {
		t.Errorf("during the election, work has %s from %s", recovery, last)
	}
	m.Confirm(history.Check{End: 11 * second})
	m.Begin(12*second, 3, "add a workload")
	m.Disturb(12*second, Disturbance{Bound: "default"})
	if last, _ := m.Hindered(12*second, Work{Host: "a"}); last != 0 || expected(m, 12*second).Declared != second {
		t.Errorf("after it, work is still hindered by the fault at %s", last)
	}
}

func TestOnlyTheRebootOfALoneControlHostHasTheBoundOfTheControlPlane(t *testing.T) {
	for host, want := range map[string]time.Duration{"a": second, "m1": second, "gateway": second, "control": 9 * second} {
		m, _ := replicated(Config{}, 3, 2)
		m.SetHost(Host{ID: "gateway", Control: true, Edge: true})
		m.config.Bound = func(kind string) time.Duration {
			return map[string]time.Duration{"node": second, "control": 9 * second}[kind]
		}
		m.Disturb(3*second, Disturbance{Bound: "node", Reach: OfHost, Hosts: []string{"b", host}})
		if got := expected(m, 4*second).Declared; got != want {
			t.Errorf("after a reboot of %s the bound is %s", host, got)
		}
	}
}

func TestOnlyTheReturnOfTheQuorumHasTheBoundOfTheControlPlane(t *testing.T) {
	for lost, want := range map[int]time.Duration{1: 9 * second, 2: 20 * second} {
		m, members := replicated(Config{}, 3, 2)
		m.config.Bound = func(kind string) time.Duration {
			return map[string]time.Duration{"ovs": 9 * second, "control": 20 * second}[kind]
		}
		for _, member := range members[:lost] {
			m.Inject(2*second, off(member))
		}
		m.Begin(3*second, 2, "heal")
		m.Disturb(3*second, Disturbance{Bound: "ovs"})
		m.Release(3*second, func(*Fault) bool { return true })
		if c := expected(m, 4*second); c.Declared != want || len(m.News()) > 0 {
			t.Errorf("after the loss of %d, the bound is %s", lost, c.Declared)
		}
	}
}

func TestMembersThatRebootTogetherHinderWorkButNotEachOther(t *testing.T) {
	m, members := replicated(Config{}, 3, 2)
	for _, member := range members {
		f := off(member)
		f.Lasts = Passing
		m.Inject(2*second, f)
	}
	if last, _ := m.Hindered(time.Minute, Work{Host: "a"}); last != time.Minute || m.Blocked(Work{Host: "a"}) {
		t.Errorf("a node's work was last hindered at %s", last)
	}
	// A start that never succeeds must not be tried for ever.
	if last, _ := m.Hindered(time.Minute, Work{Host: "m1"}); last > 2*second {
		t.Errorf("a member's start was last hindered at %s", last)
	}
}

func TestAPartitionOfTheUnderlayExcusesOnlyThePathsAcrossIt(t *testing.T) {
	m := lab(Config{}, Host{ID: "c", Node: true})
	m.Open(second, Path{From: history.Endpoint{Node: "a"}, To: history.Endpoint{Node: "c"}, Kind: history.UDP})
	m.Confirm(history.Check{End: second})
	m.Inject(2*second, &Fault{Host: "a", Reach: OfUnderlay, Peers: []string{"b"}})
	if c := expected(m, 3*second); !slices.Equal(c.Ignored, []int{0, 1}) || len(c.Down) > 0 {
		t.Errorf("%v are ignored, and %v must be down", c.Ignored, c.Down)
	}
}
