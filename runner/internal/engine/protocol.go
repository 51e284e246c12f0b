package engine

import (
	"cmp"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/runner/internal/traffic"
	"github.com/reconverge/reconverge/topology"
)

// Setup says which lab to build.
type Setup struct {
	Impl       *fixtures.Implementation
	Conditions history.Conditions
	Settings   Settings
	// Bounds are the scenario's own, by kind of fault.
	Bounds map[string]time.Duration
	// Prepare is carried out before the baseline. Steps are those to come: they decide what is probed.
	Prepare, Steps steps.Steps
	// LeftOut names the scenario's steps that will not come, and says why.
	LeftOut []string
}

// Settings are the choices of the command line that hold for every check.
type Settings struct {
	// Within and Hold, if not zero, take the place of what the scenario and the manifest declare.
	Within, Hold time.Duration
	// Ceiling is how long to keep watching a network that has missed its bound, to time its recovery.
	Ceiling time.Duration
	// AllPaths probes every pair of endpoints, however large the lab.
	AllPaths bool
	// Sparse probes the closely watched paths less often. It is for a search, which confirms what it finds without it.
	Sparse bool
	// AllEvidence keeps for every run what is otherwise kept for those that do not pass.
	AllEvidence bool
	// Datapath is userspace if it is not set, and Runtime namespace.
	Datapath topology.Datapath
	Runtime  plan.Runtime
	// UpgradeTo holds the options that make the new build of the step upgrade. Without any it is the same one.
	UpgradeTo map[string]string
}

// Blank is what is known of the lab before it is built.
func (s Setup) Blank(started time.Time) history.Lab {
	return history.Lab{
		Started: started, Conditions: s.Conditions,
		Datapath: string(cmp.Or(s.Settings.Datapath, topology.Userspace)), Runtime: string(cmp.Or(s.Settings.Runtime, plan.NamespaceRuntime)),
	}
}

// Sampled reports whether the lab probes only a sample of the pairs that avoid the fault.
func (s Setup) Sampled() bool {
	return s.Conditions.Nodes > traffic.SampleAbove && !s.Settings.AllPaths
}

// Request is a message to the engine. One field is set, or Step and Turn. Each is answered by replies up to one that is Done.
type Request struct {
	Setup  *Setup          `json:",omitempty"`
	Step   *steps.Envelope `json:",omitempty"`
	Finish *Finish         `json:",omitempty"`
	Shell  *Shell          `json:",omitempty"`
	// Pause ends a plan as Finish would, but not the history.
	Pause  bool    `json:",omitempty"`
	Resume *Resume `json:",omitempty"`
	// Turn is the host's turn that Step begins.
	Turn *history.Turn `json:",omitempty"`
}

// Shell asks for a shell in a lab that has finished.
type Shell struct {
	// Home is the host to start on, if not the target.
	Home string
	// Command, if set, runs in place of the shell.
	Command []string
}

// Resume begins another plan after a pause.
type Resume struct {
	Steps steps.Steps
	// Ceiling takes the place of the one in Settings.
	Ceiling time.Duration
}

// Finish ends the history.
type Finish struct {
	// Aborted says why the scenario did not run to its end.
	Aborted string
}

// Reply is a message from the engine. One field is set.
type Reply struct {
	Event *history.Event   `json:",omitempty"`
	Log   *history.LogLine `json:",omitempty"`
	File  *File            `json:",omitempty"`
	// Turns are what the caller is to ask for in place of the rolling that it has asked for.
	Turns []steps.Turn `json:",omitempty"`
	// Paused answers Pause with the end that the history would have had.
	Paused *history.End `json:",omitempty"`
	// Refusal says why there is no shell.
	Refusal string `json:",omitempty"`
	Done    bool   `json:",omitempty"`
}

// File is a piece of evidence.
type File struct {
	Name string
	Data []byte
}
