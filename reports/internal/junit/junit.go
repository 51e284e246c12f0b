// Package junit renders a result as JUnit XML that the strict schema accepts.
//
// There is one suite for each implementation and one case for each scenario, however often it
// was repeated: readers drop cases whose names repeat, or call them flaky.
package junit

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/internal/plain"
	"github.com/reconverge/reconverge/reports/internal/result"
)

// The cases share textBudget bytes. Escaping makes that five times as much at worst, which is
// still less than the 30 MB that GitLab reads.
const (
	textBudget   = 4 << 20
	caseLimit    = 32 << 10
	messageLimit = 1000
)

type totals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type document struct {
	XMLName xml.Name `xml:"testsuites"`
	totals
	Suites []suite `xml:"testsuite"`
}

type suite struct {
	totals
	Skipped    int        `xml:"skipped,attr"`
	Timestamp  string     `xml:"timestamp,attr"`
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    string   `xml:"time,attr"`
	Failure *outcome `xml:"failure"`
	Error   *outcome `xml:"error"`
	Skipped *outcome `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type outcome struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Write renders r.
func Write(w io.Writer, r *result.Result) error {
	doc := document{totals: totals{Name: "reconverge", Time: seconds(r.DurationMS)}}
	if r.Verification != nil {
		doc.Suites = []suite{verification(r)}
	} else {
		doc.Suites = scenarios(r)
	}
	for _, s := range doc.Suites {
		doc.Tests += s.Tests
		doc.Failures += s.Failures
		doc.Errors += s.Errors
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	enc := xml.NewEncoder(w)
	enc.Indent("", "  ")
	if err := enc.Encode(doc); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func scenarios(r *result.Result) (suites []suite) {
	groups := result.Groups(r)
	cases := caseMaker{result: r, limit: min(caseLimit, textBudget/3/max(1, len(groups))), names: map[string]int{}}
	for _, impl := range result.Impls(r) {
		s, ms := newSuite(r, result.Label(r, impl), result.Build(r, impl)), 0.0
		for _, g := range groups {
			if g.Impl == impl {
				s.add(cases.of(g))
				s.measured(g)
				ms += duration(g)
			}
		}
		s.Time = seconds(ms)
		suites = append(suites, s)
	}
	if result.TallyOf(groups)[result.Skip] == len(groups) && !result.Spare(r) {
		// Jenkins rejects a report with no cases, and one with only skips would show green though the command failed.
		s := newSuite(r, "", nil)
		s.add(testCase{Name: "at least one scenario is judged", Class: "reconverge.harness", Time: seconds(0),
			Error: &outcome{Type: "error", Message: "no scenario ran"}})
		suites = append(suites, s)
	}
	if suites == nil {
		s := newSuite(r, "", nil)
		s.add(testCase{Name: fmt.Sprintf("shard %d of %d", r.Shard.Index, r.Shard.Of), Class: "reconverge.harness", Time: seconds(0),
			Skipped: &outcome{Type: "skip", Message: "there are fewer jobs than shards"}})
		suites = append(suites, s)
	}
	return suites
}

func newSuite(r *result.Result, name string, build []result.Fact) suite {
	s := suite{
		totals:    totals{Name: cmp.Or(plain.Line(name), "reconverge"), Time: seconds(0)},
		Timestamp: r.Started.UTC().Format(time.RFC3339),
	}
	taken := map[string]int{}
	add := func(name, value string) {
		if name = plain.Line(name); taken[name] > 0 {
			taken[name]++
			name = fmt.Sprintf("%s.%d", name, taken[name])
		}
		taken[name]++
		s.Properties = append(s.Properties, property{name, plain.Line(value)})
	}
	// The user's come first, so that they keep their names.
	for _, f := range result.Properties(r) {
		add(f.Name, f.Value)
	}
	if r.Shard != nil {
		add("shard", fmt.Sprintf("%d/%d", r.Shard.Index, r.Shard.Of))
	}
	for _, f := range slices.Concat(result.Platform(r), build) {
		if f.Value != "" {
			add(f.Name, f.Value)
		}
		if f.Checksum != "" {
			add(f.Name+".sha256", f.Checksum)
		}
	}
	return s
}

func (s *suite) add(c testCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

type caseMaker struct {
	result *result.Result
	limit  int
	names  map[string]int
}

func (m caseMaker) of(g *result.Group) testCase {
	run := g.Worst
	name, impl := plain.Line(g.Label), plain.Line(result.Label(m.result, g.Impl))
	if impl != "" {
		name += " [" + impl + "]"
	}
	if m.names[name]++; m.names[name] > 1 {
		name += fmt.Sprintf(" (%d)", m.names[name])
	}
	c := testCase{
		Name: name,
		// Jenkins splits a class name at its last dot, and a manifest's path has dots.
		Class: "reconverge." + strings.ReplaceAll(cmp.Or(impl, "harness"), ".", "_"),
		Time:  seconds(duration(g)),
	}

	message := result.Headline(run)
	if run.Verdict == result.Known {
		message = "known issue: " + result.Waiver(run) + " (" + message + ")"
	}
	if g.Repeats() != "" {
		message = g.Rate() + ": " + message
	}
	o := &outcome{
		Type:    plain.Line(cmp.Or(string(run.Invariant), string(run.Verdict))),
		Message: plain.Clip(plain.Line(message), min(m.limit, messageLimit)),
		Text:    plain.Clip(strings.Join(run.Lines(), "\n"), m.limit),
	}
	switch run.Verdict {
	case result.Pass:
	case result.Fail:
		c.Failure = o
	case result.Skip, result.Known:
		o.Type = string(run.Verdict)
		if result.Refused(m.result, run) {
			o.Message = "--strict refuses this skip: " + o.Message
			c.Error = o
		} else {
			c.Skipped = o
		}
	default:
		c.Error = o
	}
	c.Output = plain.Clip(output(g), m.limit)
	return c
}

func output(g *result.Group) string {
	var lines []string
	for _, p := range times(g) {
		lines = append(lines, p.Name+"="+p.Value)
	}
	if text := g.Repeats(); text != "" {
		lines = append(lines, text)
	}
	for _, text := range g.LeftOut() {
		lines = append(lines, "left out: "+text)
	}
	for _, text := range g.Loosened() {
		lines = append(lines, "loosened: "+text)
	}
	for _, text := range g.Notes() {
		lines = append(lines, "note: "+text)
	}
	lines = slices.Concat(lines, result.Builds(g.Worst), result.TurnLines(g.Worst))
	if g.Worst.Evidence != "" {
		lines = append(lines, "evidence: "+g.Worst.Evidence)
	}
	for _, run := range g.Runs {
		lines = append(lines, run.Lines()[0])
	}
	for i := range lines {
		lines[i] = plain.Line(lines[i])
	}
	return strings.Join(lines, "\n")
}

func duration(g *result.Group) (ms float64) {
	for _, run := range g.Runs {
		ms += run.DurationMS
	}
	return ms
}

func seconds(ms float64) string { return fmt.Sprintf("%.3f", max(0, ms)/1000) }
