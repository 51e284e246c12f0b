package probe

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// path is a path that is being probed. Its Spans are those that Collect may still have to report.
type path struct {
	history.Path
	index    int
	from, to *endpoint
	route    Route
	// claiming sends from the address that the route claims, or is -1.
	claiming int
	// reported counts the spans before Spans.
	reported int
	dirty    bool

	// muted is set while its sender is idle, and reached once a probe has arrived.
	muted, reached bool
	// close is set while it is watched closely.
	close    bool
	numbered uint32
	lastSent time.Duration
	// revisited is when it was first probed after the latest survey, or 0.
	revisited time.Duration
	// flight holds, in order, the probes that are not yet in Spans.
	flight []*probe
	// heard holds the latest numbers that have arrived, and flawed is when the last flaw was recorded.
	heard   [64]uint32
	flawed  time.Duration
	exposed bool

	// held is the socket of a held connection, or -1. Once it has carried a probe, only Redial reopens it.
	held        int
	established bool
	// dialled numbers the probe that opened it.
	dialled uint32
	// incoming is its other end.
	incoming *incoming
}

type probe struct {
	number uint32
	// sent is by the clock, and departed by the clock that skips stalls.
	sent, departed time.Duration
	coarse         bool
	fate           history.Fate
	arrived        time.Duration
	// An echo must be seen at the receiver, and its reply at the sender.
	requested, replied bool
	// socket is a connection that is being made for it, or -1.
	socket int
	// incoming is the connection on which it arrived.
	incoming *incoming
}

// count numbers the probe that is about to be sent.
func (t *path) count(now time.Duration) {
	t.numbered, t.lastSent, t.revisited = t.numbered+1, now, cmp.Or(t.revisited, now)
}

func (p *Prober) touch(t *path) {
	if !t.dirty {
		t.dirty = true
		p.changed = append(p.changed, t)
	}
}

// find returns the probe that a record names, if it is still awaited.
func (p *Prober) find(r record) (*path, *probe) {
	if int(r.path) >= len(p.paths) {
		return nil, nil
	}
	t := p.paths[r.path]
	if len(t.flight) == 0 {
		return t, nil
	}
	if at := r.number - t.flight[0].number; int(at) < len(t.flight) && t.flight[at].fate == "" {
		return t, t.flight[at]
	}
	return t, nil
}

func (p *Prober) arrive(t *path, sent *probe) {
	sent.fate, sent.arrived, t.reached = history.Delivered, max(p.now, sent.sent), true
	if p.watched()-sent.departed > lateAfter && !t.Kind.OnDemand() {
		sent.fate = history.Late
	}
}

// settle gives up the probes that are overdue, and moves those whose fate is known into spans.
func (p *Prober) settle() {
	p.waiting = slices.DeleteFunc(p.waiting, func(t *path) bool {
		for len(t.flight) > 0 && p.decided(t) {
			if p.sockets.hangUp(t, t.flight[0]); t.flight[0].fate == history.Lost {
				p.renew(t, t.flight[0])
			}
			t.record(t.flight[0])
			t.flight = t.flight[1:]
			p.touch(t)
		}
		return len(t.flight) == 0
	})
}

// decided reports whether the fate of a path's oldest probe is known.
func (p *Prober) decided(t *path) bool {
	oldest := t.flight[0]
	if oldest.fate != "" {
		return true
	}
	age := p.watched() - oldest.departed
	overtaken := age > overtakenAfter && slices.ContainsFunc(t.flight, func(later *probe) bool {
		return later.arrived > 0 && p.now-later.arrived > Period
	})
	if age <= Timeout && !overtaken {
		return false
	}
	oldest.fate = history.Lost
	if t.from.overflowed() || slices.ContainsFunc(t.route.Receivers, func(index int) bool { return p.endpoints[index].overflowed() }) {
		p.stalls = append(p.stalls, history.Stall{From: oldest.sent, To: p.now, Overflow: true})
	}
	return true
}

func (t *path) record(done *probe) {
	if n := len(t.Spans); n == 0 || t.Spans[n-1].Fate != done.fate {
		t.Spans = append(t.Spans, history.Span{Fate: done.fate, First: done.sent, Arrived: done.arrived, Coarse: done.coarse})
	}
	span := &t.Spans[len(t.Spans)-1]
	span.Last, span.Probes = done.sent, span.Probes+1
	if done.fate == history.Delivered {
		span.Transit = max(done.arrived-done.sent, span.Transit*7/8)
	}
}

// suspect reports whether the path seems to be down, as far as its latest probe tells.
func (p *Prober) suspect(t *path) bool {
	if n := len(t.flight); n > 0 {
		latest := t.flight[n-1]
		return latest.fate == history.Lost || latest.fate == "" && p.watched()-latest.departed > lateAfter
	}
	return len(t.Spans) > 0 && t.Spans[len(t.Spans)-1].Fate == history.Lost
}

// faltering reports whether a path that worked has not delivered its probes since, the latest by the next batch. It must be
// tried again at once: two lost probes that are a budget apart read as a gap of that length, though each may have met a moment's loss.
func (p *Prober) faltering(t *path) bool {
	if len(t.flight) == 0 || len(t.Spans) == 0 || t.Spans[len(t.Spans)-1].Fate != history.Delivered {
		return false
	}
	oldest, latest := t.flight[0], t.flight[len(t.flight)-1]
	return latest.fate == "" && p.now-latest.sent >= (batchTicks-1)*Period && p.now-oldest.sent <= falterFor
}
