// Package result holds the content of result.json, and what every rendering derives from it.
//
// Package reports exports these types under the same names, so their methods are public too.
// What only the renderings need is a function.
package result

import (
	"cmp"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// Format is the version of result.json.
const Format = 1

// Verdict is the judgement of one run.
type Verdict string

// The verdicts.
const (
	// Pass means that the fault landed and every invariant held.
	Pass Verdict = "pass"
	// Fail means that the implementation broke an invariant.
	Fail Verdict = "fail"
	// Error means that the harness could not judge.
	Error Verdict = "error"
	// Skip means that the implementation lacks what the scenario needs, or does not use what it breaks.
	Skip Verdict = "skip"
	// Known is a failure that a known-issues file lists.
	Known Verdict = "known"
)

// Result is the content of result.json.
type Result struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// DurationMS is the wall time of the whole command.
	DurationMS float64  `json:"duration_ms"`
	Command    []string `json:"command"`
	// Planned holds the id of every job, whether or not it ran. A shard lists only its own.
	Planned []string `json:"planned"`
	// Shard is nil unless the command ran one part of the jobs.
	Shard    *Shard `json:"shard,omitempty"`
	Datapath string `json:"datapath"`
	// Runtime is "namespace" or "docker". Empty means "namespace".
	Runtime         string            `json:"runtime,omitempty"`
	Harness         Component         `json:"harness"`
	Kernel          string            `json:"kernel"`
	Implementations []Implementation  `json:"implementations"`
	Properties      map[string]string `json:"properties,omitempty"`
	// Sources are the commands whose results were merged into this one, if there were several.
	Sources []Source `json:"sources,omitempty"`
	// Baseline is nil unless the runs were compared with an earlier result.
	Baseline *Comparison `json:"baseline,omitempty"`
	// Verification is nil unless a broken build was compared with a fixed one.
	Verification *Verification `json:"verification,omitempty"`
	// Strict makes a skip with no waiver count like an error.
	Strict bool  `json:"strict,omitempty"`
	Runs   []Run `json:"runs"`
}

// Runtime is what the result's workloads were.
func Runtime(r *Result) string { return cmp.Or(r.Runtime, "namespace") }

// Source is a command whose result was merged with others.
type Source struct {
	Started time.Time `json:"started"`
	Command []string  `json:"command"`
}

// Shard is one of several parts that a set of jobs was split into.
type Shard struct {
	// Index counts from 1.
	Index int `json:"index"`
	Of    int `json:"of"`
	// Whole is a checksum of the jobs of all the shards, if they were known from the start.
	Whole string `json:"whole,omitempty"`
	// Spare is set if the jobs that need a lab were too few to give this shard one.
	Spare bool `json:"spare,omitempty"`
}

// Implementation identifies a build that was tested.
type Implementation struct {
	// Name is as on the command line, options included.
	Name string `json:"name"`
	// Digest covers the manifest, its options and every component.
	Digest     string      `json:"digest"`
	Components []Component `json:"components"`
	Notes      []string    `json:"notes,omitempty"`
	// Label is the name without the folders of its paths, and so the same in every checkout. Empty means Name.
	Label string `json:"label,omitempty"`
	// Uncovered names the kinds of path and the offers that the manifest lacks, so that no scenario can test them.
	Uncovered []string `json:"uncovered,omitempty"`
}

// Component is a file that ran.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
}

// Run is the outcome of one job. Its invariant, reason and times are those of its worst check.
type Run struct {
	// ID is unique in a result, the same for the same job in another, and safe as a folder's name.
	ID       string `json:"id"`
	Scenario string `json:"scenario"`
	Impl     string `json:"impl"`
	// Guarantee says what a pass shows.
	Guarantee string `json:"guarantee,omitempty"`
	// File is nil unless the scenario was read from one.
	File *ScenarioFile `json:"file,omitempty"`
	// Repeat numbers the runs of a scenario on an implementation, from 1.
	Repeat     int                `json:"repeat"`
	Conditions history.Conditions `json:"conditions"`
	// OVSVersion is that of the switches that its lab began with. A folder takes it from the history.
	OVSVersion string `json:"ovs_version,omitempty"`
	// Upgrades are the files that its steps put in the place of the implementation's own.
	Upgrades []Component `json:"upgrades,omitempty"`
	// Upgrade is nil unless the scenario has that step. Turns are those of its rollings that began.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	Turns   []Turn   `json:"turns,omitempty"`

	Verdict   Verdict           `json:"verdict"`
	Invariant history.Invariant `json:"invariant"`
	// Reason is one line. Details follow it: the pattern of the broken paths, or the end of a log.
	Reason  string   `json:"reason"`
	Details []string `json:"details,omitempty"`
	// Diagnosis names the causes of a failure, the likeliest first.
	Diagnosis []Cause `json:"diagnosis,omitempty"`
	// Waiver is the known-issues file's reason for a Known verdict, or for accepting a skip.
	Waiver string `json:"waiver,omitempty"`
	// Broad is set if an entry that accepted it names too little to tell one bug from another.
	Broad bool `json:"broad,omitempty"`
	// Near says, for each entry that nearly accepted it, what differed.
	Near []string `json:"near,omitempty"`
	// Entries is the text for a known-issues file that would accept a Fail.
	Entries string `json:"entries,omitempty"`
	// Failures lists all that the run broke, as it was found. Invariant, Reason, Details, Diagnosis and
	// Times are those of the first that no known issue accepts, or else of the first.
	Failures []Failure `json:"failures,omitempty"`
	// Untested describes the steps that did not run, since a failure ended the scenario.
	Untested []string `json:"untested,omitempty"`
	// Unjudged says why a step that ran after a known failure could not be judged.
	Unjudged string `json:"unjudged,omitempty"`
	// Unproved are the gaps beside its failures that may or may not be over their budget.
	Unproved []Failure `json:"unproved,omitempty"`
	// Lacks lists the needs for want of which it was skipped.
	Lacks []string `json:"lacks,omitempty"`
	// Again is the command that repeats the run.
	Again string `json:"again,omitempty"`

	Times
	LabUpMS    float64 `json:"lab_up_ms"`
	DurationMS float64 `json:"duration_ms"`
	Checks     []Check `json:"checks"`
	// LeftOut names each check that the scenario has and the run did not make, and says why.
	LeftOut []string `json:"left_out,omitempty"`
	// Loosened describes each bound or hold time that a flag made easier to meet.
	Loosened []string `json:"loosened,omitempty"`
	// Notes are what a reader must know beside the verdict, such as a service that crashed and was respawned.
	Notes []string `json:"notes,omitempty"`
	// Evidence is the run's folder, relative to result.json, or empty if no lab started.
	Evidence string `json:"evidence,omitempty"`
}

// ScenarioFile identifies the file that a scenario was read from.
type ScenarioFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Shadows is set if a built-in scenario has the same id.
	Shadows bool `json:"shadows,omitempty"`
}

// Times are what a check measured, in milliseconds.
type Times struct {
	BoundMS float64 `json:"bound_ms"`
	// ConvergedMS counts from the harness's last action. It is 0 if nothing broke, or nothing recovered.
	ConvergedMS float64 `json:"converged_ms"`
	// OutageMS is the longest gap on any path.
	OutageMS     float64 `json:"outage_ms"`
	ResolutionMS float64 `json:"resolution_ms"`
	// RotationMS is the resolution of the paths that take turns: the longest time between two probes of one.
	RotationMS float64 `json:"rotation_ms,omitempty"`
}

// Check is the judgement of one check. That of one that was left out is Skip.
type Check struct {
	// Step indexes the history's steps.
	Step      int               `json:"step"`
	Invariant history.Invariant `json:"invariant"`
	Baseline  bool              `json:"baseline,omitempty"`
	// After describes the step that it judges.
	After   string  `json:"after"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	Times
	// Paths counts the paths that it judged.
	Paths int `json:"paths,omitempty"`
}

// Cause is one finding of the diagnosis.
type Cause struct {
	// Text is one line for a person.
	Text string `json:"text"`
	// Host and Device, a bridge or a link, say where, if that is known.
	Host   string `json:"host,omitempty"`
	Device string `json:"device,omitempty"`
}
