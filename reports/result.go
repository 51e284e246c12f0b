// Package reports stores the results of runs, and renders them.
package reports

import "github.com/reconverge/reconverge/reports/internal/result"

// Format is the version of result.json.
const Format = result.Format

// The verdicts.
const (
	// Pass means that the fault landed and every invariant held.
	Pass = result.Pass
	// Fail means that the implementation broke an invariant.
	Fail = result.Fail
	// Error means that the harness could not judge.
	Error = result.Error
	// Skip means that the implementation lacks what the scenario needs.
	Skip = result.Skip
	// Known is a failure that a known-issues file lists.
	Known = result.Known
)

// The answers of a verification.
const (
	// Verified means that only the broken build fails, in one way, and too often for chance.
	Verified = result.Verified
	// NotReproduced means that the broken build did not show the bug.
	NotReproduced = result.NotReproduced
	// NotFixed means that the fixed build failed.
	NotFixed = result.NotFixed
	// Inconclusive means that the runs support none of those.
	Inconclusive = result.Inconclusive
)

type (
	// Result is the content of result.json. Its ExitCode and Summary methods close a command.
	Result = result.Result
	// Run is the outcome of one job. Its Lines method gives its text for a terminal.
	Run = result.Run
	// Verdict is the judgement of one run.
	Verdict = result.Verdict
	// Check is the judgement of one check.
	Check = result.Check
	// Times are what a check measured, in milliseconds.
	Times = result.Times
	// Failure is one thing that a run broke.
	Failure = result.Failure
	// BrokenPaths stands for the paths of a failure that lie alike.
	BrokenPaths = result.BrokenPaths
	// ScenarioFile identifies the file that a scenario was read from.
	ScenarioFile = result.ScenarioFile
	// Cause is one finding of the diagnosis.
	Cause = result.Cause
	// Implementation identifies a build that was tested.
	Implementation = result.Implementation
	// Component is a file that ran.
	Component = result.Component
	// Upgrade is the two builds between which a run takes its hosts.
	Upgrade = result.Upgrade
	// Release is one of those builds.
	Release = result.Release
	// Turn is what a rolling did to one host, and what that cost.
	Turn = result.Turn
	// Shard is one of several parts that a set of jobs was split into.
	Shard = result.Shard
	// Source is a command whose result was merged with others.
	Source = result.Source
	// Comparison is what changed since an earlier result.
	Comparison = result.Comparison
	// Change is one scenario's difference from an earlier result.
	Change = result.Change
	// Verification is the comparison of a broken build with a fixed one.
	Verification = result.Verification
	// Side counts the runs of one build in a verification.
	Side = result.Side
	// Answer says whether a fix was verified.
	Answer = result.Answer
)
