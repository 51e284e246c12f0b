package steps

import (
	"maps"
	"reflect"
	"slices"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

// UnmarshalNode reads a step's word, alone or with its keys.
func (e *Envelope) UnmarshalNode(n yamlfile.Node) error {
	word, keys, err := n.Choose("step", slices.Sorted(maps.Keys(vocabulary)))
	if err != nil {
		return err
	}
	step := reflect.New(reflect.TypeOf(vocabulary[word].Zero))
	err = keys.Decode(step.Interface())
	e.Step = step.Elem().Interface().(Step)
	return err
}

// YAMLForms describes every step to the schema.
func (Envelope) YAMLForms() []any {
	choices := yamlfile.Choices{}
	for word, entry := range vocabulary {
		choices[word] = entry.Zero
	}
	return []any{choices}
}

// UnmarshalNode reads a list of steps.
func (s *Steps) UnmarshalNode(n yamlfile.Node) error {
	var envelopes []Envelope
	err := n.Decode(&envelopes)
	*s = nil
	for _, envelope := range envelopes {
		*s = append(*s, envelope.Step)
	}
	return err
}

// YAMLForms describes the list to the schema.
func (Steps) YAMLForms() []any { return []any{[]Envelope{}} }

// UnmarshalNode reads a word, or a list of them.
func (w *Workloads) UnmarshalNode(n yamlfile.Node) error {
	return (*selector.Hosts)(w).UnmarshalNode(n)
}

// YAMLForms describes both to the schema.
func (Workloads) YAMLForms() []any { return selector.Hosts("").YAMLForms() }
