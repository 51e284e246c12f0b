// Package engine runs inside a sandbox. It owns the loop that takes the caller's requests, and the run's
// clock. It gives no verdicts: it asks the judge only whether to go on.
package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/evidence"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/probe"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

type engine struct {
	Setup
	started time.Time
	out     *outbox
	// lab has only its model and its recorder, and evidence is nil, until the driver exists.
	lab      steps.Lab
	prober   *probe.Prober
	evidence *evidence.Collector
	judge    *judge.Judge
	// coming holds the steps of the plan that have yet to be asked for.
	coming []steps.Step
	// paused is set between two plans.
	paused bool
}

// Serve answers a caller until it hangs up.
func Serve(caller io.ReadWriter) error {
	e := &engine{started: time.Now(), out: newOutbox(caller)}
	for decoder := json.NewDecoder(caller); ; {
		var request Request
		if err := decoder.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch {
		case request.Setup != nil:
			e.Setup = *request.Setup
			e.build()
		case request.Step != nil:
			e.perform(request.Step.Step, request.Turn)
		case request.Pause:
			e.pause()
		case request.Resume != nil:
			e.coming, e.paused = request.Resume.Steps, false
			e.lab.Watch.SetCeiling(request.Resume.Ceiling)
		case request.Finish != nil:
			e.finish(*request.Finish)
		case request.Shell != nil:
			e.offerShell(*request.Shell)
		}
		e.out.send(Reply{Done: true})
	}
}

func (e *engine) now() time.Duration { return time.Since(e.started) }

// passing reports whether nothing has gone wrong in the steps that have ended.
func (e *engine) passing() (passing bool) {
	e.lab.Record.Read(func(*history.History) { passing = e.judge.Advance().Verdict == reports.Pass })
	return passing
}

func (e *engine) perform(step steps.Step, turn *history.Turn) {
	// Only the caller knows whether to go on after a failure, so it takes the turns of a rolling itself.
	if turns := e.lab.Turns(step); turns != nil {
		var parts []steps.Step
		for _, turn := range turns {
			parts = append(parts, turn.Steps...)
		}
		e.coming = append(parts, e.coming[min(1, len(e.coming)):]...)
		e.out.send(Reply{Turns: turns})
		return
	}
	if turn != nil {
		turn.Step = e.lab.Record.Step().Index + 1
		e.lab.Record.Add(history.Event{Turn: turn})
	}
	e.lab.Anticipate(e.coming)
	e.lab.Traffic.Focus()
	e.coming = e.coming[min(1, len(e.coming)):]
	e.lab.Perform(step)
}

// settle judges what a plan still owes, and sees the services come to rest.
func (e *engine) settle() {
	if !e.paused && e.passing() {
		if e.lab.Settle(e.passing); e.passing() {
			e.lab.Watch.Rest()
		}
	}
}

func (e *engine) pause() {
	e.settle()
	e.paused = true
	var end history.End
	if err := e.lab.Record.Flush(); err != nil {
		end.Aborted = err.Error()
	}
	end.At = e.now()
	e.out.send(Reply{Paused: &end})
}

// finish ends the history, and then keeps what the diagnosis of a failure needs.
func (e *engine) finish(request Finish) {
	if request.Aborted == "" {
		e.settle()
	}
	if err := e.lab.Record.Flush(); err != nil {
		request.Aborted = cmp.Or(request.Aborted, err.Error())
	}
	e.lab.Record.Add(history.Event{End: &history.End{At: e.now(), Aborted: request.Aborted}})
	var verdict judge.Finding
	e.lab.Record.Read(func(*history.History) { verdict = e.judge.Conclude() })
	if wrong := verdict.Verdict == reports.Fail || verdict.Verdict == reports.Error; e.evidence != nil && (wrong || e.Settings.AllEvidence) {
		e.evidence.Gather(verdict, e.lab.Model.Disturbed(), func(name string, data []byte) {
			e.out.send(Reply{File: &File{Name: name, Data: data}})
		})
	}
}

// offerShell hands the lab over to a person. The history has its end by now.
func (e *engine) offerShell(request Shell) {
	driver := e.lab.Driver
	if driver == nil {
		e.out.send(Reply{Refusal: "the lab has no hosts"})
		return
	}
	// Probes would drown the packets that the person sends.
	e.prober.Close()
	if err := driver.Lab.OfferShell(driver.Places(), cmp.Or(request.Home, e.Conditions.Target), request.Command); err != nil {
		e.out.send(Reply{Refusal: err.Error()})
	}
}
