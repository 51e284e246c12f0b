package history

import "time"

// Invariant is a guarantee that an implementation can break.
type Invariant string

// The invariants.
const (
	Converge Invariant = "converge"
	Hitless  Invariant = "hitless"
	Isolate  Invariant = "isolate"
	Unique   Invariant = "unique"
	Match    Invariant = "match"
	NoLoop   Invariant = "noloop"
	Intact   Invariant = "intact"
	Survive  Invariant = "survive"
	NoLeak   Invariant = "noleak"
	// OwnCheck is the scenario's own command.
	OwnCheck Invariant = "check"
)

// Check is a question for the judge: what was expected, and for how long the lab was watched.
// It holds no answer.
type Check struct {
	// Step is the index of the step that asked.
	Step      int       `json:"step"`
	Invariant Invariant `json:"invariant"`
	// Baseline marks the check before the first fault.
	Baseline bool `json:"baseline,omitempty"`
	// LeftOut says why the check was not made.
	LeftOut string `json:"left_out,omitempty"`
	// Stateless marks a check of match on a manifest that lists no state. It only looks for what is stale.
	Stateless bool `json:"stateless,omitempty"`
	// Gone lists, for match, those of whom nothing may be left.
	Gone []Departed `json:"gone,omitempty"`
	// Attempt is the last run of the scenario's own command.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Since is when the first of the steps that it judges began, and Clock when the last one acted.
	Since time.Duration `json:"since"`
	Clock time.Duration `json:"clock"`
	// Cause describes that last step.
	Cause string `json:"cause"`
	// End is the time up to which the outcome of every probe is known.
	End time.Duration `json:"end"`

	Bound time.Duration `json:"bound"`
	Hold  time.Duration `json:"hold"`
	// Declared and DeclaredHold are those two before any flag changed them.
	Declared     time.Duration `json:"declared"`
	DeclaredHold time.Duration `json:"declared_hold"`
	Settle       time.Duration `json:"settle"`
	// Unsettled is when a check of state last read a state that was not right. Only its final reading is kept.
	Unsettled time.Duration `json:"unsettled,omitempty"`
	// Ceiling, if past Bound, is how long the lab was watched to time a recovery that came too late.
	Ceiling time.Duration `json:"ceiling,omitempty"`
	// Patience is how long a service may take to get ready.
	Patience time.Duration `json:"patience"`
	// Excused are the hosts whose services need not be ready, because an active fault is in their way.
	Excused []string `json:"excused,omitempty"`

	// Every path that exists at End must be up, except for these, by index and in order.
	Down    []int `json:"down,omitempty"`
	Ignored []int `json:"ignored,omitempty"`
	// Earlier lists the paths whose clock started before Clock, because the later steps could not reach them.
	Earlier []Deadline `json:"earlier,omitempty"`
	// Cooled is when the workloads were made to forget their neighbours, or zero.
	Cooled time.Duration `json:"cooled,omitempty"`
	// CacheFlush, if set, came after End, because the check had failed.
	CacheFlush *CacheFlush `json:"cache_flush,omitempty"`
	// NamesHeld is set if the check names the kind tcp-held, whose gaps count only then.
	NamesHeld bool `json:"names_held,omitempty"`

	// Reconnections are the control connections that were not there, or were new, when the check looked.
	Reconnections []Reconnection `json:"reconnections,omitempty"`
	// Rotation is the longest time between two probes of any path, since the check before. Sampled is
	// the time between two probes of the paths that stand for their kind in a check of hitless.
	Rotation time.Duration `json:"rotation,omitempty"`
	Sampled  time.Duration `json:"sampled,omitempty"`
}

// CacheFlush is the time in which the lab dropped the cached flows of the switches that can keep a wrong one.
type CacheFlush struct {
	// Version is that of such a switch.
	Version string        `json:"version"`
	From    time.Duration `json:"from"`
	To      time.Duration `json:"to"`
	// Watched is the time up to which the outcome of every probe is known.
	Watched time.Duration `json:"watched"`
}

// Deadline is the time that some paths have to recover.
type Deadline struct {
	// Paths indexes History.Paths, in order.
	Paths []int         `json:"paths"`
	Clock time.Duration `json:"clock"`
	Cause string        `json:"cause"`
	Bound time.Duration `json:"bound"`
}

// Reconnection is a service's return to something that it had kept a connection to.
type Reconnection struct {
	Host    string `json:"host"`
	Service string `json:"service"`
	// To is a port, or the path of a socket.
	To string `json:"to"`
	// At is when the connection was first seen to work again, or zero if it was not.
	At time.Duration `json:"at,omitempty"`
}

// Attempt is a run of a scenario's own command. It ended at its check's End.
type Attempt struct {
	Script string        `json:"script"`
	Began  time.Duration `json:"began"`
	// Problem is nil if it succeeded.
	Problem *Problem `json:"problem,omitempty"`
}
