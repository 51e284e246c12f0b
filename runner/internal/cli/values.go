package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// properties is the value of --property. A value may hold any character, commas included.
type properties map[string]string

func (p *properties) Set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !ok || name == "" {
		return errors.New("write NAME=VALUE")
	}
	if other, given := (*p)[name]; given && other != value {
		return fmt.Errorf("%s is already %q", name, other)
	}
	if *p == nil {
		*p = properties{}
	}
	(*p)[name] = value
	return nil
}

func (*properties) String() string { return "" }
func (*properties) Type() string   { return "NAME=VALUE" }

// quantity is the value of a flag that a file can give too, and so is read as a file's is.
type quantity[T time.Duration | int] struct {
	value *T
	kind  string
}

func durationValue(value *time.Duration, fallback time.Duration) quantity[time.Duration] {
	*value = fallback
	return quantity[time.Duration]{value, "duration"}
}

func sizeValue(value *int) quantity[int] { return quantity[int]{value, "int"} }

func (q quantity[T]) Set(text string) (err error) {
	*q.value, err = yamlfile.ParseValue[T](text)
	return err
}

func (q quantity[T]) String() string {
	if *q.value == 0 {
		return "0" // which help takes for no default
	}
	return fmt.Sprint(*q.value)
}

func (q quantity[T]) Type() string { return q.kind }

// shardValue is the value of --shard.
type shardValue pool.Shard

func (s *shardValue) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(left)
	of, badCount := strconv.Atoi(right)
	if badIndex != nil || badCount != nil || index < 1 || index > of || of > maxShards {
		return fmt.Errorf("write I/N, with I from 1 to N, and N at most %d", maxShards)
	}
	s.Index, s.Of = index, of
	return nil
}

func (*shardValue) String() string { return "" }
func (*shardValue) Type() string   { return "I/N" }

// evidenceValue is the value of --evidence: whether to keep it for every run.
type evidenceValue bool

func (e *evidenceValue) Set(text string) error {
	if *e = evidenceValue(strings.EqualFold(text, "always")); !bool(*e) && !strings.EqualFold(text, "failed") {
		return errors.New("write failed or always")
	}
	return nil
}

func (e *evidenceValue) String() string {
	if *e {
		return "always"
	}
	return "failed"
}

func (*evidenceValue) Type() string { return "failed|always" }

// choice is the value of a flag that takes one of a few words, in any letter case.
type choice[T ~string] struct {
	value *T
	words []string
}

// newChoice makes the first word the default.
func newChoice[T ~string](value *T, words ...T) *choice[T] {
	c := &choice[T]{value: value}
	for _, word := range words {
		c.words = append(c.words, string(word))
	}
	*value = words[0]
	return c
}

func (c *choice[T]) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(c.words, text) {
		return errors.New("write " + strings.Join(c.words, " or "))
	}
	*c.value = T(text)
	return nil
}

func (c *choice[T]) String() string { return string(*c.value) }
func (c *choice[T]) Type() string   { return strings.Join(c.words, "|") }
