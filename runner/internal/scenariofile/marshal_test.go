package scenariofile

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

func TestMarshalWritesWhatAPersonWould(t *testing.T) {
	if got := string(must(Marshal(samplePlan))); got != sample {
		t.Errorf("got\n%s", got)
	}
}

func TestPinnedPlansAreValid(t *testing.T) {
	for want, c := range map[string]history.Conditions{
		"lab: {nodes: 5, workloads: 1, target: node-5}":     {Nodes: 5, Workloads: 1, Tenants: 1, Target: "node-5"},
		"lab: {layout: [2, 0], tenants: 2, target: node-1}": {Nodes: 2, Workloads: 2, Layout: []int{2, 0}, Tenants: 2, Target: "node-1"},
	} {
		text := string(must(Marshal(Pin(samplePlan, c))))
		if _, err := parse(text); err != nil || !strings.Contains(text, want) {
			t.Errorf("got %v from\n%s\nwant %s", err, text, want)
		}
	}
}

var awkwardText = rapid.OneOf(
	rapid.StringN(1, 8, -1),
	rapid.StringMatching(`[-a-c1 :#,.'"{}\[\]&*!|>%@?/\\\n\t]{1,12}`),
	rapid.StringMatching(`([a-c#][-a-c :#]{0,4}\n){1,3}`),
	rapid.SampledFrom([]string{"null", "NULL", "~", "on", "010", "1e3", "<<", "---", "a\n---\n", "a - b", "a:b", ".inf", strings.Repeat("long ", 30)}),
)

// fill gives a value whatever its type can hold, whether or not a step would accept it.
func fill(t *rapid.T, v reflect.Value, enum string, depth int) {
	switch v.Kind() {
	case reflect.Interface:
		vocabulary := map[string]steps.Step{}
		for _, entry := range steps.Vocabulary() {
			vocabulary[entry.Word] = entry.Zero
		}
		step := reflect.New(reflect.TypeOf(vocabulary[rapid.SampledFrom(slices.Sorted(maps.Keys(vocabulary))).Draw(t, "word")])).Elem()
		fill(t, step, "", depth+1)
		v.Set(step)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if strings.Contains(field.Tag.Get("yaml"), "required") || rapid.Bool().Draw(t, field.Name) {
				fill(t, value, field.Tag.Get("enum"), depth)
			}
		}
	case reflect.Slice:
		for range rapid.IntRange(1, max(1, 3-depth)).Draw(t, "items") {
			item := reflect.New(v.Type().Elem()).Elem()
			fill(t, item, enum, depth)
			v.Set(reflect.Append(v, item))
		}
	case reflect.Map:
		v.Set(reflect.ValueOf(rapid.MapOfN(rapid.StringMatching(`[a-z][a-z0-9-]{0,5}`), awkwardText, 1, 2).Draw(t, "map")))
	case reflect.String:
		if enum != "" {
			v.SetString(rapid.SampledFrom(strings.Split(enum, ",")).Draw(t, "choice"))
		} else {
			v.SetString(awkwardText.Draw(t, "text"))
		}
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(rapid.Int64Range(1, 1<<40).Draw(t, "number"))
	}
}

func TestAnyStepSurvivesAFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := plan.Plan{Guarantee: awkwardText.Draw(t, "guarantee")}
		fill(t, reflect.ValueOf(&p.Steps).Elem(), "", 0)
		text := must(Marshal(p))
		var f file
		root, err := yamlfile.Parse("f.yaml", text)
		if err == nil {
			err = root.Decode(&f)
		}
		if err != nil || f.Guarantee != p.Guarantee || !reflect.DeepEqual([]steps.Step(f.Steps), p.Steps) {
			t.Fatalf("%s\n got %q %#v, %v\nwant %q %#v", text, f.Guarantee, f.Steps, err, p.Guarantee, p.Steps)
		}
	})
}
