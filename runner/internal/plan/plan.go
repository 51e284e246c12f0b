// Package plan is the vocabulary of scenarios. A step, checks included, is a plain value, so a
// scenario can be recorded, stored, edited and replayed.
package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/topology"
)

// Plan is a scenario as data.
type Plan struct {
	ID string
	// Guarantee says what it checks, and Report links the bug that it comes from.
	Guarantee string
	Report    string
	Labels    []string
	// Needs adds to what its steps need.
	Needs []fixtures.Need
	Lab   Size
	// Options are the implementation's options that the scenario sets.
	Options map[string]string
	// Bounds take the place of the manifest's, by kind of fault.
	Bounds map[string]time.Duration
	// Setup is carried out before the baseline, and Steps after it.
	Setup []Step
	Steps []Step
	// Source is the path of the file that it was read from, if any.
	Source string
}

// The size of a lab for which nobody gives one, and the most that anybody may ask for.
const (
	DefaultNodes     = 3
	DefaultWorkloads = 2
	MaxNodes         = 1000
	MaxWorkloads     = 200
)

// Size is what a scenario asks of its lab. What is zero is left to the command line's defaults.
type Size struct {
	Nodes int `yaml:"nodes,omitempty"`
	// Workloads counts per node. Layout gives each node's count instead, and so the number of nodes.
	Workloads int   `yaml:"workloads,omitempty"`
	Layout    []int `yaml:"layout,omitempty"`
	// Tenants is how many tenants each node's workloads are dealt to.
	Tenants int `yaml:"tenants,omitempty"`
	// Target is the node that steps aim at, if the seed is not to choose it.
	Target string `yaml:"target,omitempty"`
	// NamedByIP makes each node start out with its underlay address as its name.
	NamedByIP bool `yaml:"named-by-ip,omitempty"`
}

// Runtime is what a lab's workloads are.
type Runtime string

// The runtimes.
const (
	// NamespaceRuntime makes each workload a bare network namespace.
	NamespaceRuntime Runtime = "namespace"
	// DockerRuntime makes each a container of its node's own engine.
	DockerRuntime Runtime = "docker"
)

// Step is something that a scenario does to the lab, or asks about it.
type Step interface{ about() About }

// About is what can be said of a step without running it.
type About struct {
	// Text describes it. {on} stands for its hosts, and any other {word} for the link with that role.
	Text string
	// On is what it aims at, if Aimed.
	On    Hosts
	Aimed bool
	// Bound is the kind of fault whose bound applies after it, or "" if it is no fault.
	Bound string
	Needs []fixtures.Need
	// Check marks a step that only watches.
	Check bool
}

// Describe tells what a step is about.
func Describe(step Step) About { return step.about() }

func aimed(on Hosts, bound, text string, needs ...fixtures.Need) About {
	return About{Text: text, On: on, Aimed: true, Bound: bound, Needs: needs}
}

// Hosts selects hosts by a list, separated by commas, of ids (node-2), groups (control, node) and
// the words below. The empty value is Target.
type Hosts string

// The words that follow the lab's conditions.
const (
	// Target is the node that the scenario aims at.
	Target Hosts = "target"
	// Peer is the node after the target, and Others is every node but the target.
	Peer   Hosts = "peer"
	Others Hosts = "others"
	// Newest is the node that was added last.
	Newest Hosts = "newest"
)

// LinkRole matches a {word} that stands for the link to which the manifest gives that role.
var LinkRole = regexp.MustCompile(`\{([a-z][a-z-]*)\}`)

func linkNeeds(text string) (needs []fixtures.Need) {
	for _, match := range LinkRole.FindAllStringSubmatch(text, -1) {
		needs = append(needs, fixtures.Need("link:"+match[1]))
	}
	return needs
}

// Lacking lists what the implementation's manifest must gain before the plan can run on it.
func (p *Plan) Lacking(impl *fixtures.Implementation) (lacking []string) {
	needs := slices.Clone(p.Needs)
	if p.Lab.Tenants > 1 {
		needs = append(needs, "tenants")
	}
	for _, step := range slices.Concat(p.Setup, p.Steps) {
		needs = append(needs, step.about().Needs...)
	}
	for _, need := range needs {
		if add := impl.Lacks(need); add != "" && !slices.Contains(lacking, add) {
			lacking = append(lacking, add)
		}
	}
	return lacking
}

// Datapath is the only datapath that the plan runs on, or "" if it needs neither or both of a manifest.
func (p *Plan) Datapath() topology.Datapath {
	switch kernel, userspace := slices.Contains(p.Needs, "datapath:kernel"), slices.Contains(p.Needs, "datapath:userspace"); {
	case kernel == userspace:
		return ""
	case kernel:
		return topology.Kernel
	}
	return topology.Userspace
}

// vocabulary holds the zero value of each step, by its word in a scenario file.
var vocabulary = map[string]Step{}

// words holds the word for each type of step.
var words = map[reflect.Type]string{}

func define(steps map[string]Step) {
	for word, step := range steps {
		vocabulary[word], words[reflect.TypeOf(step)] = step, word
	}
}

// Vocabulary returns the zero value of each step, by its word.
func Vocabulary() map[string]Step { return maps.Clone(vocabulary) }

// Word is a step's name in a scenario file.
func Word(step Step) string { return words[reflect.TypeOf(step)] }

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
		if zero, ok := vocabulary[word]; ok {
			step := reflect.New(reflect.TypeOf(zero))
			err := json.Unmarshal(fields, step.Interface())
			e.Step = step.Elem().Interface().(Step)
			return err
		}
	}
	return fmt.Errorf("not a step: %s", data)
}
