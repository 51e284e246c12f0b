package scenariofile

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/runner/internal/steps"
)

// field is a key of a file, and its value.
type field struct {
	key                 string
	value               reflect.Value
	required, shorthand bool
}

// fieldsOf lists a struct's fields as package yamlfile reads them, or a map's entries by their keys.
func fieldsOf(v reflect.Value) (fields []field) {
	if v.Kind() == reflect.Map {
		for key, value := range v.Seq2() {
			fields = append(fields, field{key: key.String(), value: value, required: true})
		}
		slices.SortFunc(fields, func(a, b field) int { return cmp.Compare(a.key, b.key) })
		return fields
	}
	for source, value := range v.Fields() {
		key, flags, _ := strings.Cut(source.Tag.Get("yaml"), ",")
		switch {
		case key == "" && value.Kind() == reflect.Struct && (source.Anonymous || strings.Contains(flags, "inline")):
			fields = append(fields, fieldsOf(value)...)
		case source.IsExported() && key != "-":
			fields = append(fields, field{
				key: cmp.Or(key, strings.ToLower(source.Name)), value: value,
				required: strings.Contains(flags, "required"), shorthand: strings.Contains(flags, "shorthand"),
			})
		}
	}
	return fields
}

// heldStep returns the step in an item of a list of steps.
func heldStep(v reflect.Value) (steps.Step, bool) {
	if v.Kind() != reflect.Interface {
		return nil, false
	}
	return reflect.TypeAssert[steps.Step](v)
}
