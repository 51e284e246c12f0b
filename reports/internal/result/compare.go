package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/internal/plain"
)

// Comparison is what changed since an earlier result. It never changes a verdict.
type Comparison struct {
	// Started is when the earlier result was begun.
	Started time.Time `json:"started"`
	// Compared counts the scenarios that the earlier result judged and this one has too.
	Compared int      `json:"compared"`
	Changes  []Change `json:"changes"`
	// Caveats name differences between the two results that could explain a change.
	Caveats []string `json:"caveats,omitempty"`
}

// Change is one scenario's difference from an earlier result.
type Change struct {
	// Kind is "broke", "slower", "unjudged" (judged then, but not now) or "fixed".
	Kind     string `json:"kind"`
	Scenario string `json:"scenario"`
	Impl     string `json:"impl"`
	Text     string `json:"text"`
}

var changeKinds = []string{"broke", "slower", "unjudged", "fixed"}

// Compare finds what differs between two results, for the same scenario, implementation and lab
// size. If each has just one implementation they are compared whatever their names, since a new
// release often has a new path.
func Compare(now, before *Result) *Comparison {
	lone := len(Impls(now)) == 1 && len(Impls(before)) == 1
	key := func(g *Group) [3]string {
		if lone {
			return [3]string{Title(g.Worst), Size(g.Worst)}
		}
		return [3]string{Title(g.Worst), Size(g.Worst), g.Impl}
	}
	current := map[[3]string]*Group{}
	for _, g := range Groups(now) {
		current[key(g)] = g
	}
	c := &Comparison{Started: before.Started, Changes: []Change{}}
	if lone && now.Runs[0].Impl != before.Runs[0].Impl {
		c.Caveats = append(c.Caveats, "its implementation was "+before.Runs[0].Impl)
	}
	if now.Datapath != before.Datapath {
		c.Caveats = append(c.Caveats, fmt.Sprintf("its datapath was %s, not %s", before.Datapath, now.Datapath))
	}
	if Runtime(now) != Runtime(before) {
		c.Caveats = append(c.Caveats, fmt.Sprintf("its runtime was %s, not %s", Runtime(before), Runtime(now)))
	}
	for _, old := range Groups(before) {
		if old.Tally.Judged() == 0 {
			continue
		}
		g := current[key(old)]
		if g == nil {
			c.Changes = append(c.Changes, Change{"unjudged", old.Label, old.Impl, "not run this time with " + cmp.Or(Size(old.Worst), "the same lab")})
			continue
		}
		c.Compared++
		if kind, text := change(g, old); kind != "" {
			c.Changes = append(c.Changes, Change{kind, g.Label, g.Impl, text})
		}
	}
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return slices.Index(changeKinds, a.Kind) - slices.Index(changeKinds, b.Kind)
	})
	return c
}

func change(now, old *Group) (kind, text string) {
	failed := func(g *Group) bool { return g.Tally[Fail]+g.Tally[Known] > 0 }
	switch {
	case now.Tally.Judged() == 0:
		return "unjudged", fmt.Sprintf("now %s: %s", now.Worst.Verdict, now.Worst.Reason)
	case failed(now) && !failed(old):
		i := slices.IndexFunc(now.Runs, func(r *Run) bool { return r.Verdict == Fail || r.Verdict == Known })
		return "broke", Headline(now.Runs[i])
	case failed(old) && now.Worst.Verdict == Pass:
		return "fixed", "was " + Headline(old.Worst)
	case failed(old):
		return "", ""
	}
	// Each time is uncertain by its own resolution, so only more than both together is a difference.
	resolution := now.resolution() + old.resolution()
	var slower []string
	note := func(what string, is, was Spread) {
		if is.Median > was.Median+resolution && is.Median > was.Worst {
			slower = append(slower, fmt.Sprintf("%s %s, was %s", what, plain.Seconds(is.Median), plain.Seconds(was.Median)))
		}
	}
	note("converged in", now.Converged(), old.Converged())
	note("outage", now.Outage(), old.Outage())
	if slower == nil {
		return "", ""
	}
	return "slower", strings.Join(slower, "; ")
}

func (g *Group) resolution() float64 {
	return g.spread(func(r *Run) float64 { return r.ResolutionMS }).Median
}

// Overview sums a comparison up in one line.
func Overview(c *Comparison) string {
	count := map[string]int{}
	for _, change := range c.Changes {
		count[change.Kind]++
	}
	var parts []string
	for _, kind := range changeKinds {
		if count[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count[kind], kind))
		}
	}
	if c.Compared > 0 && count["broke"]+count["slower"] == 0 {
		parts = slices.Insert(parts, 0, "nothing broke or got slower")
	}
	parts = slices.Insert(parts, 0, plain.Count(c.Compared, "scenario")+" compared")
	text := "Since the baseline of " + c.Started.UTC().Format("2006-01-02 15:04 UTC") + ": " + strings.Join(parts, ", ")
	return strings.Join(append([]string{text}, c.Caveats...), "; ")
}
