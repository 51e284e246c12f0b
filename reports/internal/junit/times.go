package junit

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// times lists the worst that a scenario's runs with its verdict measured. A time that was not
// measured is left out, since a chart would show 0 as the best of all.
func times(g *result.Group) (list []property) {
	if !result.Judged(g.Worst.Verdict) {
		return nil
	}
	add := func(name string, ms float64) {
		list = append(list, property{name, strconv.FormatFloat(ms, 'f', 1, 64)})
	}
	var converged, outage float64
	for _, run := range g.Runs {
		if run.Verdict == g.Worst.Verdict {
			converged, outage = max(converged, run.ConvergedMS), max(outage, run.OutageMS)
		}
	}
	passed := g.Worst.Verdict == result.Pass
	if passed || converged > 0 {
		add("converged_ms", converged)
	}
	if passed || outage > 0 {
		add("outage_ms", outage)
	}
	if m, ok := g.Margin(); ok {
		add("bound_ms", m.BoundMS)
		add("margin_ms", m.LeftMS())
	} else if g.Worst.BoundMS > 0 {
		add("bound_ms", g.Worst.BoundMS)
	}
	gaps := map[string]float64{}
	for _, t := range g.WorstTurns() {
		if t.Recovered {
			gaps[t.Host] = max(gaps[t.Host], t.GapMS)
		} else { // its gap has no known end
			gaps[t.Host] = math.Inf(1)
		}
	}
	for _, host := range slices.Sorted(maps.Keys(gaps)) {
		if !math.IsInf(gaps[host], 1) {
			add(plain.Clip(plain.Line(host), messageLimit)+".gap_ms", gaps[host])
		}
	}
	return list
}

// measured adds a scenario's times to its suite, since the strict schema gives a case no properties.
func (s *suite) measured(g *result.Group) {
	for _, p := range times(g) {
		s.Properties = append(s.Properties, property{plain.Clip(plain.Line(g.Label), messageLimit) + "." + p.Name, p.Value})
	}
}
