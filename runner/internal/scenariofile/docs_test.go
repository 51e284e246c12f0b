package scenariofile

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

const (
	schemaFile    = "../../../docs/schemas/scenario.schema.json"
	referencePage = "../../../docs/scenario-files.md"
)

var update = flag.Bool("update", false, "rewrite the published schema, and the tables of steps")

func TestPublishedSchemaIsCurrent(t *testing.T) {
	want := must(yamlfile.Schema[file]("reconverge scenario"))
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(must(os.ReadFile(schemaFile)), want) {
		t.Error("the schema is out of date; run make docs")
	}
}

func TestExamplesSuitTheReaderAndTheSchema(t *testing.T) {
	schema := must(jsonschema.NewCompiler().Compile(schemaFile))
	validate := func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
	examples := []string{sample}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(must(os.ReadFile(referencePage)), -1) {
		examples = append(examples, string(block[1]))
	}
	for _, path := range must(filepath.Glob("../../../examples/*.yaml")) {
		examples = append(examples, string(must(os.ReadFile(path))))
	}
	for _, text := range examples {
		if _, err := parse(text); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
		if err := validate(text); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
	}
	for _, bad := range []string{"id: a", "steps: [restart-os]", "steps: [wait: 5]", "steps: [kill: {no: a}]", "steps: [together: [kil]]"} {
		if validate(bad) == nil {
			t.Errorf("the schema accepts %s", bad)
		}
	}
}

func TestReferencePageHasEveryKeyAndNeed(t *testing.T) {
	page := string(must(os.ReadFile(referencePage)))
	for _, value := range []any{file{}, plan.Size{}, steps.Paths{}} {
		for _, f := range fieldsOf(reflect.ValueOf(value)) {
			if !strings.Contains(page, "`"+f.key+"`") {
				t.Errorf("%s lacks the key %s", referencePage, f.key)
			}
		}
	}
	for _, need := range slices.Concat(bareNeeds, namedNeeds, listedNeeds) {
		if kind, _, _ := strings.Cut(need, ":"); !strings.Contains(page, "`"+kind) {
			t.Errorf("%s lacks the need %s", referencePage, kind)
		}
	}
}

func TestNeedsAreThoseOfImplementations(t *testing.T) {
	impl := must(fixtures.Load("l2pop"))
	for _, need := range slices.Concat(bareNeeds, namedNeeds, listedNeeds) {
		if lack := impl.Lacks(fixtures.Need(need)); strings.Contains(lack, "no known kind") {
			t.Error(lack)
		}
	}
}

func TestBoundsAreThoseOfManifests(t *testing.T) {
	kinds := func(path string) []string {
		var schema struct {
			Properties struct {
				Bounds struct{ PropertyNames struct{ Enum []string } }
			}
		}
		if err := json.Unmarshal(must(os.ReadFile(path)), &schema); err != nil {
			t.Fatal(err)
		}
		return schema.Properties.Bounds.PropertyNames.Enum
	}
	if mine, theirs := kinds(schemaFile), kinds("../../../docs/schemas/manifest.schema.json"); len(mine) == 0 || !slices.Equal(mine, theirs) {
		t.Errorf("a scenario file has %v, and a manifest %v", mine, theirs)
	}
}
