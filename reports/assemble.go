package reports

import (
	"fmt"
	"os"
	"path/filepath"
)

// assemble puts the runs in the planned order, with an error for each job that has none. Runs that
// were not planned, as those of a search cannot be, follow.
func assemble(dir string, header Result, finished []Run) *Result {
	byID := map[string]Run{}
	for _, job := range header.Runs {
		byID[job.ID] = unfinished(dir, job)
	}
	ids := append([]string{}, header.Planned...)
	for _, run := range finished {
		byID[run.ID] = run
		ids = append(ids, run.ID)
	}
	r := header
	r.Planned, r.Runs = []string{}, []Run{}
	seen := map[string]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		seen[id] = true
		run, ok := byID[id]
		if !ok {
			run = unfinished(dir, Run{ID: id, Scenario: id, Repeat: 1})
		}
		if run.Checks == nil {
			run.Checks = []Check{}
		}
		r.Planned, r.Runs = append(r.Planned, id), append(r.Runs, run)
	}
	return &r
}

func unfinished(dir string, job Run) Run {
	run := Run{
		ID: job.ID, Scenario: job.Scenario, Impl: job.Impl, Repeat: job.Repeat, Conditions: job.Conditions, Again: job.Again,
		Guarantee: job.Guarantee, File: job.File,
		Verdict: Error, Reason: "the command ended before this job finished",
	}
	if _, err := os.Stat(filepath.Join(dir, evidenceDir, job.ID)); err == nil && validID(job.ID) {
		run.Evidence = evidenceDir + "/" + job.ID
	}
	return run
}

// claimID marks id as taken, or else the first of id.2, id.3 and so on that is free, and returns it.
func claimID(taken map[string]bool, id string) string {
	free := id
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s.%d", id, n)
	}
	taken[free] = true
	return free
}
