package suites_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// format1 holds a manifest, scenario files, a known-issues file, and the results that commit e70dd51
// made of them, without the captures, dumps and renderings.
const format1 = "testdata/format-1/"

var verdictsOfFormat1 = map[string]reports.Verdict{
	"cut": reports.Pass, "relapse": reports.Pass, "tunnel-deleted": reports.Known, "gap": reports.Fail, "idle": reports.Error, "ovs/restart": reports.Skip,
}

func expectVerdicts(t *testing.T, o outcome, want map[string]reports.Verdict) {
	t.Helper()
	got := map[string]reports.Verdict{}
	for _, run := range o.result.Runs {
		got[run.Scenario] = run.Verdict
	}
	if !maps.Equal(got, want) {
		t.Errorf("the verdicts are %v, not %v:\n%s", got, want, o.output)
	}
}

func TestResultsOfFormat1ShowTheVerdictsThatTheyHad(t *testing.T) {
	o := results(t, "report", format1+"results", "--known", format1+"known.yaml")
	expectVerdicts(t, o, verdictsOfFormat1)
	for _, run := range o.result.Runs {
		if run.Verdict == reports.Skip {
			continue
		}
		h := historyOf(t, o, run)
		if h.Format != history.Format || h.MigratedFrom != 1 || len(h.Paths) < 10 || len(h.Segments) != 1 || (h.Examination == nil) != (run.Verdict == reports.Pass) {
			t.Errorf("%s opens as format %d, with %d paths, %d segments and the examination %v", run.Scenario, h.Format, len(h.Paths), len(h.Segments), h.Examination)
		}
	}
}

func TestJudgingFormat1AgainSaysWhyItDiffers(t *testing.T) {
	o, want := results(t, "report", format1+"results", "--within", "2s"), maps.Clone(verdictsOfFormat1)
	want["relapse"] = reports.Fail // it loses a second of packets between two checks
	expectVerdicts(t, o, want)
	o.expect(t, 1, "on paths that no step may disturb", "format 1 was judged only inside its checks; its verdict was pass")
}

func TestFilesOfFormat1StillRun(t *testing.T) {
	t.Parallel()
	known := writeFile(t, "known.yaml", strings.ReplaceAll(readFile(t, format1+"known.yaml"), "./", format1))
	o := results(t, "run", format1+"cut.yaml", format1+"tunnel-deleted.yaml", "--impl", format1+"manifest.yaml", "--known", known)
	expectVerdicts(t, o, map[string]reports.Verdict{"cut": reports.Pass, "tunnel-deleted": reports.Known})
}
