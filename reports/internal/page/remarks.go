package page

import (
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/result"
)

// remark is some lines about a run, under a name.
type remark struct {
	Name  string   `json:"name"`
	Lines []string `json:"lines"`
	// Tone is a class of the style, for one that must stand out.
	Tone string `json:"tone,omitempty"`
}

func remarksOf(run *result.Run) []remark {
	remarks := []remark{}
	add := func(name, tone string, lines ...string) {
		if lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" }); len(lines) > 0 {
			remarks = append(remarks, remark{name, texts(lines), tone})
		}
	}
	if run.Broad {
		add("Waived", "error", result.Waiver(run))
	} else {
		add("Waived", "known", run.Waiver)
	}
	add("Nearly known", "known", run.Near...)
	add("Also broke", "", result.Besides(run)...)
	add("Not run", "", strings.Join(run.Untested, "; "))
	add("Not judged", "error", run.Unjudged)
	if run.File != nil {
		add("File", "", run.File.Path+", sha256 "+run.File.SHA256)
	}
	add("Builds", "", result.Builds(run)...)
	add("Turns", "", result.TurnLines(run)...)
	add("Loosened", "error", run.Loosened...)
	add("Left out", "", run.LeftOut...)
	add("Notes", "", run.Notes...)
	return remarks
}
