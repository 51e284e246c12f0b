package result

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/plain"
)

// severity lists the verdicts, the worst first.
var severity = []Verdict{Fail, Error, Known, Pass, Skip}

// Valid reports whether v is one of the verdicts.
func Valid(v Verdict) bool { return slices.Contains(severity, v) }

// Severity orders verdicts: the lower, the worse.
func Severity(v Verdict) int { return slices.Index(severity, v) }

// Tally counts verdicts.
type Tally map[Verdict]int

// Judged counts those that say something about the implementation.
func (t Tally) Judged() int { return t[Pass] + t[Fail] + t[Known] }

func (t Tally) String() string {
	var parts []string
	add := func(v Verdict, text string) {
		if t[v] > 0 {
			parts = append(parts, text)
		}
	}
	add(Pass, fmt.Sprintf("%d passed", t[Pass]))
	add(Fail, fmt.Sprintf("%d failed", t[Fail]))
	add(Error, plain.Count(t[Error], "error"))
	add(Known, plain.Count(t[Known], "known failure"))
	add(Skip, fmt.Sprintf("%d skipped", t[Skip]))
	if parts == nil {
		return "nothing ran"
	}
	return strings.Join(parts, ", ")
}

// Group is all the runs of a scenario on an implementation, in labs of one size.
type Group struct {
	// Label is the scenario, marked if it is a file's with a built-in id, and the lab's size if the result has it in several.
	Label string
	Impl  string
	Runs  []*Run
	Tally Tally
	// Worst speaks for the group: a scenario that failed once has failed. Among passes it is the slowest.
	Worst *Run
}

// Groups sorts the runs into groups, in the order of their first runs.
func Groups(r *Result) []*Group {
	sizes := map[string]map[string]bool{}
	for i := range r.Runs {
		if run := &r.Runs[i]; Size(run) != "" {
			if sizes[run.Scenario] == nil {
				sizes[run.Scenario] = map[string]bool{}
			}
			sizes[run.Scenario][Size(run)] = true
		}
	}
	var groups []*Group
	byName := map[[2]string]*Group{}
	for i := range r.Runs {
		run := &r.Runs[i]
		label := Title(run)
		if len(sizes[run.Scenario]) > 1 && Size(run) != "" {
			label += " (" + Size(run) + ")"
		}
		g := byName[[2]string{label, run.Impl}]
		if g == nil {
			g = &Group{Label: label, Impl: run.Impl, Tally: Tally{}, Worst: run}
			byName[[2]string{label, run.Impl}] = g
			groups = append(groups, g)
		}
		g.Runs = append(g.Runs, run)
		g.Tally[run.Verdict]++
		if Severity(run.Verdict) < Severity(g.Worst.Verdict) ||
			run.Verdict == Pass && g.Worst.Verdict == Pass && run.ConvergedMS > g.Worst.ConvergedMS {
			g.Worst = run
		}
	}
	return groups
}

// Title is a run's scenario, such that one from a file cannot be taken for a built-in one.
func Title(run *Run) string {
	if run.File != nil && run.File.Shadows {
		return run.Scenario + " (file)"
	}
	return run.Scenario
}

// Size describes a run's lab, or is empty if that is not known.
func Size(run *Run) string {
	c := run.Conditions
	if c.Nodes == 0 {
		return ""
	}
	size := plain.Count(c.Nodes, "node") + " × " + plain.Count(c.Workloads, "workload")
	if c.Layout != nil {
		size = fmt.Sprintf("%s with %s workloads", plain.Count(c.Nodes, "node"), strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Layout), "[]"), " ", "+"))
	}
	if c.OnTarget > 0 {
		size += fmt.Sprintf(", %d on the target", c.OnTarget)
	}
	if c.Tenants > 1 {
		size += ", " + plain.Count(c.Tenants, "tenant")
	}
	return size
}

// TallyOf counts groups by their worst verdicts.
func TallyOf(groups []*Group) Tally {
	t := Tally{}
	for _, g := range groups {
		t[g.Worst.Verdict]++
	}
	return t
}

// Spread describes several times, in milliseconds.
type Spread struct{ Median, P95, Worst float64 }

// Converged is the spread of the passing runs' convergence times. Failures often have none.
func (g *Group) Converged() Spread { return g.spread(func(r *Run) float64 { return r.ConvergedMS }) }

// Outage is the spread of the passing runs' outages.
func (g *Group) Outage() Spread { return g.spread(func(r *Run) float64 { return r.OutageMS }) }

func (g *Group) spread(of func(*Run) float64) Spread {
	var times []float64
	for _, run := range g.Runs {
		if run.Verdict == Pass {
			times = append(times, of(run))
		}
	}
	n := len(times)
	if n == 0 {
		return Spread{}
	}
	slices.Sort(times)
	// The percentile is by nearest rank, so it is always a time that was measured.
	return Spread{
		Median: (times[(n-1)/2] + times[n/2]) / 2,
		P95:    times[(n*95+99)/100-1],
		Worst:  times[n-1],
	}
}

// Rate gives the failure rate among the runs that were judged.
func (g *Group) Rate() string {
	judged, failed := g.Tally.Judged(), g.Tally[Fail]+g.Tally[Known]
	if judged == 0 {
		return "none of " + plain.Count(len(g.Runs), "run") + " judged"
	}
	percent := math.Round(1000*float64(failed)/float64(judged)) / 10
	text := fmt.Sprintf("%d of %d failed (%g%%)", failed, judged, percent)
	if rest := len(g.Runs) - judged; rest > 0 {
		text += fmt.Sprintf(", %d more not judged", rest)
	}
	return text
}

// Repeats gives the failure rate and times of a repeated scenario, and is empty for any other.
func (g *Group) Repeats() string {
	if len(g.Runs) < 2 || g.Worst.Verdict == Skip {
		return ""
	}
	if g.Tally[Pass] == 0 {
		return g.Rate()
	}
	s := g.Converged()
	return fmt.Sprintf("%s; passes converged in: median %s, p95 %s, worst %s",
		g.Rate(), plain.Seconds(s.Median), plain.Seconds(s.P95), plain.Seconds(s.Worst))
}

// Distinct collects lines from all the group's runs, each once.
func (g *Group) Distinct(of func(*Run) []string) []string {
	var lines []string
	seen := map[string]bool{}
	for _, run := range g.Runs {
		for _, line := range of(run) {
			if !seen[line] {
				seen[line] = true
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// Notes returns the notes of all its runs.
func (g *Group) Notes() []string { return g.Distinct(func(r *Run) []string { return r.Notes }) }

// Loosened returns what a flag made easier for any of its runs.
func (g *Group) Loosened() []string { return g.Distinct(func(r *Run) []string { return r.Loosened }) }

// LeftOut returns the checks that any of its runs did not make.
func (g *Group) LeftOut() []string { return g.Distinct(func(r *Run) []string { return r.LeftOut }) }

// Judged reports whether a verdict says something about the implementation.
func Judged(v Verdict) bool { return Tally{v: 1}.Judged() > 0 }
