package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	lanePoints    = 600
	serviceLanes  = 12
	serviceEvents = 200
	stallLimit    = 200
)

type timeline struct {
	// Start is where the axis begins unless the reader asks for the set-up too.
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Moment is the most telling one, which the page opens at.
	Moment   float64       `json:"moment"`
	Steps    []step        `json:"steps"`
	Checks   []check       `json:"checks"`
	Services []serviceLane `json:"services"`
	// ServicesCut counts the services that did something and have no lane.
	ServicesCut int          `json:"servicesCut"`
	Paths       []pathLane   `json:"paths"`
	Stalls      [][2]float64 `json:"stalls"`
	// Busy holds the times in which programs mostly waited for a processor.
	Busy [][2]float64 `json:"busy"`
}

type step struct {
	Index   int     `json:"index"`
	Text    string  `json:"text"`
	Outcome string  `json:"outcome"`
	Failed  bool    `json:"failed"`
	From    float64 `json:"from"`
	To      float64 `json:"to"`
}

type check struct {
	Text    string         `json:"text"`
	Outcome string         `json:"outcome"`
	Verdict result.Verdict `json:"verdict"`
	From    float64        `json:"from"`
	To      float64        `json:"to"`
	// Deadline is when its bound ran out, and Converged when every path was right; either may be zero.
	Deadline  float64 `json:"deadline"`
	Converged float64 `json:"converged"`
}

type serviceLane struct {
	Host   string         `json:"host"`
	Name   string         `json:"name"`
	Events []serviceEvent `json:"events"`
}

type serviceEvent struct {
	At     float64               `json:"at"`
	What   history.ServiceChange `json:"what"`
	Detail string                `json:"detail"`
}

type pathLane struct {
	Name   string  `json:"name"`
	Paths  int     `json:"paths"`
	Series []point `json:"series"`
}

func newTimeline(h *history.History, run *result.Run) *timeline {
	end := endOf(h)
	t := &timeline{End: ms(end), Steps: []step{}, Checks: []check{}, Stalls: [][2]float64{}, Paths: pathLanes(h), Busy: busyTimes(h)}
	if fault := firstFault(h); fault > 0 && slices.ContainsFunc(h.Steps, func(s history.Step) bool { return s.Start >= fault }) {
		t.Start = ms(max(0, fault-(end-fault)/8))
	}
	for _, s := range h.Steps {
		if s.Problem == nil && slices.ContainsFunc(h.Checks, func(c history.Check) bool { return c.Step == s.Index && s.Index > 0 }) {
			continue
		}
		out := step{Index: s.Index, Text: text(s.Text), Outcome: text(s.Outcome), From: ms(s.Start), To: ms(cmp.Or(s.End, end))}
		if s.Problem != nil {
			out.Failed, out.Outcome, t.Moment = true, text(s.Problem.Text), out.To
		}
		t.Steps = append(t.Steps, out)
	}
	t.addChecks(h, run)
	t.addServices(h, suspects(run))
	for _, s := range h.Stalls[:min(len(h.Stalls), stallLimit)] {
		t.Stalls = append(t.Stalls, [2]float64{ms(s.From), ms(s.To)})
	}
	if seen := map[history.Invariant][]history.Sighting{history.Isolate: h.Leaks, history.NoLoop: h.Duplicates}[run.Invariant]; len(seen) > 0 {
		t.Moment = ms(seen[0].At + time.Millisecond)
	}
	if run.Invariant == history.Intact && len(h.Flaws) > 0 {
		t.Moment = ms(h.Flaws[len(h.Flaws)-1].At)
	}
	for _, event := range h.Services {
		if run.Invariant == history.Survive && event.What == history.Exited {
			t.Moment = ms(event.At + time.Millisecond)
		}
	}
	if t.Moment == 0 {
		t.Moment = t.worstMoment()
	}
	t.Moment = min(t.Moment, t.End)
	return t
}

func (t *timeline) addChecks(h *history.History, run *result.Run) {
	for _, c := range h.Checks {
		out := check{Text: text(string(c.Invariant)), From: ms(c.Clock), To: ms(max(c.End, c.Clock)), Verdict: result.Skip, Outcome: "not judged"}
		if c.Baseline {
			out.Text = "baseline: " + out.Text
		}
		if c.Bound > 0 && c.Invariant != history.Hitless {
			out.Deadline = ms(c.Clock + c.Bound)
		}
		i := slices.IndexFunc(run.Checks, func(j result.Check) bool { return j.Step == c.Step && j.Invariant == c.Invariant })
		if i >= 0 {
			judged := run.Checks[i]
			if out.Deadline > 0 && judged.BoundMS > 0 { // it may have been judged again, by a tighter bound
				out.Deadline = out.From + judged.BoundMS
			}
			out.Verdict, out.Outcome = judged.Verdict, text(judged.Reason)
			if judged.ConvergedMS > 0 {
				out.Converged = out.From + judged.ConvergedMS
				if c.Baseline && t.Start > 0 {
					// What was lost while the lab came up would look like an outage.
					t.Start = max(t.Start, min(out.Converged, out.To))
				}
				out.Outcome = cmp.Or(out.Outcome, "converged in "+plain.Seconds(judged.ConvergedMS)+" of "+plain.Seconds(judged.BoundMS))
			}
			if judged.Verdict != result.Pass && c.LeftOut == "" && t.Moment == 0 {
				t.Moment = min(cmp.Or(out.Deadline, out.To), out.To)
			}
		}
		t.Checks = append(t.Checks, out)
	}
	// A gap that nothing excuses is judged with no check having asked.
	for _, judged := range run.Checks {
		asked := slices.ContainsFunc(h.Checks, func(c history.Check) bool { return c.Step == judged.Step && c.Invariant == judged.Invariant })
		if !asked && judged.Step >= 0 && judged.Step < len(h.Steps) {
			at := ms(h.Steps[judged.Step].End)
			t.Checks = append(t.Checks, check{Text: text(string(judged.Invariant)), From: at, To: at, Verdict: judged.Verdict, Outcome: text(judged.Reason)})
		}
	}
}

func busyTimes(h *history.History) [][2]float64 {
	times := [][2]float64{}
	for _, c := range h.Crowding {
		switch n := len(times); {
		case 2*c.Waited < c.To-c.From:
		case n > 0 && ms(c.From-h.Lab.Period) <= times[n-1][1]:
			times[n-1][1] = max(times[n-1][1], ms(c.To))
		case n < stallLimit:
			times = append(times, [2]float64{ms(c.From), ms(c.To)})
		}
	}
	return times
}

// addServices gives a lane to each service that did more than start with the lab.
func (t *timeline) addServices(h *history.History, suspects []string) {
	events := map[[2]string][]history.ServiceEvent{}
	var eventful [][2]string
	for _, e := range h.Services {
		key := [2]string{e.Host, e.Service}
		events[key] = append(events[key], e)
		quiet := (e.What == history.Started || e.What == history.Ready) && (h.Lab.Up == 0 || e.At <= h.Lab.Up)
		if !quiet && !slices.Contains(eventful, key) {
			eventful = append(eventful, key)
		}
	}
	rank := func(key [2]string) int {
		switch {
		case slices.Contains(suspects, key[0]):
			return 0
		case slices.ContainsFunc(events[key], func(e history.ServiceEvent) bool { return e.What == history.Exited }):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(eventful, func(a, b [2]string) int { return rank(a) - rank(b) })
	t.Services, t.ServicesCut = []serviceLane{}, max(0, len(eventful)-serviceLanes)
	for _, key := range eventful[:min(len(eventful), serviceLanes)] {
		lane, list := serviceLane{Host: text(key[0]), Name: text(key[1])}, events[key]
		if len(list) > serviceEvents {
			lane.Name += " (middle cut)"
			list = slices.Concat(list[:serviceEvents/2], list[len(list)-serviceEvents/2:])
		}
		for _, e := range list {
			lane.Events = append(lane.Events, serviceEvent{ms(e.At), history.ServiceChange(text(string(e.What))), text(e.Detail)})
		}
		t.Services = append(t.Services, lane)
	}
}

// pathLanes groups the paths by how they touch the scenario's target.
func pathLanes(h *history.History) []pathLane {
	target := h.Lab.Conditions.Target
	names := []string{
		"into " + target, "out of " + target, "within " + target,
		"between other nodes", "within other nodes", "must stay down", "broadcasts heard twice",
	}
	states := newPathStates(h)
	groups := make([][]int, len(names))
	for i, p := range h.Paths {
		from, to := h.Endpoints[p.From].Node, h.Endpoints[p.To].Node
		var group int
		switch {
		case p.Kind == history.Broadcast:
			group = 6
		case states.forbidden[i]:
			group = 5
		case from == target && to == target:
			group = 2
		case to == target:
			group = 0
		case from == target:
			group = 1
		case from != to:
			group = 3
		default:
			group = 4
		}
		groups[group] = append(groups[group], i)
	}
	lanes := []pathLane{}
	for i, paths := range groups {
		if len(paths) > 0 {
			lanes = append(lanes, pathLane{text(names[i]), len(paths), states.series(paths, lanePoints)})
		}
	}
	return lanes
}

// worstMoment is when most paths were wrong, or the end if none ever was.
func (t *timeline) worstMoment() float64 {
	moment, most := t.End, 0
	for _, lane := range t.Paths {
		for _, p := range lane.Series {
			at := ms(time.Duration(p[atMS]) * time.Millisecond)
			if wrong := p[down] + p[leaked]; wrong > most && at >= t.Start {
				moment, most = at, wrong
			}
		}
	}
	return moment
}
