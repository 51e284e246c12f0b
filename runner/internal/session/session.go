// Package session is the caller's side of a sandbox: it sends steps in, and gathers the history.
package session

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/known/failures"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/topology"
)

// Observer hears what happens in a session, as it happens. Any function may be nil.
type Observer struct {
	Log  func(history.LogLine)
	File func(engine.File)
	// Step is called when a step begins, and again when it ends.
	Step func(history.Step)
	// Transcribe keeps the logs for a shell.
	Transcribe bool
}

// Session is one lab.
type Session struct {
	// Tolerates, if set, tells the failures after which the scenario goes on.
	Tolerates func(reports.Failure) bool
	// Keep, if set, tells what is carried out of a step. That is nil for one that is left out.
	Keep func(steps.Step) steps.Step

	sandbox *topology.Sandbox
	started time.Time
	// done carries the end of each request, and is closed when the sandbox has gone.
	done chan struct{}

	mu      sync.Mutex
	history history.History
	judge   *judge.Judge
	// asked counts the steps that Do was given.
	asked int
	// over is set once the lab has gone.
	over  bool
	crash string
	// refusal is the engine's answer to a request for a shell.
	refusal    string
	transcript transcript
	// turns is its answer to a rolling.
	turns []steps.Turn
	// paused is its answer to Pause, and resumed the index of the present plan's first step if that is not the lab's first plan.
	paused  *history.End
	resumed int
}

// Start builds a lab and takes its baseline. Whether that worked is in the history, and Last tells.
func Start(ctx context.Context, setup engine.Setup, observer Observer) *Session {
	s := &Session{started: time.Now(), done: make(chan struct{}, 1)}
	s.judge = judge.New(&s.history)
	s.history.Add(history.Event{Lab: new(setup.Blank(s.started))})
	var err error
	if s.sandbox, err = topology.StartSandbox(); err != nil {
		s.end(err.Error() + `; "reconverge doctor" tells what is missing`)
		return s
	}
	go s.receive(observer)
	if setup.Impl.NeedsCgroup() {
		if err := s.sandbox.GiveCgroup(); err != nil {
			s.end(err.Error())
		}
	}
	s.request(ctx, engine.Request{Setup: &setup})
	return s
}

func (s *Session) receive(observer Observer) {
	defer close(s.done)
	// A lab may live on after its history has ended. Nothing that happens there is part of the run.
	finished := false
	for decoder := json.NewDecoder(s.sandbox); ; {
		var reply engine.Reply
		if decoder.Decode(&reply) != nil {
			return
		}
		if reply.Log != nil && observer.Transcribe {
			s.transcript.add(*reply.Log)
		}
		switch {
		case reply.Done:
			finished = s.history.End != nil
			s.done <- struct{}{}
		case reply.Refusal != "":
			s.refusal = reply.Refusal
		case reply.Turns != nil:
			s.turns = reply.Turns
		case reply.Paused != nil:
			s.paused = reply.Paused
		case finished:
		case reply.Log != nil && observer.Log != nil:
			observer.Log(*reply.Log)
		case reply.File != nil && observer.File != nil:
			observer.File(*reply.File)
		case reply.Event != nil:
			s.mu.Lock()
			s.history.Add(*reply.Event)
			s.mu.Unlock()
			if step := reply.Event.Step; step != nil && observer.Step != nil {
				observer.Step(*step)
			}
		}
	}
}

// request returns when the engine has answered. If it cannot, the session ends.
func (s *Session) request(ctx context.Context, request engine.Request) {
	if s.over {
		return
	}
	if err := json.NewEncoder(s.sandbox).Encode(request); err != nil {
		s.end("the sandbox ended: " + err.Error())
		return
	}
	select {
	case _, alive := <-s.done:
		if !alive {
			s.end("the sandbox ended")
		}
	case <-ctx.Done():
		s.end(context.Cause(ctx).Error())
	}
}

// end destroys the lab. why is recorded unless the history has its end already.
func (s *Session) end(why string) {
	if s.over {
		return
	}
	s.over = true
	if s.sandbox != nil {
		crash := s.sandbox.Close()
		for range s.done { // the observer must hear nothing after this
		}
		if first, _, _ := strings.Cut(crash, "\n"); first != "" {
			why += ": " + first
		}
		s.crash = crash
	}
	if s.history.End == nil {
		s.history.End = &history.End{At: time.Since(s.started), Aborted: why}
	}
}

// Do carries out a step, and returns what Last then does.
func (s *Session) Do(ctx context.Context, step steps.Step) judge.Finding {
	if s.Keep != nil {
		if step = s.Keep(step); step == nil {
			return s.Last()
		}
	}
	s.asked++
	s.turns = nil
	s.request(ctx, engine.Request{Step: &steps.Envelope{Step: step}})
	for _, turn := range s.turns {
		for i, part := range turn.Steps {
			request := engine.Request{Step: &steps.Envelope{Step: part}}
			if i == 0 && turn.Host != "" {
				request.Turn = &history.Turn{Host: turn.Host, Steps: len(turn.Steps)}
			}
			if s.request(ctx, request); s.Last().Verdict != reports.Pass {
				return s.Last()
			}
		}
	}
	return s.Last()
}

// Asked counts the steps that Do was given.
func (s *Session) Asked() int { return s.asked }

// Last is the first finding that went wrong and is not tolerated, or else a pass.
func (s *Session) Last() judge.Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return s.judge.Conclude()
	}
	first := s.judge.Advance()
	if first.Verdict != reports.Fail || s.Tolerates == nil {
		return first
	}
	return failures.Beyond(&s.history, s.Tolerates)
}

// Finish ends the history, and returns it with what the sandbox printed if it crashed. aborted says
// why the scenario did not run to its end, if it did not. The lab stays until Destroy.
func (s *Session) Finish(ctx context.Context, aborted string) (*history.History, string) {
	s.request(ctx, engine.Request{Finish: &engine.Finish{Aborted: aborted}})
	return &s.history, s.crash
}

// Judge is the one that has followed the history. It is for after Finish.
func (s *Session) Judge() *judge.Judge { return s.judge }

// Destroy removes the lab, unless it has gone already.
func (s *Session) Destroy() { s.end("the lab was destroyed") }

// Alive reports whether the lab is still there.
func (s *Session) Alive() bool { return !s.over }
