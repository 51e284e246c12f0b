package evidence

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// migrate brings a history of format 1 up to date. data is what it was read from.
//
// That format does not say what a step could reach, nor what the manifest's bound for hitless was. So
// each fault excuses every path, until a check asks for it again.
func migrate(h *history.History, data []byte) error {
	var renamed struct {
		Examination *history.Examination `json:"inquest"`
	}
	if err := json.Unmarshal(data, &renamed); err != nil {
		return err
	}
	h.Format, h.MigratedFrom, h.Examination, h.Lab.Budget = history.Format, 1, renamed.Examination, history.DefaultBudget
	for _, c := range h.Checks {
		switch {
		case c.Invariant == history.Hitless:
			h.Lab.Budget = max(h.Lab.Budget, c.Bound)
		case c.Invariant == history.Converge && c.Baseline:
			h.Segments = []history.Segment{{Step: c.Step, From: c.End}}
		}
	}
	all := make([]int, len(h.Paths))
	for index := range all {
		all[index] = index
	}
	for i, step := range h.Steps {
		if step.Acted > 0 {
			h.Excuses = append(h.Excuses, untilAskedFor(h, history.Excuse{Step: i, Paths: all, From: step.Start})...)
		}
		opened := slices.DeleteFunc(slices.Clone(all), func(index int) bool { return !during(h, i, h.Paths[index].Opened) })
		h.Excuses = append(h.Excuses, untilAskedFor(h, history.Excuse{Step: i, Paths: opened, From: step.Start, Firm: true})...)
	}
	return nil
}

func during(h *history.History, step int, at time.Duration) bool {
	return h.Steps[step].Start <= at && (step+1 == len(h.Steps) || at < h.Steps[step+1].Start)
}

// untilAskedFor splits an excuse by the checks that end it.
func untilAskedFor(h *history.History, rest history.Excuse) (excuses []history.Excuse) {
	for _, c := range h.Checks {
		if c.Invariant != history.Converge || c.Step < rest.Step {
			continue
		}
		ended, paths := rest, rest.Paths
		ended.Until, ended.Paths, rest.Paths = c.End, nil, nil
		for _, index := range paths {
			_, down := slices.BinarySearch(c.Down, index)
			if _, ignored := slices.BinarySearch(c.Ignored, index); down || ignored {
				rest.Paths = append(rest.Paths, index)
			} else {
				ended.Paths = append(ended.Paths, index)
			}
		}
		excuses = append(excuses, ended)
	}
	return slices.DeleteFunc(append(excuses, rest), func(e history.Excuse) bool { return len(e.Paths) == 0 })
}
