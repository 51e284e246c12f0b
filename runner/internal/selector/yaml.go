package selector

import (
	"strings"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
)

// UnmarshalNode reads a selector, or a list of them.
func (h *Hosts) UnmarshalNode(n yamlfile.Node) error {
	if n.Kind() != yamlfile.List {
		return n.Decode((*string)(h))
	}
	var words []string
	if err := n.Decode(&words); err != nil {
		return err
	}
	if len(words) == 0 {
		return n.Errorf("%s: the list names no host", n.Key())
	}
	*h = Hosts(strings.Join(words, ","))
	return nil
}

// YAMLForms describes both to the schema.
func (Hosts) YAMLForms() []any { return []any{"", []string{}} }
