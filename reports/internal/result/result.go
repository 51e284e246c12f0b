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
	// Format is 1. Later releases add fields and still read it. A newer format is refused.
	Format int `json:"format"`
	// Started, DurationMS and Command describe the whole command.
	Started    time.Time `json:"started"`
	DurationMS float64   `json:"duration_ms"`
	Command    []string  `json:"command"`
	// Planned holds the id of every job, or of the shard's. Each has a run; one that never finished is an `error`.
	Planned []string `json:"planned"`
	// Shard is set if the command ran one part of the jobs: `index`, from 1, and `of`. `whole` is a checksum of all parts' jobs,
	// and `spare` marks a part that got no lab.
	Shard *Shard `json:"shard,omitempty"`
	// Datapath, Runtime, Harness, Kernel and Properties say what the runs were made with. An empty runtime is `namespace`.
	Datapath string    `json:"datapath"`
	Runtime  string    `json:"runtime,omitempty"`
	Harness  Component `json:"harness"`
	Kernel   string    `json:"kernel"`
	// Implementations are what was tested. Each has its JUnit name as `label`, if that differs, and what its manifest lacks as
	// `uncovered`.
	Implementations []Implementation  `json:"implementations"`
	Properties      map[string]string `json:"properties,omitempty"`
	// Sources and Baseline are the commands that were merged, and the comparison, if there were any.
	Sources  []Source    `json:"sources,omitempty"`
	Baseline *Comparison `json:"baseline,omitempty"`
	// Verification is set by `verify`: `answer`, `reason`, `scenario`, `expect`, `p`, `more_runs`, and for `broken` and `fixed`
	// their `impl`, `judged`, `failed` and `invariants`.
	Verification *Verification `json:"verification,omitempty"`
	// Strict is set by `--strict`, under which a skip with no waiver counts like an error.
	Strict bool `json:"strict,omitempty"`
	// Runs are in the planned order.
	Runs []Run `json:"runs"`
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
	ID string `json:"id"`
	// Scenario, Impl, Repeat and Conditions are the job and its lab. Repeats count from 1.
	Scenario string `json:"scenario"`
	Impl     string `json:"impl"`
	// Guarantee and File are what a pass shows, and the scenario's file, if any, with its `sha256`.
	Guarantee  string             `json:"guarantee,omitempty"`
	File       *ScenarioFile      `json:"file,omitempty"`
	Repeat     int                `json:"repeat"`
	Conditions history.Conditions `json:"conditions"`
	// OVSVersion is that of the switches that the lab began with.
	//
	// A folder takes it from the history.
	OVSVersion string `json:"ovs_version,omitempty"`
	// Upgrades are the files that its steps' `options` put in the place of the implementation's own.
	Upgrades []Component `json:"upgrades,omitempty"`
	// Upgrade is set by that step: the builds `from` and `to`, each with its `name`, its `digest` and the `components` that
	// differ.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Turns are those of a `rolling` that began: `host`, first `step` and its `text`, `gap_ms`, `resolution_ms`, whether it
	// `recovered`, and the programs `replaced`.
	Turns []Turn `json:"turns,omitempty"`

	// Verdict, Invariant, Reason and Details are those of its worst check. The reason is one line, which the details follow.
	Verdict   Verdict           `json:"verdict"`
	Invariant history.Invariant `json:"invariant"`
	Reason    string            `json:"reason"`
	Details   []string          `json:"details,omitempty"`
	// Diagnosis names the causes, the likeliest first, each with `text` and perhaps `host` and `device`.
	Diagnosis []Cause `json:"diagnosis,omitempty"`
	// Waiver and Broad say why a known issue accepts it, and whether that names too little to tell one bug from another.
	Waiver string `json:"waiver,omitempty"`
	Broad  bool   `json:"broad,omitempty"`
	// Near and Entries say what differed from each known issue that nearly accepted it, and give the entries that would.
	Near    []string `json:"near,omitempty"`
	Entries string   `json:"entries,omitempty"`
	// Failures lists all that it broke, each with its invariant, reason, times, `step`, `began_ms`, `paths` or `violations`, and
	// `waiver`. The run's own reason, diagnosis and times are those of the first with no waiver, or else of the first.
	Failures []Failure `json:"failures,omitempty"`
	// Untested and Unjudged name the steps that a failure kept from running, and say why one after a known failure has no
	// verdict.
	Untested []string `json:"untested,omitempty"`
	Unjudged string   `json:"unjudged,omitempty"`
	// Unproved are the gaps beside its failures that were too close to their budget to tell.
	Unproved []Failure `json:"unproved,omitempty"`
	// Lacks lists the needs for want of which it was skipped.
	Lacks []string `json:"lacks,omitempty"`
	// Again is the command that repeats the run.
	Again string `json:"again,omitempty"`

	Times
	// LabUpMS and DurationMS are the time to build the lab, and for the whole run.
	LabUpMS    float64 `json:"lab_up_ms"`
	DurationMS float64 `json:"duration_ms"`
	// Checks holds the judgement of each check.
	Checks []Check `json:"checks"`
	// LeftOut names each check that the run did not make, and says why.
	LeftOut []string `json:"left_out,omitempty"`
	// Loosened and Notes say what a flag made easier, and what else a reader must know.
	Loosened []string `json:"loosened,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Evidence is the run's folder, relative to `result.json`, or empty if no lab started.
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
	// BoundMS and ConvergedMS count from the harness's last action. The latter is 0 if nothing broke, or nothing recovered.
	BoundMS     float64 `json:"bound_ms"`
	ConvergedMS float64 `json:"converged_ms"`
	// OutageMS and ResolutionMS are the longest gap on any path, and how finely times were measured.
	OutageMS     float64 `json:"outage_ms"`
	ResolutionMS float64 `json:"resolution_ms"`
	// RotationMS is the longest time between two probes of a path that takes its turn.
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
