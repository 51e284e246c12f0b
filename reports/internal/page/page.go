// Package page renders a result as one HTML file that needs nothing else.
//
// The overview is plain HTML. Each run's detail is reduced, compressed and embedded, and a script
// unpacks and draws only the run that is being looked at. Where neither script nor style may run, as
// on Jenkins, an account of each run in plain HTML takes its place.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const textLimit = 2000

//go:embed assets
var assets embed.FS

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"text": text, "seconds": plain.Seconds, "overview": result.Overview, "measured": measured,
		"clock": clock, "colour": colour, "join": strings.Join,
	}).ParseFS(assets, "assets/*.html"))
})

// Opener calls use with a run's evidence folder. Its error wraps fs.ErrNotExist if there is none.
type Opener func(run *result.Run, use func(fs.FS) error) error

// Write renders r.
func Write(w io.Writer, r *result.Result, open Opener) error {
	v := newOverview(r, open)
	if err := v.pack(open, detailBudget); err != nil {
		return err
	}
	script := `"use strict";` + asset("dom.js", "story.js", "chart.js", "timeline.js", "grid.js", "matrix.js", "lab.js", "logs.js", "run.js", "theme.js")
	digest := sha256.Sum256([]byte(script))
	v.Script, v.ScriptDigest = template.JS(script), base64.StdEncoding.EncodeToString(digest[:])
	v.Style = template.CSS(asset("base.css", "overview.css", "story.css", "bench.css", "timeline.css", "lab.css", "print.css"))
	return layout().Execute(w, v)
}

func asset(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		b.Write(data)
	}
	return b.String()
}

// text is for every string that comes from a result or a history. The template and the script
// keep it from being markup; this keeps it visible and of a sane length.
func text(s string) string { return plain.Line(plain.Clip(s, textLimit)) }

func texts(lines []string) []string {
	const limit = 100
	out := []string{}
	for _, line := range lines[:min(len(lines), limit)] {
		out = append(out, text(line))
	}
	if len(lines) > limit {
		out = append(out, plain.Count(len(lines)-limit, "more line")+" cut")
	}
	return out
}
