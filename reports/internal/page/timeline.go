package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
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
	Acts     []act         `json:"acts"`
	Services []serviceLane `json:"services"`
	// ServicesCut counts the services that did something and have no lane.
	ServicesCut int          `json:"servicesCut"`
	Paths       []pathLane   `json:"paths"`
	Stalls      [][2]float64 `json:"stalls"`
	// Busy holds the times in which programs mostly waited for a processor.
	Busy [][2]float64 `json:"busy"`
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

func newTimeline(states *pathStates, run *result.Run, f *failure) *timeline {
	h := states.h
	t := &timeline{
		Start: startOf(states, run), End: ms(states.end), Acts: actsOf(states, run, f),
		Stalls: [][2]float64{}, Paths: pathLanes(states), Busy: longest(busyTimes(h)),
	}
	t.addServices(h, suspects(run))
	for _, s := range h.Stalls {
		t.Stalls = append(t.Stalls, [2]float64{ms(s.From), ms(s.To)})
	}
	t.Stalls = longest(t.Stalls)
	if f != nil {
		t.Moment = f.Moment
	} else {
		t.Moment = ms(states.worst(period{duration(t.Start), states.end}))
	}
	t.Moment = min(t.Moment, t.End)
	t.Start = min(t.Start, t.Moment)
	return t
}

// startOf is a little before the first fault, or zero if there was none.
func startOf(states *pathStates, run *result.Run) float64 {
	h, fault := states.h, firstFault(states.h)
	if fault == 0 || !slices.ContainsFunc(h.Steps, func(s history.Step) bool { return s.Start >= fault }) {
		return 0
	}
	start := ms(max(0, fault-(states.end-fault)/8))
	for _, c := range h.Checks {
		if judged := judgement(run, c); c.Baseline && judged != nil && judged.ConvergedMS > 0 {
			// What was lost while the lab came up would look like an outage.
			start = max(start, min(ms(c.Clock)+judged.ConvergedMS, ms(c.End)))
		}
	}
	return start
}

// longest cuts a list of times to what can be drawn.
func longest(times [][2]float64) [][2]float64 {
	slices.SortStableFunc(times, func(a, b [2]float64) int { return cmp.Compare(b[1]-b[0], a[1]-a[0]) })
	return times[:min(len(times), stallLimit)]
}

func busyTimes(h *history.History) [][2]float64 {
	times := [][2]float64{}
	for _, c := range h.Crowding {
		switch n := len(times); {
		case 2*c.Waited < c.To-c.From:
		case n > 0 && ms(c.From-h.Lab.Period) <= times[n-1][1]:
			times[n-1][1] = max(times[n-1][1], ms(c.To))
		default:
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
			lane.Events = append(lane.Events, serviceEvent{ms(e.At), history.ServiceChange(text(string(e.What))), text(strings.TrimSuffix(e.Detail+": "+e.Uncaught, ": "))})
		}
		t.Services = append(t.Services, lane)
	}
}
