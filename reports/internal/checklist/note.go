package checklist

import (
	"fmt"
	"io"
	"strconv"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// WriteNote renders a result's verification as a note to paste into a bug report.
func WriteNote(w io.Writer, r *result.Result) error {
	v := r.Verification
	var d document
	fmt.Fprintf(&d, "## Fix %s\n\nIn the scenario %s on %s, %s.\n", heading(v.Answer), code(v.Scenario), r.Started.UTC().Format("2006-01-02"), text(v.Reason))

	var rows [][]string
	for i, side := range []result.Side{v.Broken, v.Fixed} {
		row := []string{[]string{"broken", "fixed"}[i], code(side.Impl), strconv.Itoa(side.Failed) + " of " + strconv.Itoa(side.Judged), "", ""}
		for _, g := range result.Groups(r) {
			if g.Impl == side.Impl {
				row[3] = result.Size(g.Worst)
				if g.Tally[result.Pass] > 0 {
					row[4] = plain.Seconds(g.Converged().Worst) + " of " + plain.Seconds(g.Worst.BoundMS)
				}
			}
		}
		rows = append(rows, row)
	}
	d.table([]string{"Build", "Implementation", "Runs failed", "Lab", "Slowest pass"}, rows)
	for _, run := range result.Exhibits(r) {
		shown := *run
		shown.Entries = "" // how to waive the bug is nothing for its report
		d.story(&shown)
	}
	caveats := result.CaveatsOf(result.Groups(r))
	if len(caveats.Loosened) > 0 {
		d.caveats("Given a looser bound", "How", caveats.Loosened)
	}
	if len(caveats.Notes) > 0 {
		d.caveats("Notes", "Note", caveats.Notes)
	}
	d.tested(r)
	_, err := io.WriteString(w, d.String())
	return err
}

func heading(a result.Answer) string {
	if a == result.Verified {
		return "verified"
	}
	return "not verified: " + text(string(a))
}
