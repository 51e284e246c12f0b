// Package checklist renders a result as Markdown, for a release or a CI job's summary.
package checklist

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	cellLimit = 500
	// sectionLimit keeps the file under the 1 MiB that GitHub shows of a job's summary.
	sectionLimit = 96 << 10
)

// Write renders r.
func Write(w io.Writer, r *result.Result) error {
	groups := result.Groups(r)
	decision := result.Decide(r)
	var d document
	fmt.Fprintf(&d, "# Network convergence: %s\n\n**%s**\n\nStarted %s, took %s.\n",
		text(decision.Title), text(decision.Coverage), r.Started.UTC().Format("2006-01-02 15:04:05 UTC"), plain.Seconds(r.DurationMS))
	d.tested(r)
	d.verdicts(groups)
	d.turns(groups)
	d.problems(groups)
	if c := r.Baseline; c != nil {
		fmt.Fprintf(&d, "\n## Compared with the baseline\n\n%s.\n", text(result.Overview(c)))
		var rows [][]string
		for _, change := range c.Changes {
			rows = append(rows, []string{text(change.Kind), code(change.Scenario), code(change.Impl), text(change.Text)})
		}
		d.table([]string{"Change", "Scenario", "Implementation", "What"}, rows)
	}
	caveats := result.CaveatsOf(groups)
	d.caveats("Skipped", "Why", caveats.Skipped)
	d.caveats("Checks left out", "Which, and why", caveats.LeftOut)
	d.uncovered(result.Uncovered(r))
	d.caveats("Waived as known issues", "Why", caveats.Waived)
	d.caveats("Given a looser bound", "How", caveats.Loosened)
	if len(caveats.Notes) > 0 {
		d.caveats("Notes", "Note", caveats.Notes)
	}
	_, err := io.WriteString(w, d.String())
	return err
}

type document struct{ strings.Builder }

func (d *document) tested(r *result.Result) {
	d.WriteString("\n## What was tested\n")
	var rows [][]string
	add := func(facts []result.Fact) {
		for _, f := range facts {
			name := text(f.Name)
			if f.Name == "implementation" {
				name = "**implementation**"
			}
			rows = append(rows, []string{name, code(f.Value), code(f.Checksum)})
		}
	}
	add(result.Properties(r))
	add(result.Platform(r))
	for _, impl := range result.Impls(r) {
		add(result.Build(r, impl))
	}
	d.table([]string{"What", "Version", "SHA-256"}, rows)
}

func (d *document) problems(groups []*result.Group) {
	for _, section := range []struct {
		verdict result.Verdict
		title   string
	}{{result.Fail, "Failed"}, {result.Error, "Could not be judged"}} {
		start, cut := d.Len(), 0
		for _, g := range groups {
			i := slices.IndexFunc(g.Runs, func(r *result.Run) bool { return r.Verdict == section.verdict })
			if i < 0 {
				continue
			}
			if d.Len() == start {
				fmt.Fprintf(d, "\n## %s\n", section.title)
			}
			if d.Len()-start > sectionLimit {
				cut++
				continue
			}
			d.story(g.Runs[i])
		}
		d.markCut(cut)
	}
}

func (d *document) story(run *result.Run) {
	story := strings.Join(run.Lines(), "\n")
	fence := backticks(story, 3)
	fmt.Fprintf(d, "\n%stext\n%s\n%s\n", fence, story, fence)
}

func (d *document) caveats(title, column string, caveats []result.Caveat) {
	fmt.Fprintf(d, "\n## %s\n", title)
	if len(caveats) == 0 {
		d.WriteString("\nNothing.\n")
	}
	var rows [][]string
	for _, c := range caveats {
		rows = append(rows, []string{code(c.Scenario), code(c.Impl), text(c.Text)})
	}
	d.table([]string{"Scenario", "Implementation", column}, rows)
}

// uncovered writes nothing for an empty list, which may be that of a release that kept none.
func (d *document) uncovered(caveats []result.Caveat) {
	var rows [][]string
	for _, c := range caveats {
		rows = append(rows, []string{code(c.Impl), text(c.Text)})
	}
	if rows != nil {
		d.WriteString("\n## Not covered by any scenario\n")
	}
	d.table([]string{"Implementation", "What, and why"}, rows)
}

func (d *document) table(head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(d, "\n| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	start := d.Len()
	for i, row := range rows {
		if d.Len()-start > sectionLimit {
			d.markCut(len(rows) - i)
			return
		}
		fmt.Fprintf(d, "| %s |\n", strings.Join(row, " | "))
	}
}

func (d *document) markCut(n int) {
	if n > 0 {
		fmt.Fprintf(d, "\n*Cut here: %d more are in result.json.*\n", n)
	}
}

// Entities are the one escape that all dialects of Markdown share.
var escaper = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "\\", "&#92;", "`", "&#96;", "*", "&#42;", "_", "&#95;", "~", "&#126;",
	"[", "&#91;", "]", "&#93;", "|", "&#124;", "$", "&#36;", "{", "&#123;", "@", "&#64;", "://", "&#58;//", "www.", "www&#46;",
)

// text is s as running text, for anywhere but the start of a line.
func text(s string) string { return escaper.Replace(plain.Line(plain.Clip(s, cellLimit))) }

// code is s as a code span in a table. Dialects disagree on a bar in one, so that falls back to text.
func code(s string) string {
	line := strings.TrimSpace(plain.Line(plain.Clip(s, cellLimit)))
	if line == "" || strings.ContainsAny(line, "|`<\\") {
		return text(s)
	}
	return "`" + line + "`"
}

// backticks returns a run of at least n of them that is longer than any in s.
func backticks(s string, n int) string {
	run := 0
	for _, c := range []byte(s) {
		if run++; c != '`' {
			run = 0
		}
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}
