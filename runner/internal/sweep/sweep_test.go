package sweep

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// find does what the trap does: it returns the index of the change that a point means, or -1.
func find(point string, changes []string) int {
	nth, suffix := 1, ordinal.FindString(point)
	if suffix != "" {
		nth, _ = strconv.Atoi(suffix[len(" #"):])
	}
	matches := glob(strings.TrimPrefix(strings.TrimSuffix(point, suffix), after))
	return slices.IndexFunc(changes, func(change string) bool {
		if matches(change) {
			nth--
		}
		return nth == 0
	})
}

func TestAPointFindsItsChangeWhicheverSubnetsAndLinksALabHas(t *testing.T) {
	unsteady := []netip.Prefix{netip.MustParsePrefix("10.1.0.0/24"), netip.MustParsePrefix("10.1.1.0/24")}
	redraw := strings.NewReplacer("10.1.0.", "10.1.1.", "10.1.1.", "10.1.0.", "tap7", "tap13")
	change := rapid.SampledFrom([]string{
		"address 10.1.0.1/24 on lbr0", "address 10.1.1.1/24 on lbr0", "address 10.1.254.1/24 on lbr0",
		"link lbr0 up", "link tap7 master lbr0", "link tap1 master lbr0", "file: write /var/lib/{bridge}", "file: write /var/lib/10.1.0.7",
	})
	rapid.Check(t, func(t *rapid.T) {
		changes := rapid.SliceOf(change).Draw(t, "changes")
		var elsewhere []string
		for _, change := range changes {
			elsewhere = append(elsewhere, redraw.Replace(change))
		}
		points := name(changes, unsteady)
		if other := name(elsewhere, unsteady); !slices.Equal(points, other) {
			t.Fatalf("one lab has %q, the other %q", points, other)
		}
		for i, point := range points {
			if found := find(point, elsewhere); found != i || steps.LinkRole.MatchString(point) {
				t.Fatalf("%q finds change %d, not %d", point, found, i)
			}
		}
	})
}

func TestSpreadKeepsToItsLimitAndPicksNoneTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, limit := rapid.IntRange(0, 200).Draw(t, "n"), rapid.IntRange(1, 200).Draw(t, "limit")
		picked := spread(n, limit)
		if len(slices.Compact(slices.Clone(picked))) != min(n, limit) || !slices.IsSorted(picked) || n > 0 && slices.Max(picked) >= n {
			t.Fatalf("picked %v", picked)
		}
		if len(spread(n, 0)) != n {
			t.Fatal("no limit left points out")
		}
	})
}

func TestAtSelectsByNameOrPattern(t *testing.T) {
	all := []string{"after: address */24 on lbr0", "after: address 10.1.254.1/24 on lbr0", "after: link lbr0 up"}
	for asked, want := range map[string][]string{
		"after: address */24 on lbr0": all[:1],
		"after: address * on lbr0":    all[:2],
		" Before:link *":              {"before: link lbr0 up"},
		"after: route *":              nil,
	} {
		var got []string
		for _, point := range selected([]Point{{Name: all[0]}, {Name: all[1]}, {Name: all[2]}}, asked) {
			got = append(got, point.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q selects %q, want %q", asked, got, want)
		}
	}
}

func TestTheReportMarksWindowsAndNeverCallsAnUnreachedPointSafe(t *testing.T) {
	pass := reports.Run{Verdict: reports.Pass}
	fail := reports.Run{Verdict: reports.Fail, Invariant: "match", Reason: "they differ", Again: "the command"}
	unreached := reports.Run{Verdict: reports.Error, Evidence: "f", Reason: "start agent: " + steps.NotReached + " in 3 changes"}
	course := Course{Phase: Phases()[1], Listing: pass, Points: []Point{
		{1, "after: a", []reports.Run{pass}},
		{2, "after: b", []reports.Run{pass, fail}},
		{3, "after: c", []reports.Run{fail}},
		{4, "after: d", []reports.Run{pass}},
		{5, "after: e", []reports.Run{fail}},
		{6, "after: f", []reports.Run{pass, unreached}},
		{7, "after: g", nil},
	}}
	want := `Sweep of x

restart:
      1  safe         after: a
  |   2  UNSAFE       after: b
  |   3  UNSAFE       after: c
  '-> unsafe from "after: b" until "after: d"
      match: they differ
      again: the command
      4  safe         after: d
  |   5  UNSAFE       after: e
  '-> unsafe from "after: e"
      match: they differ
      again: the command
      6  not reached  after: f
      7  not tried    after: g

Unsafe windows: 2. Points: 3 unsafe, 1 not reached, 2 safe, 1 not tried.`
	if got := strings.Join(Lines("x", []Course{course}), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
