// Package history is the record of one run. Verdicts, diagnoses and reports are functions of it.
//
// Every time in it is the monotonic time since the run's sandbox started.
package history

import (
	"fmt"
	"time"
)

// Format is the version of the stored form.
const Format = 2

// History is what happened in one lab.
type History struct {
	Format    int            `json:"format"`
	Lab       Lab            `json:"lab"`
	Hosts     []Host         `json:"hosts"`
	Endpoints []Endpoint     `json:"endpoints"`
	Paths     []Path         `json:"paths"`
	Steps     []Step         `json:"steps"`
	Checks    []Check        `json:"checks"`
	Segments  []Segment      `json:"segments"`
	Excuses   []Excuse       `json:"excuses"`
	Services  []ServiceEvent `json:"services"`
	Turns     []Turn         `json:"turns,omitempty"`
	Spins     []Spin         `json:"spins,omitempty"`
	Stalls    []Stall        `json:"stalls,omitempty"`
	Crowding  []Crowding     `json:"crowding,omitempty"`
	// Leaks reached another tenant, and Duplicates are broadcasts that reached a receiver again. Only the first few are kept.
	Leaks      []Sighting `json:"leaks,omitempty"`
	Duplicates []Sighting `json:"duplicates,omitempty"`
	Flaws      []Flaw     `json:"flaws,omitempty"`
	Snapshots  []Snapshot `json:"snapshots,omitempty"`
	// Examination is nil unless the lab was examined before it went.
	Examination *Examination `json:"examination,omitempty"`
	// Notes are what the lab has to say of itself.
	Notes []string `json:"notes,omitempty"`
	// Uncovered says what the probes did not look at, and why.
	Uncovered []string `json:"uncovered,omitempty"`
	// MigratedFrom is the format that it was stored in, if that is an earlier one.
	MigratedFrom int `json:"migrated_from,omitempty"`
	// End is nil if the sandbox never said that it was done.
	End *End `json:"end,omitempty"`
}

// DefaultBudget is Lab.Budget where neither scenario nor manifest gives one.
const DefaultBudget = 100 * time.Millisecond

// Conditions are the circumstances that a scenario runs under.
type Conditions struct {
	Nodes int `json:"nodes"`
	// Workloads counts per node. Layout, if set, gives each node's count instead.
	Workloads int   `json:"workloads"`
	Layout    []int `json:"layout,omitempty"`
	// OnTarget, if set, is the target's count in place of Workloads.
	OnTarget int `json:"on_target,omitempty"`
	Tenants  int `json:"tenants"`
	// Target is the node that the scenario aims at.
	Target string `json:"target"`
	Seed   int64  `json:"seed"`
	// NamedByIP makes each node start out with its underlay address as its name.
	NamedByIP bool `json:"named_by_ip,omitempty"`
}

// WorkloadsOn is how many a node begins with. n counts the nodes from 0.
func (c Conditions) WorkloadsOn(n int) int {
	switch {
	case c.Layout != nil:
		return c.Layout[n]
	case c.OnTarget > 0 && c.Target == fmt.Sprint("node-", n+1):
		return c.OnTarget
	}
	return c.Workloads
}

// Lab is what is known of a lab as a whole.
type Lab struct {
	Started    time.Time  `json:"started"`
	Conditions Conditions `json:"conditions"`
	// Datapath is "kernel" or "userspace".
	Datapath string `json:"datapath"`
	// Runtime is "namespace" or "docker". Empty means "namespace".
	Runtime string `json:"runtime,omitempty"`
	// OVSVersion is that of the switches when the lab was built.
	OVSVersion string `json:"ovs_version,omitempty"`
	// Up is when every service was ready and every workload attached.
	Up time.Duration `json:"up"`
	// Period is the time between two probes of a path that is watched closely.
	Period time.Duration `json:"period"`
	// Budget is the longest gap that a path may have while nothing excuses it.
	Budget time.Duration `json:"budget"`
}

// Host is a machine of the lab.
type Host struct {
	ID         string `json:"id"`
	Group      string `json:"group"`
	Underlay   string `json:"underlay"`
	Management string `json:"management"`
	// External is empty unless it is on that network. Gateway is set if the manifest declares it one.
	External string `json:"external,omitempty"`
	Gateway  bool   `json:"gateway,omitempty"`
}

// Step is something that the harness did. Step 0 builds the lab.
type Step struct {
	Index int `json:"index"`
	// Name is its word in a scenario file, and Text describes it to a person.
	Name string `json:"name"`
	Text string `json:"text"`
	// Hosts are those that it was aimed at.
	Hosts []string      `json:"hosts,omitempty"`
	Start time.Duration `json:"start"`
	// Acted is the moment of its last action, from which the clock runs. It is zero for a step
	// that leaves the clock alone.
	Acted time.Duration `json:"acted,omitempty"`
	// End is zero while it runs.
	End time.Duration `json:"end,omitempty"`
	// Outcome says what it saw of its own effect, and which of several permitted outcomes that was.
	Outcome string   `json:"outcome,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
	// Note is what the report must say of it.
	Note string `json:"note,omitempty"`
	// Crashes is set if it makes services of its hosts exit.
	Crashes bool `json:"crashes,omitempty"`
	// Scripts are those of the scenario's own that it ran. They may send signals.
	Scripts []string `json:"scripts,omitempty"`
	// Changes names, in order, what the programs that it watched changed.
	Changes []string `json:"changes,omitempty"`
	// Replaced names the programs that its hosts run after an upgrade, and that differ between the two builds.
	Replaced []string `json:"replaced,omitempty"`
}

// Problem is why a step did not succeed.
type Problem struct {
	Text string `json:"text"`
	// Invariant is set if the implementation failed a legitimate operation, and empty if the harness
	// could not do its part.
	Invariant Invariant `json:"invariant,omitempty"`
	// Unused is set if the fault aims at something that the implementation does not use.
	Unused bool `json:"unused,omitempty"`
	// TimedOut marks a problem that a stall of the machine can cause.
	TimedOut bool `json:"timed_out,omitempty"`
	// Log holds the last lines of the program concerned.
	Log []string `json:"log,omitempty"`
}

// ServiceEvent is a change in the life of a supervised program.
type ServiceEvent struct {
	At      time.Duration `json:"at"`
	Host    string        `json:"host"`
	Service string        `json:"service"`
	Role    string        `json:"role,omitempty"`
	What    ServiceChange `json:"what"`
	PID     int           `json:"pid,omitempty"`
	Detail  string        `json:"detail,omitempty"`
	// Uncaught is the panic or exception that it exited of.
	Uncaught string `json:"uncaught,omitempty"`
}

// Spin is a time with nothing left to do, at the end of a run or of a long wait, in which a service always wanted a processor.
type Spin struct {
	Host    string        `json:"host"`
	Service string        `json:"service"`
	From    time.Duration `json:"from"`
	To      time.Duration `json:"to"`
	// Used is the processor time that it got.
	Used time.Duration `json:"used"`
}

// ServiceChange is what happened to a service.
type ServiceChange string

// The changes. A service is Stopped by the harness, and has Exited in any other case.
const (
	Started   ServiceChange = "started"
	Respawned ServiceChange = "respawned"
	Ready     ServiceChange = "ready"
	Exited    ServiceChange = "exited"
	Stopped   ServiceChange = "stopped"
	GaveUp    ServiceChange = "gave-up"
	Paused    ServiceChange = "paused"
	Resumed   ServiceChange = "resumed"
)

// Stall is a time in which the harness could not watch.
type Stall struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
	// Overflow is set if the harness's own sockets dropped packets.
	Overflow bool `json:"overflow,omitempty"`
}

// Crowding is a time in which more threads wanted to run than the machine has processors, or in
// which the lab waited for its next step.
type Crowding struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
	// Waited is how much of that time a busy program spent waiting for its turn.
	Waited time.Duration `json:"lost"`
	// Spacing is the longest time between two probes of a closely watched path, if that was well past Lab.Period.
	Spacing time.Duration `json:"spacing,omitempty"`
}

// End closes a history.
type End struct {
	At time.Duration `json:"at"`
	// Aborted says why the scenario did not run to its end: an interrupt, or a panic.
	Aborted string `json:"aborted,omitempty"`
}

// LogLine is a line that a program of the lab printed. Logs are stored beside the history.
type LogLine struct {
	At      time.Duration `json:"at"`
	Host    string        `json:"host"`
	Service string        `json:"service"`
	// Text is bytes because a log need not be valid UTF-8.
	Text []byte `json:"text"`
}
