package scenariofile

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Pin returns the plan with the lab that a job ran it in, so that it replays without the job's flags.
func Pin(p plan.Plan, c history.Conditions) plan.Plan {
	p.Lab.Nodes, p.Lab.Workloads, p.Lab.Layout = c.Nodes, c.Workloads, nil
	if c.Layout != nil || c.OnTarget > 0 {
		p.Lab.Nodes, p.Lab.Workloads = 0, 0
		for n := range c.Nodes {
			p.Lab.Layout = append(p.Lab.Layout, c.WorkloadsOn(n))
		}
	}
	p.Lab.Target, p.Lab.NamedByIP, p.Lab.Tenants, p.Lab.SecondTenant = c.Target, c.NamedByIP, 0, false
	if c.Tenants > 1 {
		p.Lab.Tenants = c.Tenants
	}
	return p
}

// Marshal writes a plan as a person would: a step to a line, and nothing that is a default.
func Marshal(p plan.Plan) ([]byte, error) {
	f := file{
		Format: format, ID: p.ID, Guarantee: p.Guarantee, Report: p.Report, Labels: p.Labels, Needs: p.Needs, Optional: p.Optional,
		Lab: p.Lab, Options: p.Options, Bounds: p.Bounds, Setup: p.Setup, Steps: p.Steps,
	}
	for _, step := range slices.Concat(p.Setup, p.Steps) {
		if steps.Word(step) == "" {
			return nil, fmt.Errorf("%s: a %T is no step that a file can hold", p.ID, step)
		}
	}
	return []byte(strings.Join(block(reflect.ValueOf(f)), "\n") + "\n"), nil
}

// given leaves out the fields that say nothing.
func given(v reflect.Value) []field {
	return slices.DeleteFunc(fieldsOf(v), func(f field) bool {
		kind := f.value.Kind()
		return !f.required && (f.value.IsZero() || (kind == reflect.Slice || kind == reflect.Map) && f.value.Len() == 0)
	})
}

// block writes keys and values, or a list, with an entry to a line.
func block(v reflect.Value) (lines []string) {
	if v.Kind() != reflect.Slice {
		for _, f := range given(v) {
			lines = append(lines, entry(f.key, f.value)...)
		}
		return lines
	}
	for _, item := range v.Seq2() {
		mine := []string{flow(item)}
		if step, ok := heldStep(item); ok {
			mine = stepLines(step)
		}
		lines = append(append(lines, "- "+mine[0]), indent(mine[1:])...)
	}
	return lines
}

func stepLines(step steps.Step) []string {
	v := reflect.ValueOf(step)
	switch fields := given(v); {
	case len(fields) == 0:
		return []string{steps.Word(step)}
	case len(fields) == 1 && fields[0].shorthand:
		v = fields[0].value
	}
	return entry(steps.Word(step), v)
}

// lineWidth is the length past which a value gets lines of its own.
const lineWidth = 90

var (
	// A script keeps its looks, unless it has what a literal block would lose or need marks for.
	script    = regexp.MustCompile(`^[!-~]([ -~]*[!-~])?\n(\n*[ -~]*[!-~]\n)*$`)
	plainWord = regexp.MustCompile(`^[\w/][\w./+=-]*( [\w./+=-]+)*$`)
	plainLine = regexp.MustCompile(`^[A-Za-z/]([\w./+=,;'()-]|[: ][\w./(-])*$`)
)

func entry(key string, v reflect.Value) []string {
	key = text(key, plainWord) + ":"
	switch {
	case v.Kind() == reflect.String && script.MatchString(v.String()):
		return append([]string{key + " |"}, indent(strings.Split(strings.TrimSuffix(v.String(), "\n"), "\n"))...)
	case v.Kind() == reflect.String:
		return []string{key + " " + text(v.String(), plainLine)}
	case needsLines(v):
		return append([]string{key}, indent(block(v))...)
	}
	return []string{key + " " + flow(v)}
}

func needsLines(v reflect.Value) bool {
	if _, ok := heldStep(v); ok {
		return true
	}
	switch v.Kind() {
	case reflect.Slice:
		return v.Len() > 0 && (needsLines(v.Index(0)) && v.Index(0).Kind() != reflect.String || len(flow(v)) > lineWidth)
	case reflect.Struct, reflect.Map:
		return slices.ContainsFunc(given(v), func(f field) bool { return needsLines(f.value) }) || len(flow(v)) > lineWidth
	default:
		return v.Kind() == reflect.String && strings.Contains(v.String(), "\n")
	}
}

// flow writes a value on one line.
func flow(v reflect.Value) string {
	if step, ok := heldStep(v); ok {
		return "{" + steps.Word(step) + ": " + flow(reflect.ValueOf(step)) + "}"
	}
	if duration, ok := reflect.TypeAssert[time.Duration](v); ok {
		return duration.String()
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return flow(v.Elem())
	case reflect.String:
		return text(v.String(), plainWord)
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct, reflect.Map:
		for _, f := range given(v) {
			parts = append(parts, text(f.key, plainWord)+": "+flow(f.value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return fmt.Sprint(v)
	}
}

// text quotes what is not plain. Each escape of a Go string means the same in YAML.
func text(s string, plain *regexp.Regexp) string {
	if plain.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func indent(lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = "  " + line
		}
	}
	return lines
}
