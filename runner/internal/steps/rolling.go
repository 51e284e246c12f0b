package steps

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Timing",
		allHosts[Rolling]("rolling", "carries out its steps on [one host after another](upgrades.md#the-step-rolling), and judges each before the next"),
	)
}

// Rolling carries out its steps on one host after another, in the manifest's upgrade order, and judges each
// host's turn before the next begins.
type Rolling struct {
	// On is every host by default.
	On selector.Hosts `yaml:"on,omitempty"`
	// Steps make up a turn. One with no On aims at the host whose turn it is. Unless they end in a check
	// of packets, Converge follows.
	Steps Steps `yaml:"steps,required,shorthand"`
	// Midway is carried out and judged after the first turn in each group, unless that is the last of all.
	Midway Steps `yaml:"midway,omitempty"`
	// Reverse takes the hosts in the opposite order.
	Reverse bool `yaml:"reverse,omitempty"`
}

func (s Rolling) hosts() selector.Hosts { return cmp.Or(s.On, selector.All) }

func (s Rolling) about() About {
	all := change(s.hosts(), "", "")
	var texts []string
	for _, step := range aimedAt(s.Steps, s.hosts()) {
		texts = append(texts, strings.Replace(step.about().Text, "{on}", "each", 1))
	}
	for _, step := range slices.Concat(aimedAt(s.Steps, s.hosts()), s.Midway) {
		about := step.about()
		all.Docker, all.Needs = all.Docker || about.Docker, append(all.Needs, about.Needs...)
	}
	all.Text, all.Check, all.Arrivals = "take {on} in turn: "+strings.Join(texts, ", "), true, true
	return all
}

func (s Rolling) validate() error {
	if len(s.Steps) == 0 || len(s.Steps) > maxCount {
		return bad("steps", "it takes from 1 to %d steps, not %d", maxCount, len(s.Steps))
	}
	if !slices.ContainsFunc(s.Steps, func(step Step) bool { return step.about().Bound != "" }) {
		return bad("steps", "none of them does anything to a host")
	}
	return first(validParts("steps", s.Steps), validParts("midway", s.Midway))
}

func validParts(key string, parts Steps) error {
	for _, step := range parts {
		switch step.(type) {
		case Rolling, Repeat, NoLeak:
			return bad(key, "%s cannot be a part of rolling", Word(step))
		}
		if err := Validate(step); err != nil {
			return fmt.Errorf("%s: %w", Word(step), err)
		}
	}
	return nil
}

// run is reached only if the hosts could not be found. Otherwise the lab is asked for the steps of Turns.
func (Rolling) run(*Lab, []*topology.Host) error {
	return errors.New("its hosts changed as it began")
}

// Turn is what Rolling does to one host or, without Host, midway.
type Turn struct {
	Host  string
	Steps Steps
}

// Turns writes out a Rolling for the hosts that the lab has now. It is nil for any other step, and if
// the hosts cannot be found, which Perform then tells.
func (l *Lab) Turns(step Step) []Turn {
	s, ok := step.(Rolling)
	if !ok {
		return nil
	}
	found, err := l.Resolve(s.hosts())
	if err != nil {
		return nil
	}
	var hosts []selector.Host
	for _, h := range found {
		hosts = append(hosts, selector.Host{ID: h.ID, Group: h.Group})
	}
	return s.turns(hosts, l.Impl.UpgradeOrder(), l.Conditions.Target)
}

// turns begins the nodes with the target, in either direction, so that midway it has had its turn and the peer has not.
func (s Rolling) turns(hosts []selector.Host, groups []string, target string) (turns []Turn) {
	if s.Reverse {
		hosts, groups = reversed(hosts), reversed(groups)
	}
	place := func(h selector.Host) int {
		if h.ID == target {
			return 2 * slices.Index(groups, h.Group)
		}
		return 2*slices.Index(groups, h.Group) + 1
	}
	hosts = slices.SortedStableFunc(slices.Values(hosts), func(a, b selector.Host) int { return place(a) - place(b) })
	for i, h := range hosts {
		turns = append(turns, Turn{h.ID, judged(aimedAt(s.Steps, selector.Hosts(h.ID)))})
		if len(s.Midway) > 0 && i < len(hosts)-1 && (i == 0 || hosts[i-1].Group != h.Group) {
			turns = append(turns, Turn{Steps: judged(s.Midway)})
		}
	}
	return turns
}

// judged adds Converge unless a check of packets follows the last step that acts.
func judged(list Steps) Steps {
	if (Repeat{Steps: list}).about().Arrivals {
		return list
	}
	return append(slices.Clone(list), Converge{})
}

// aimedAt gives hosts to the steps that take some, and have none.
func aimedAt(list Steps, on selector.Hosts) (aimed Steps) {
	for _, step := range list {
		if together, ok := step.(Together); ok {
			together.Steps = aimedAt(together.Steps, on)
			step = together
		}
		value := reflect.New(reflect.TypeOf(step)).Elem()
		value.Set(reflect.ValueOf(step))
		if field := value.FieldByName("On"); field.IsValid() && field.IsZero() {
			field.SetString(string(on))
		}
		aimed = append(aimed, value.Interface().(Step))
	}
	return aimed
}

// Flatten lists steps with those that they consist of, each once.
func Flatten(list []Step) (flat []Step) {
	for _, step := range list {
		switch flat = append(flat, step); step := step.(type) {
		case Rolling:
			flat = append(flat, Flatten(slices.Concat(aimedAt(step.Steps, step.hosts()), step.Midway))...)
		case Together:
			flat = append(flat, step.Steps...)
		}
	}
	return flat
}
