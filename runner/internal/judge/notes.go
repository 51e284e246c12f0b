package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// loosened describes what flags made easier than the scenario or the manifest declared.
func loosened(h *history.History) (lines []string) {
	for _, c := range h.Checks {
		if c.Bound > c.Declared {
			lines = append(lines, fmt.Sprintf("%s: bound %s in place of %s", c.Invariant, c.Bound, c.Declared))
		}
		if c.Hold < c.DeclaredHold {
			lines = append(lines, fmt.Sprintf("%s: hold time %s in place of %s", c.Invariant, c.Hold, c.DeclaredHold))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// notes tells what a reader must know beside the verdict. Above all, a service that crashed by itself
// and was respawned may have healed the network by accident.
func notes(h *history.History) (lines []string) {
	lines = slices.Clone(h.Notes)
	for _, step := range h.Steps {
		if step.Note != "" {
			lines = append(lines, step.Note)
		}
	}
	type service struct{ host, name string }
	exits := map[service][]history.ServiceEvent{}
	var order []service
	for _, event := range h.Services {
		if event.What != history.Exited || planned(h, event) {
			continue
		}
		key := service{event.Host, event.Service}
		if exits[key] == nil {
			order = append(order, key)
		}
		exits[key] = append(exits[key], event)
	}
	for _, key := range order {
		first := exits[key][0]
		line := fmt.Sprintf("%s on %s %s by itself at %s", key.name, key.host, first.Detail, round(first.At))
		if n := len(exits[key]); n > 1 {
			line += fmt.Sprintf(" (%d exits in all)", n)
		}
		if slices.ContainsFunc(exits[key], func(exit history.ServiceEvent) bool { return recoveredAfter(h, exit.At) }) {
			line = "recovered only after an unplanned restart: " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// planned reports whether a step meant a service to exit. Where a step kills, the exits of the
// services that it did not kill are their own.
func planned(h *history.History, exit history.ServiceEvent) bool {
	killed := func(event history.ServiceEvent) bool { return strings.HasSuffix(event.Detail, "SIGKILL") }
	for _, step := range h.Steps {
		within := func(event history.ServiceEvent) bool {
			return event.What == history.Exited && step.Start <= event.At && event.At <= step.End && event.Host == exit.Host
		}
		if step.Crashes && within(exit) {
			// A crash at a point kills whole programs. Other steps may kill a child, which its service need not survive.
			return killed(exit) || step.Name != "crash-at" && !slices.ContainsFunc(h.Services, func(other history.ServiceEvent) bool { return within(other) && killed(other) })
		}
	}
	return false
}

// recoveredAfter reports whether paths that a fault had broken came back only after a moment.
func recoveredAfter(h *history.History, at time.Duration) bool {
	return slices.ContainsFunc(h.Checks, func(c history.Check) bool {
		if c.Baseline || c.Invariant != history.Converge || at < c.Since || at > c.End {
			return false
		}
		up, _ := tracks(h, c)
		return !slices.ContainsFunc(up, track.down) && recoveryOf(h, c, up).estimate > max(at, c.Clock)
	})
}
