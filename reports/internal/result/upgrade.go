package result

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/plain"
)

// Upgrade is the two builds between which a run's steps take its hosts.
type Upgrade struct {
	From Release `json:"from"`
	To   Release `json:"to"`
}

// Same reports whether the hosts are only restarted.
func (u *Upgrade) Same() bool { return u.From.Digest == u.To.Digest }

// Release is one build of an upgrade.
type Release struct {
	// Name is the implementation with its options.
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Components are those that the other build lacks, or has in another version.
	Components []Component `json:"components,omitempty"`
}

// describe is one line. A component with no version stands by the start of its checksum.
func (r Release) describe() string {
	parts := []string{fmt.Sprintf("%s (digest %.12s)", r.Name, r.Digest)}
	for _, c := range r.Components {
		if c.Version != "" {
			parts = append(parts, path.Base(c.Name)+" "+c.Version)
		} else {
			parts = append(parts, fmt.Sprintf("%s %.12s", c.Name, c.SHA256))
		}
	}
	return strings.Join(parts, ", ")
}

// Turn is what a rolling did to one host, and what that cost.
type Turn struct {
	Host string `json:"host"`
	// Step indexes its first in the history's steps, and Text describes that.
	Step int    `json:"step"`
	Text string `json:"text"`
	// GapMS is the longest gap on any path. Unless the paths were seen to have Recovered, it may have gone on.
	GapMS        float64 `json:"gap_ms"`
	ResolutionMS float64 `json:"resolution_ms"`
	Recovered    bool    `json:"recovered"`
	// Replaced names the programs that the host then ran, and that differ between the two builds.
	Replaced []string `json:"replaced,omitempty"`
}

// Gap says what the turn cost.
func (t Turn) Gap() string {
	switch {
	case !t.Recovered && t.GapMS == 0:
		return "not seen to recover"
	case !t.Recovered:
		return "not seen to recover, after a gap of " + plain.Seconds(t.GapMS)
	case t.GapMS == 0:
		return "no gap seen"
	}
	return "a gap of " + plain.Seconds(t.GapMS)
}

// Builds names the two builds of a run's upgrade, in a line each.
func Builds(r *Run) []string {
	switch u := r.Upgrade; {
	case u == nil:
		return nil
	case u.Same():
		return []string{"old and new build: " + u.From.describe()}
	default:
		return []string{"old build: " + u.From.describe(), "new build: " + u.To.describe()}
	}
}

// TurnLines has a line for each of a run's turns.
func TurnLines(r *Run) (lines []string) {
	for _, t := range r.Turns {
		line := t.Text + ": " + t.Gap()
		if len(t.Replaced) > 0 {
			line += "; replaced " + strings.Join(t.Replaced, ", ")
		}
		lines = append(lines, line)
	}
	return lines
}

// WorstTurns gives, for each of a group's turns, the costliest among its runs. They are in the order first seen.
func (g *Group) WorstTurns() (turns []Turn) {
	for _, run := range g.Runs {
		for _, t := range run.Turns {
			switch at := slices.IndexFunc(turns, func(other Turn) bool { return other.Host == t.Host && other.Text == t.Text }); {
			case at < 0:
				turns = append(turns, t)
			case turns[at].Recovered && !t.Recovered, turns[at].Recovered == t.Recovered && t.GapMS > turns[at].GapMS:
				turns[at] = t
			}
		}
	}
	return turns
}

// upgradeFacts lists the new build of a run.
func upgradeFacts(r *Run) (facts []Fact) {
	brought := r.Upgrades
	if u := r.Upgrade; u != nil && u.Same() {
		facts = append(facts, Fact{"upgraded to", "the same build", u.To.Digest})
	} else if u != nil {
		facts, brought = append(facts, Fact{"upgraded to", u.To.Name, u.To.Digest}), slices.Concat(u.To.Components, brought)
	}
	for _, c := range brought {
		facts = append(facts, Fact{"upgraded to " + c.Name, c.Version, c.SHA256})
	}
	return facts
}
