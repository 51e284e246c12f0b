package page

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/reconverge/reconverge/reports/internal/result"
)

// Once the runs' details take up detailBudget bytes, the remaining runs keep only their verdicts.
// All the runs share logBudget lines.
const (
	detailBudget = 24 << 20
	logBudget    = 100_000
)

type scriptData struct {
	// First is the run that the page opens with, or -1.
	First int `json:"first"`
	// Opening is its detail. It is not compressed, so that it is drawn before the page counts as
	// loaded, which is when a headless browser prints.
	Opening *detail `json:"opening"`
	// Groups lists the runs of each cell.
	Groups   [][]int          `json:"groups"`
	Verdicts []result.Verdict `json:"verdicts"`
	Details  [][]byte         `json:"details"`
}

// pack adds each run's detail, as gzipped JSON, and the accounts. The worst runs have the first claim on the budget.
func (v *overview) pack(open Opener, budget int) error {
	r, s := v.Result, &v.Data
	order := make([]int, len(r.Runs))
	tally := result.Tally{}
	for i := range order {
		order[i] = i
		tally[r.Runs[i].Verdict]++
	}
	if s.First > 0 {
		order = slices.Insert(slices.Delete(order, s.First, s.First+1), 0, s.First)
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return result.Severity(r.Runs[a].Verdict) - result.Severity(r.Runs[b].Verdict)
	})
	s.Details = make([][]byte, len(r.Runs))
	z := gzip.NewWriter(nil)
	for _, i := range order {
		run := &r.Runs[i]
		d := newDetail(run)
		if budget > 0 {
			d.addEvidence(run, open, min(max(logBudget/2/tally[run.Verdict], 50), 3000))
		} else if run.Evidence != "" {
			d.Missing = "Its timeline and logs were left out to keep this page small. They are in " + text(run.Evidence) + "."
		}
		if v.linked[i] {
			v.Accounts = append(v.Accounts, newAccount(i, d, wrong(run.Verdict) && len(v.Accounts) < wholeAccounts))
		}
		if i == s.First {
			s.Opening = d
			continue
		}
		var buf bytes.Buffer
		z.Reset(&buf)
		if err := json.NewEncoder(z).Encode(d); err != nil {
			return err
		}
		if err := z.Close(); err != nil {
			return err
		}
		s.Details[i] = buf.Bytes()
		budget -= base64.StdEncoding.EncodedLen(buf.Len())
	}
	return nil
}
