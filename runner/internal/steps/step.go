// Package steps is the vocabulary of scenarios, one file per family. A step, checks included, is a plain
// value. Its word, its row in the manual, its needs, its reach, its action and its place in explore stand together.
package steps

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

// Step is something that a scenario does to the lab, or asks about it.
type Step interface{ about() About }

// About is what can be said of a step without running it.
type About struct {
	// Text describes it. {on} stands for its hosts, and any other {word} for the link with that role.
	Text string
	// On is what it aims at, if Aimed.
	On    selector.Hosts
	Aimed bool
	// Script marks a user's script. For it, the name of a group with a quorum stands for one member that has that.
	Script bool
	Needs  []fixtures.Need
	// Docker marks a step on a container engine.
	Docker bool

	// Bound is the kind of fault whose bound applies after it, or "" if it is no fault.
	Bound string
	// Reach is what it may disturb.
	Reach model.Reach
	// Unfilters is set if it takes away the rules that filter and translate.
	Unfilters bool
	// Fault, if set, is what stays active on each of its hosts.
	Fault *model.Fault

	// Check marks a step that only watches, and Arrivals one that needs packets to arrive. Paths limits it.
	Check, Arrivals bool
	Paths           Paths
}

// Describe tells what a step is about.
func Describe(step Step) About { return step.about() }

// Disturbance is the step's, on some hosts.
func (a About) Disturbance(hosts []string) model.Disturbance {
	return model.Disturbance{Bound: a.Bound, Reach: a.Reach, Hosts: hosts, Unfilters: a.Unfilters}
}

// change describes a step that aims at hosts, and may disturb only the paths that it adds or removes.
// One that aims at the control host needs such a host.
func change(on selector.Hosts, bound, text string, needs ...fixtures.Need) About {
	if slices.ContainsFunc(selector.Terms(on), func(t selector.Term) bool { return t.Group == string(selector.Control) }) {
		needs = append(needs, fixtures.Need("group:"+selector.Control))
	}
	for _, term := range selector.Terms(on) {
		switch {
		case term.Word == selector.StandbyGateway:
			needs = append(needs, "standby")
		case term.Word.IsGateways():
			needs = append(needs, "offer:gateways")
		case term.Member != "":
			needs = append(needs, fixtures.Need(strings.TrimSuffix("leader:"+term.Quorum, ":")))
		}
	}
	return About{Text: text, On: on, Aimed: true, Bound: bound, Needs: needs}
}

// fault describes a step that is a fault of its hosts.
func fault(on selector.Hosts, bound, text string, needs ...fixtures.Need) About {
	about := change(on, bound, text, needs...)
	about.Reach = model.OfHost
	return about
}

// active makes it a fault that lasts.
func (a About) active(lasts time.Duration, prevents ...model.Prevention) About {
	a.Fault = &model.Fault{Bound: a.Bound, Reach: a.Reach, Lasts: lasts, Prevents: prevents}
	return a
}

// off makes it one during which its hosts are off, or booting.
func (a About) off(lasts time.Duration) About {
	a = a.active(lasts)
	a.Fault.Off = true
	return a
}

// faultOf is what a step keeps active on a host.
func faultOf(step Step, h *topology.Host) *model.Fault {
	f := step.about().Fault
	f.Host = h.ID
	return f
}

// lasting is the end of the description of a fault that may last for a time.
func lasting(duration time.Duration) string {
	if duration == 0 {
		return ""
	}
	return " for " + duration.String()
}

// LinkRole matches a {word} that stands for the link to which the manifest gives that role.
var LinkRole = regexp.MustCompile(`\{([a-z][a-z-]*)\}`)

func linkNeeds(text string) (needs []fixtures.Need) {
	for _, match := range LinkRole.FindAllStringSubmatch(text, -1) {
		needs = append(needs, fixtures.Need("link:"+match[1]))
	}
	return needs
}

func enumerate(words []string) string {
	if len(words) > 4 {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:3], ", "), len(words)-3)
	}
	return strings.Join(words, ", ")
}

// Entry is a step of the vocabulary.
type Entry struct {
	// Word is its name in a scenario file. Section and Does give its row in the manual.
	Word, Section, Does string
	Zero                Step
	run                 func(*Lab, Step, []*topology.Host) error
}

var (
	entries []Entry
	// vocabulary and byType index the entries.
	vocabulary = map[string]Entry{}
	byType     = map[reflect.Type]Entry{}
)

func define(section string, list ...Entry) {
	for _, entry := range list {
		entry.Section = section
		entries, vocabulary[entry.Word], byType[reflect.TypeOf(entry.Zero)] = append(entries, entry), entry, entry
	}
}

// allHosts defines a step that deals with its hosts by itself, if it has any.
func allHosts[S interface {
	Step
	run(*Lab, []*topology.Host) error
}](word, does string) Entry {
	return Entry{Word: word, Does: does, Zero: *new(S), run: func(l *Lab, step Step, hosts []*topology.Host) error {
		return step.(S).run(l, hosts)
	}}
}

// eachHost defines a step that does the same on each of its hosts, at once.
func eachHost[S interface {
	Step
	on(*Lab, *topology.Host) error
}](word, does string) Entry {
	return Entry{Word: word, Does: does, Zero: *new(S), run: func(l *Lab, step Step, hosts []*topology.Host) error {
		return each(hosts, func(h *topology.Host) error { return step.(S).on(l, h) })
	}}
}

// anyHost is eachHost for a step that is about its hosts, and runs elsewhere. So they may be off.
func anyHost[S interface {
	Step
	on(*Lab, *topology.Host) error
}](word, does string) Entry {
	return Entry{Word: word, Does: does, Zero: *new(S), run: func(l *Lab, step Step, hosts []*topology.Host) error {
		return blame.AtOnce(len(hosts), func(i int) error { return step.(S).on(l, hosts[i]) })
	}}
}

// Vocabulary lists every step.
func Vocabulary() []Entry { return slices.Clone(entries) }

// Word is a step's name in a scenario file.
func Word(step Step) string { return byType[reflect.TypeOf(step)].Word }

func run(l *Lab, step Step, hosts []*topology.Host) error {
	return byType[reflect.TypeOf(step)].run(l, step, hosts)
}
