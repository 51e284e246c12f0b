package steps

import (
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

// Move is a fault as explore makes it, with what makes a plan that has it legitimate. A move asks no more
// of an implementation than the built-in scenarios and the steps' own descriptions do.
type Move struct {
	Name string
	// Aims are the nodes that it can hit, the simplest first. It has none if it hits no node.
	Aims  []selector.Hosts
	Steps func(Scene) []Step
	// Wants adds to what its steps need of the manifest.
	Wants []fixtures.Need
	// Needs must be whole when it begins, and Spends cannot be relied on for the rest of its round.
	Needs, Spends Part
	// Change, if set, is called once for each node that it hits, and reports whether it can be done.
	Change func(Sketch) bool
	// Counts, if set, are the numbers that it can be given, the least first. Each is just past a usual limit.
	Counts []int
	Traits Trait
}

// Is reports whether it has any of some traits.
func (m *Move) Is(t Trait) bool { return m.Traits&t != 0 }

// Trait is a set of things that explore must know of a move.
type Trait uint16

// The traits.
const (
	// Lasting stays until its round is healed.
	Lasting Trait = 1 << iota
	// Gentle leaves forwarding alone, so that no packet may be lost.
	Gentle
	// Once cannot be done twice in a lab.
	Once
	// Basic is tried before the rest, which are mostly other ways to do the same.
	Basic
	// Blinding keeps a part of the implementation from hearing what happens, and News is something to hear of.
	Blinding
	News
	// ReusesAddress is judged with a flow that outlives its receiver.
	ReusesAddress
	// Alone is the only fault of its round. Compares ends in noleak, which a lab can ask of one kind of work only.
	Alone
	Compares
	// Slow takes a minute, and Expiring is worth holding for that long.
	Slow
	Expiring
	// Watched lists the changes that the implementation makes or, given one of them, crashes it there.
	Watched
)

// Part is a set of things that a move relies on or takes away.
type Part uint16

const (
	// The parts of a node. Flows and links are the implementation's, which may not have made them again yet.
	partAgent Part = 1 << iota
	partOVS
	partFlows
	partLinks
	partManagement
	partUnderlay
	partDisk
	partWorkloads
	// The parts of the cluster. A control plane that runs is not calm while its services reconnect.
	partControl
	partCalm
	partMembership
	partGateways
	// partMembers is whole while every member of the leader's group runs, and is in touch.
	partMembers

	// Machine is every part of a node.
	Machine = partControl - 1
	// Forwarding is those that its packets need.
	Forwarding = partOVS | partFlows | partLinks | partUnderlay
	// reachable is what an agent needs to get ready.
	reachable = partAgent | partOVS | partDisk | partManagement | partControl
)

// Sketch is a lab as explore imagines it, seen from the node that a move hits. Each method reports
// whether the thing is so, or could be done.
type Sketch interface {
	// Inhabited is whether the node has workloads, and Connected whether probes pass between it and another.
	Inhabited() bool
	Connected() bool
	// Serves is whether the node has a workload of the first tenant, and another node one to be its client.
	Serves() bool
	// Whole is whether this round has left every node those parts.
	Whole(Part) bool
	AddNode() bool
	RemoveNode() bool
	// Count is the scene's.
	Count() int
	AddWorkload() bool
	AddWorkloadOf(tenant int) bool
	RemoveWorkload() bool
	RecreateWorkload() bool
	// MoveWorkload needs and spends parts of the node that it goes to.
	MoveWorkload(to selector.Hosts, needs, spends Part) bool
}

// Scene is what a move's steps may depend on.
type Scene struct {
	On selector.Hosts
	// Hindered is set if an earlier fault is still active.
	Hindered bool
	Settle   time.Duration
	// Count is one of the move's Counts, and Point the change at which a Watched move strikes.
	Count int
	Point string
}

var (
	oneNode = []selector.Hosts{selector.Target, selector.Peer}
	anyNode = []selector.Hosts{selector.Target, selector.Peer, selector.Nodes}
	// another is for news that the target is to hear from elsewhere.
	another = []selector.Hosts{selector.Peer, selector.Target}

	anAgent = []fixtures.Need{"role:agent"}
)

// one makes the steps of a move that has a single one.
func one[S Step](step func(on selector.Hosts) S) func(Scene) []Step {
	return func(at Scene) []Step { return []Step{step(at.On)} }
}

func always(steps ...Step) func(Scene) []Step { return func(Scene) []Step { return steps } }

// families holds what lists each file's moves.
var families []func(*fixtures.Implementation) []*Move

func explores(family func(*fixtures.Implementation) []*Move) { families = append(families, family) }

// Moves lists those for an implementation, whether or not its manifest has what they need.
func Moves(impl *fixtures.Implementation) (all []*Move) {
	for _, family := range families {
		all = append(all, family(impl)...)
	}
	for _, k := range all {
		if hitsMembers(impl, k) {
			k.Needs |= partMembers
		}
	}
	return all
}
