package reports_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/internal/checklist"
	"github.com/reconverge/reconverge/reports/internal/junit"
	"github.com/reconverge/reconverge/reports/internal/page"
	"github.com/reconverge/reconverge/reports/internal/plain"
)

const hostile = "</script><img id=injected src=missing.png onerror=\"document.title='run'\">'\"`|]]>\x00\x1b[31m\xff\u202e\n# x"

var hostileText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{
			hostile, "<b>", "<!--", "&amp;", "```", "`", "|", "\\", "**b**", "_i_", "~~s~~", "[a](b)", "![a](b)", "a@example.org",
			"http://example.org", "www.example.org", "\r", "\n", " ", "\x07", "\u009b", "\ufffe", "\u2028", "\xc3", "é",
		}),
		rapid.StringN(0, 4, -1),
	)
	return "x" + strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "pieces"), "") + "x"
})

// hostileResult has s wherever text comes from a user or from a program under test.
func hostileResult(s string) reports.Result {
	runs := sampleRuns()
	for i := range runs {
		r := &runs[i]
		r.Scenario, r.Impl, r.Reason, r.Waiver, r.Again = r.ID+s, s, s, s, s
		r.Details, r.Notes, r.Loosened = []string{s}, []string{s}, []string{s}
		r.Guarantee, r.Entries, r.Near, r.Untested, r.Broad = s, strings.ReplaceAll(s, "\n", ""), []string{s}, []string{s}, true
		r.File, r.Upgrades = &reports.ScenarioFile{Path: s, SHA256: "1f", Shadows: true}, []reports.Component{{Name: s, Version: s, SHA256: s}}
		r.Upgrade = &reports.Upgrade{From: reports.Release{Name: s, Digest: "1f"}, To: reports.Release{Name: s, Digest: "2e", Components: r.Upgrades}}
		r.Turns = []reports.Turn{{Host: s, Text: s, Recovered: true, Replaced: []string{s}}}
		r.Diagnosis = []reports.Cause{{Text: s, Host: "node-1", Device: s}}
	}
	r := sampleHeader(runs...)
	r.Command, r.Kernel, r.Datapath, r.Properties = []string{s}, s, s, map[string]string{s: s}
	r.Implementations[0].Components, r.Implementations[0].Notes = []reports.Component{{Name: s, Version: s, SHA256: s}}, []string{s}
	r.Implementations[0].Label, r.Implementations[0].Uncovered = s, []string{s}
	r.Baseline = &reports.Comparison{Caveats: []string{s}, Changes: []reports.Change{{Kind: "broke", Scenario: s, Impl: s, Text: s}}}
	return r
}

func hostileVerification(s string) reports.Result {
	r := hostileResult(s)
	side := reports.Side{Impl: s, Judged: 4, Failed: 4}
	r.Verification = &reports.Verification{Answer: reports.NotFixed, Reason: s, Scenario: s, Broken: side, Fixed: side}
	return r
}

// staysText requires that a rendering has the same elements with hostile text as with harmless
// text, and that a reader sees the hostile text.
func staysText(t *testing.T, parse func(*reports.Result) (elements []string, text string, err error)) {
	t.Run("run", func(t *testing.T) { staysTextIn(t, hostileResult, parse) })
	t.Run("verify", func(t *testing.T) { staysTextIn(t, hostileVerification, parse) })
}

func staysTextIn(t *testing.T, result func(string) reports.Result, parse func(*reports.Result) ([]string, string, error)) {
	harmless := result("x")
	want, _, err := parse(&harmless)
	check(t, err)
	rapid.Check(t, func(t *rapid.T) {
		s := hostileText.Draw(t, "text")
		r := result(s)
		got, text, err := parse(&r)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the elements are\n%v\nand should be\n%v", got, want)
		}
		if !strings.Contains(text, plain.Line(s)) {
			t.Fatalf("%q is not shown", s)
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Fatalf("invisible characters in %q", text)
		}
	})
}

func parseHTML(r io.Reader) (elements []string, text string, err error) {
	doc, err := html.Parse(r)
	if err != nil {
		return nil, "", err
	}
	var b strings.Builder
	for n := range doc.Descendants() {
		switch {
		case n.Type == html.CommentNode:
			elements = append(elements, "comment")
		case n.Type == html.ElementNode:
			elements = append(elements, n.Data)
			for _, a := range n.Attr {
				elements = append(elements, "@"+a.Key)
			}
		case n.Type == html.TextNode && n.Parent.Data != "script" && n.Parent.Data != "style":
			b.WriteString(n.Data)
		}
	}
	return elements, b.String(), nil
}

func TestHostileTextStaysTextInTheTerminal(t *testing.T) {
	staysText(t, func(r *reports.Result) ([]string, string, error) {
		lines := r.Summary()
		for _, run := range r.Runs {
			lines = append(lines, run.Lines()...)
		}
		text := strings.Join(lines, "\n")
		return make([]string, strings.Count(text, "\n")), text, nil
	})
}

func TestHostileTextStaysTextInXML(t *testing.T) {
	staysText(t, func(r *reports.Result) (elements []string, text string, err error) {
		var buf bytes.Buffer
		if err := junit.Write(&buf, r); err != nil {
			return nil, "", err
		}
		for d := xml.NewDecoder(&buf); ; {
			token, err := d.Token()
			if errors.Is(err, io.EOF) {
				return elements, text, nil
			} else if err != nil {
				return nil, "", err
			}
			switch token := token.(type) {
			case xml.StartElement:
				elements = append(elements, token.Name.Local)
				for _, a := range token.Attr {
					elements, text = append(elements, "@"+a.Name.Local), text+a.Value
				}
			case xml.CharData:
				text += string(token)
			}
		}
	})
}

func TestHostileTextStaysTextInMarkdown(t *testing.T) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM))
	staysText(t, func(r *reports.Result) ([]string, string, error) {
		var source, rendered bytes.Buffer
		if err := checklist.Write(&source, r); err != nil {
			return nil, "", err
		}
		if r.Verification != nil {
			if err := checklist.WriteNote(&source, r); err != nil {
				return nil, "", err
			}
		}
		if err := markdown.Convert(source.Bytes(), &rendered); err != nil {
			return nil, "", err
		}
		elements, text, err := parseHTML(&rendered)
		// Some names cannot be code spans in a table, and are running text instead.
		return slices.DeleteFunc(elements, func(e string) bool { return e == "code" }), text, err
	})
}

func TestHostileTextStaysTextInHTML(t *testing.T) {
	staysText(t, func(r *reports.Result) ([]string, string, error) {
		var buf bytes.Buffer
		if err := page.Write(&buf, r, func(*reports.Run, func(fs.FS) error) error { return fs.ErrNotExist }); err != nil {
			return nil, "", err
		}
		return parseHTML(&buf)
	})
}
