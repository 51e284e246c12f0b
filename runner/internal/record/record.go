// Package record owns a run's history inside the sandbox. It brings together what the steps did, what
// the model expects and what the probes saw, and streams it to the caller.
package record

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/probe"
)

// Recorder is safe for concurrent use: steps on several hosts, and services, run at once.
type Recorder struct {
	// Now is the run's clock.
	Now   func() time.Duration
	model *model.Model
	// probes returns what has become of the probes, and send takes an event to the caller.
	probes func() (probe.News, error)
	send   func(history.Event)

	mu      sync.Mutex
	history history.History
	// unsent holds, for each path with news that the caller lacks, how many of its spans it has.
	unsent map[int]int
	// step is the record of the step that is running.
	step history.Step
}

// New returns a recorder whose history is empty.
func New(now func() time.Duration, m *model.Model, probes func() (probe.News, error), send func(history.Event)) *Recorder {
	return &Recorder{Now: now, model: m, probes: probes, send: send, unsent: map[int]int{}}
}

// Add adds an event to the history, here and in the caller.
func (r *Recorder) Add(event history.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(event)
}

func (r *Recorder) add(event history.Event) {
	r.history.Add(event)
	r.send(event)
}

// Read calls read with the history, which stands still meanwhile. It is always the same one.
func (r *Recorder) Read(read func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(&r.history)
}

// Collect brings the history up to date, and returns the time up to which it is complete.
func (r *Recorder) Collect() (time.Duration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	news, err := r.probes()
	r.history.Add(history.Event{Paths: news.Paths})
	for _, update := range news.Paths {
		if _, ok := r.unsent[update.Index]; !ok {
			r.unsent[update.Index] = update.Kept
		}
	}
	for _, stall := range news.Stalls {
		r.add(history.Event{Stall: &stall})
	}
	for _, crowding := range news.Crowding {
		r.add(history.Event{Crowding: &crowding})
	}
	for _, leak := range news.Leaks {
		r.add(history.Event{Leak: &leak})
	}
	for _, duplicate := range news.Duplicates {
		r.add(history.Event{Duplicate: &duplicate})
	}
	for _, flaw := range news.Flaws {
		r.add(history.Event{Flaw: &flaw})
	}
	return news.Through, err
}

// Flush collects, and tells the caller of the paths and their excuses. Those change all the time, so
// they are sent once per step.
func (r *Recorder) Flush() error {
	_, err := r.Collect()
	r.mu.Lock()
	defer r.mu.Unlock()
	event := history.Event{Excuses: r.model.News()}
	r.history.Add(event)
	for index, kept := range r.unsent {
		update := history.PathUpdate{Index: index, Kept: kept, Path: r.history.Paths[index]}
		update.Spans = slices.Clone(update.Spans[kept:])
		event.Paths = append(event.Paths, update)
	}
	clear(r.unsent)
	r.send(event)
	return err
}

// slowCaller is the time between two steps from which the implementation gets it back.
const slowCaller = 50 * time.Millisecond

// During keeps a step's record while do runs.
func (r *Recorder) During(step history.Step, do func() error) {
	r.mu.Lock()
	step.Index, step.Start = len(r.history.Steps), r.Now()
	// A caller that was slow to send this step has kept it from the implementation, whose clock ran on.
	if idle := step.Start - r.step.End; step.Index > 0 && idle > slowCaller {
		r.add(history.Event{Crowding: &history.Crowding{From: r.step.End, To: step.Start, Waited: idle}})
	}
	r.step = step
	r.model.Begin(step.Start, step.Index, step.Text)
	r.add(history.Event{Step: &step})
	r.mu.Unlock()

	err := do()
	if failed := r.Flush(); failed != nil {
		err = failed
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.step.End, r.step.Problem = r.Now(), blame.Problem(err)
	r.add(history.Event{Step: new(r.step)})
}

// Step is the record of the step that is running.
func (r *Recorder) Step() history.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.step
}

// Amend changes that record.
func (r *Recorder) Amend(change func(*history.Step)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.step)
}

// Rename changes the text of the step that is running.
func (r *Recorder) Rename(text string) {
	r.Amend(func(step *history.Step) {
		step.Text = text
		r.model.Begin(step.Start, step.Index, text)
	})
}

// Acted restarts the clock. A step calls it at each action after which the implementation must react.
func (r *Recorder) Acted() {
	r.Amend(func(step *history.Step) {
		step.Acted = r.Now()
		r.model.Act(step.Acted)
	})
}

// Saw records a step's evidence of its own effect.
func (r *Recorder) Saw(format string, args ...any) {
	r.Amend(func(step *history.Step) { appendTo(&step.Outcome, format, args...) })
}

// Note records something that the report must say.
func (r *Recorder) Note(format string, args ...any) {
	r.Amend(func(step *history.Step) { appendTo(&step.Note, format, args...) })
}

func appendTo(text *string, format string, args ...any) {
	if *text != "" {
		*text += "; "
	}
	*text += fmt.Sprintf(format, args...)
}

// ExpectExits marks the step as one that makes services exit, so that none is taken for an accident.
func (r *Recorder) ExpectExits() { r.Amend(func(step *history.Step) { step.Crashes = true }) }
