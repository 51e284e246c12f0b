package judge

import (
	"slices"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// turns tells what each host's turn of a rolling cost, as its checks of packets have measured it.
func (j *Judge) turns() (turns []reports.Turn) {
	for _, t := range j.h.Turns {
		if t.Step >= len(j.h.Steps) {
			continue
		}
		turn := reports.Turn{Host: t.Host, Step: t.Step, Text: j.h.Steps[t.Step].Text}
		for _, step := range j.h.Steps[t.Step:min(t.Step+t.Steps, len(j.h.Steps))] {
			turn.Replaced = append(turn.Replaced, step.Replaced...)
		}
		for _, f := range j.findings {
			if t.Has(f.Step) && f.Check.Invariant == history.Converge {
				turn.Recovered = f.Verdict == reports.Pass
				turn.GapMS, turn.ResolutionMS = max(turn.GapMS, f.OutageMS), max(turn.ResolutionMS, f.ResolutionMS)
			}
		}
		turn.Recovered = turn.Recovered && t.Step+t.Steps <= len(j.h.Steps)
		turns = append(turns, turn)
	}
	return turns
}

// upgradeNotes says what a run's upgrade does not show.
func upgradeNotes(h *history.History, u *reports.Upgrade) []string {
	switch {
	case u == nil:
	case u.Same():
		return []string{"without --upgrade-to, the hosts were restarted into the same build"}
	case !slices.ContainsFunc(h.Steps, func(step history.Step) bool { return len(step.Replaced) > 0 }):
		return []string{"no process was seen to run a file that differs between the two builds"}
	}
	return nil
}
