package reports

import (
	"fmt"
	"slices"
	"testing"
)

func TestANoteThatManyScenariosShareStandsOnce(t *testing.T) {
	var r Result
	for n := range 6 {
		r.Runs = append(r.Runs, Run{Scenario: fmt.Sprint("s/", n), Impl: "a", Verdict: Pass, Notes: []string{"of the lab"}})
	}
	r.Runs[2].Notes = append(r.Runs[2].Notes, "its own")
	want := []string{"PASS s/2  a", "  note: its own", "note on 6 scenarios of a: of the lab"}
	if got := r.Summary(); !slices.Equal(got[:len(got)-1], want) {
		t.Errorf("the summary is %q", got)
	}
}
