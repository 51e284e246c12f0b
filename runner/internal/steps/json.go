package steps

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Envelope carries a step as JSON.
type Envelope struct{ Step Step }

// MarshalJSON writes {word: fields}.
func (e Envelope) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]Step{Word(e.Step): e.Step})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Envelope) UnmarshalJSON(data []byte) error {
	var tagged map[string]json.RawMessage
	if err := json.Unmarshal(data, &tagged); err != nil {
		return err
	}
	for word, fields := range tagged {
		if entry, ok := vocabulary[word]; ok {
			step := reflect.New(reflect.TypeOf(entry.Zero))
			err := json.Unmarshal(fields, step.Interface())
			e.Step = step.Elem().Interface().(Step)
			return err
		}
	}
	return fmt.Errorf("not a step: %s", data)
}

// Steps is a list of steps inside a step.
type Steps []Step

// MarshalJSON writes each step in an Envelope.
func (s Steps) MarshalJSON() ([]byte, error) {
	envelopes := make([]Envelope, len(s))
	for i, step := range s {
		envelopes[i].Step = step
	}
	return json.Marshal(envelopes)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Steps) UnmarshalJSON(data []byte) error {
	var envelopes []Envelope
	err := json.Unmarshal(data, &envelopes)
	*s = nil
	for _, envelope := range envelopes {
		*s = append(*s, envelope.Step)
	}
	return err
}
