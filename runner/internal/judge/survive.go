package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// survival judges the lives of the services, if nothing else has gone wrong. It comes last, so that a crash
// neither hides what became of the packets nor, where it is a known issue, waives that.
func (j *Judge) survival() {
	if j.verdict.Verdict != "" || !j.baselined || j.h.MigratedFrom != 0 { // format 1 does not tell which signals the scenario sent
		return
	}
	if f := survive(j.h); f.Verdict != "" {
		f.Invariant, f.Check.Invariant, f.Check.Step = history.Survive, history.Survive, f.Step
		j.findings, j.verdict = append(j.findings, f), f
	}
}

// survive returns the first way in which a service did not, or nothing.
func survive(h *history.History) Finding {
	var since time.Duration
	for _, c := range h.Checks {
		if c.Baseline {
			since = c.End
		}
	}
	type spell struct {
		host, service string
		after         int
	}
	exits := map[spell]int{}
	for i, exit := range h.Services {
		if exit.What != history.Exited || exit.At <= since || isSwitch(exit) || planned(h, exit) || scripted(h, exit) {
			continue
		}
		cause := lastAction(h, exit.At)
		f, after := Finding{Step: cause.Index, Check: history.Check{Clock: cause.Acted, Cause: cause.Text, End: exit.At}}, fmt.Sprintf("after %q", cause.Text)
		if cause.Acted == 0 {
			after = "before any fault"
		}
		key := spell{exit.Host, exit.Service, cause.Index}
		if undisturbed(h, exit, cause) {
			exits[key]++
		}
		switch who := exit.Service + " on " + exit.Host; {
		case exit.Uncaught != "":
			return f.with(reports.Fail, "%s died of %q %s", who, exit.Uncaught, after)
		case bySignal.MatchString(exit.Detail):
			return f.with(reports.Fail, "%s %s %s", who, exit.Detail, after)
		case exits[key] > 1:
			return f.with(reports.Fail, "%s keeps exiting %s: it %s again", who, after, exit.Detail)
		case staysDead(h, i, since):
			f.Culprit = Culprit{Place: exit.Host, Service: exit.Service, Ailment: "stays dead"}
			return f.with(reports.Fail, "%s %s %s, and stays dead", who, exit.Detail, after)
		}
	}
	return spinning(h)
}

var (
	// bySignal includes the statuses by which a shell passes on its child's SIGILL, SIGABRT, SIGBUS, SIGFPE or SIGSEGV.
	bySignal  = regexp.MustCompile(`^was killed by |^exited with status 13[24569]$`)
	byRequest = regexp.MustCompile(`SIG(KILL|TERM|INT|HUP)$`)
)

// scripted reports whether a scenario's own script may have told a service to end, or sent the signal that it ended by.
func scripted(h *history.History, exit history.ServiceEvent) bool {
	// An exit is recorded only when all of the service's processes have gone.
	const lag = time.Second
	return slices.ContainsFunc(h.Steps, func(step history.Step) bool {
		kills := slices.ContainsFunc(step.Scripts, func(script string) bool { return strings.Contains(script, "kill") })
		return len(step.Scripts) > 0 && (len(step.Hosts) == 0 || slices.Contains(step.Hosts, exit.Host)) &&
			step.Start <= exit.At && exit.At <= step.End+lag+withheld(h, step.End, exit.At) &&
			(byRequest.MatchString(exit.Detail) || succeeded(exit) || kills && (exit.Uncaught == "" || strings.HasPrefix(exit.Uncaught, "SIG")))
	})
}

// lastAction is the latest step that had begun at a moment and that acted, or else the first.
func lastAction(h *history.History, at time.Duration) history.Step {
	for _, step := range slices.Backward(h.Steps) {
		if step.Acted > 0 && step.Start <= at {
			return step
		}
	}
	return h.Steps[0]
}

// hindered reports whether a fault was active in a host's way when the first check after a moment, or else the last, was made.
func hindered(h *history.History, host string, at time.Duration) bool {
	next := slices.IndexFunc(h.Checks, func(c history.Check) bool { return c.End >= at })
	if next < 0 {
		next = len(h.Checks) - 1
	}
	// If a step acted in between, it may have been the end of such a fault.
	return h.Checks[next].Clock > at || slices.Contains(h.Checks[next].Excused, host)
}

// undisturbed reports whether a service had no reason to exit: the last step was over, no fault was in its
// way, and the services that it may depend on were ready.
func undisturbed(h *history.History, exit history.ServiceEvent, cause history.Step) bool {
	return exit.At > cause.End && !hindered(h, exit.Host, exit.At) &&
		!slices.ContainsFunc(running(h, history.Check{End: exit.At}), func(other history.ServiceEvent) bool {
			return other.Service != exit.Service && other.What == history.Started
		})
}

// staysDead reports whether the exit with an index was the service's last, though nothing is in its way
// and it is no job that always ends.
func staysDead(h *history.History, index int, baseline time.Duration) bool {
	exit, ends := h.Services[index], func(e history.ServiceEvent) bool { return e.What == history.GaveUp || e.Detail == notRestarted }
	var last history.ServiceEvent
	for _, event := range h.Services {
		if event.Service == exit.Service && event.At <= baseline && event.Detail == notRestarted && succeeded(exit) {
			return false
		}
		if event.Service == exit.Service && event.Host == exit.Host {
			last = event
		}
	}
	return ends(last) && last.PID == exit.PID && !hindered(h, exit.Host, h.End.At)
}

// notRestarted is what the lab says of a service that its restart policy leaves dead.
const notRestarted = "is not restarted"

func succeeded(exit history.ServiceEvent) bool { return exit.Detail == "exited with status 0" }

// diedDuring reports whether a step failed because the lab gave up on a service that it waited for.
func diedDuring(h *history.History, step history.Step) bool {
	return slices.ContainsFunc(h.Services, func(event history.ServiceEvent) bool {
		return event.What == history.GaveUp && event.At <= step.End && strings.HasSuffix(step.Problem.Text, event.Detail)
	})
}

func spinning(h *history.History) Finding {
	if len(h.Spins) == 0 {
		return Finding{}
	}
	spin := slices.MaxFunc(h.Spins, func(a, b history.Spin) int { return int(a.Used - b.Used) })
	cause, lasted := lastAction(h, spin.From), spin.To-spin.From
	f := Finding{Step: cause.Index, Check: history.Check{Clock: cause.Acted, Cause: cause.Text, End: spin.To}}
	if spin.Used < lasted/2 {
		return f.with(reports.Error, "%s on %s never rested in %s, but the machine was too busy to give it more than %s",
			spin.Service, spin.Host, round(lasted), round(spin.Used))
	}
	f.Culprit = Culprit{Place: spin.Host, Service: spin.Service, Ailment: "spins at rest"}
	return f.with(reports.Fail, "%s on %s spins at rest: it used %s of processor time in %s, after %q",
		spin.Service, spin.Host, round(spin.Used), round(lasted), cause.Text)
}
