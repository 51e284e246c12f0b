// Package probe sends numbered packets between the lab's endpoints, and tells what became of each.
//
// One thread does all of it with non-blocking sockets, so a packet that has arrived is always read
// before any probe is given up for lost, however long the thread was kept from running.
package probe

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	// Period is the time between two probes of a path that is watched closely.
	Period = 10 * time.Millisecond
	// Timeout is how long a probe may take.
	Timeout = 500 * time.Millisecond
	// lateAfter is the delay from which a probe was held up, not just carried.
	lateAfter = 60 * time.Millisecond
	// overtakenAfter is how long a probe may still arrive once a later one of its path has.
	overtakenAfter = 100 * time.Millisecond
	// stallAfter is how late a tick must be to count as a stall.
	stallAfter = 15 * time.Millisecond
)

// Allowed is what the network may do that others must not.
type Allowed struct {
	// Masquerade lets it rewrite the source of a packet between workloads.
	Masquerade bool
	// SharedSegment lets a workload hear the frames of other tenants that are not addressed to it.
	SharedSegment bool
}

// Prober probes paths until it is closed.
type Prober struct {
	clock func() time.Duration
	done  chan struct{}

	mu       sync.Mutex
	closed   bool
	sockets  sockets
	receiver receiver
	// now is the time of the current round of work. stalled sums the stalls so far.
	now, stalled time.Duration
	// rotation is the longest time between two probes of a path.
	rotation  time.Duration
	endpoints []*endpoint
	idle      []*endpoint
	paths     []*path
	schedule  schedule
	// waiting holds the paths with probes in flight, and changed those with news for Collect.
	waiting, changed []*path
	stalls           []history.Stall
	crowding         crowding
	// orphans are the flows whose receivers have been removed.
	orphans []*path
	// waysOut holds the open paths to the outside.
	waysOut []*path
	// renewable holds the held connections that may be opened again.
	renewable []int
	// knocking holds the paths to services whose datagrams each take a new port.
	knocking []int
}

// New starts a prober that has no endpoints yet.
func New(clock func() time.Duration, allowed Allowed) (*Prober, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &Prober{clock: clock, done: make(chan struct{}), sockets: sockets{epoll: epoll, readers: map[int32]func(){}}}
	p.receiver.prober, p.receiver.allowed = p, allowed
	if p.crowding.loadavg, err = os.Open("/proc/loadavg"); err != nil {
		return nil, err
	}
	go p.loop()
	return p, nil
}

func (p *Prober) loop() {
	defer close(p.done)
	// The thread moves between the endpoints' namespaces to open sockets, and ends with the loop.
	runtime.LockOSThread()
	events := make([]unix.EpollEvent, 256)
	for next := p.clock(); ; {
		ready := p.sockets.wait(events, next-p.clock())
		p.mu.Lock()
		if p.closed {
			p.mu.Unlock()
			return
		}
		if p.now = p.clock(); p.now-next > stallAfter {
			p.stalls = append(p.stalls, history.Stall{From: next, To: p.now})
			p.stalled += p.now - next
			next = p.now
		}
		for _, event := range ready {
			if read := p.sockets.readers[event.Fd]; read != nil {
				read()
			}
		}
		if p.now >= next {
			p.crowding.sample(p.now)
			p.settle()
			p.wake()
			p.schedule.tick(p, p.send)
			p.sendOrphans()
			if next += Period; next <= p.now {
				next = p.now + Period
			}
		}
		p.mu.Unlock()
	}
}

// watched is a clock that stands still during stalls. Probes age by it.
func (p *Prober) watched() time.Duration { return p.now - p.stalled }

// Open starts to probe a path between two endpoints, and returns its index.
func (p *Prober) Open(from, to int, kind history.Kind) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open(p.endpoints[from], p.endpoints[to], kind, p.plainRoute(p.endpoints[from], p.endpoints[to])).index
}

func (p *Prober) open(from, to *endpoint, kind history.Kind, route Route) *path {
	opened := &path{index: len(p.paths), from: from, to: to, route: route, held: -1, claiming: -1, muted: from.Idle}
	opened.Path = history.Path{From: from.index, To: to.index, Kind: kind, Route: route.recorded(), Opened: p.clock()}
	p.paths = append(p.paths, opened)
	opened.from.firstPath = cmp.Or(opened.from.firstPath, opened)
	p.schedule.add(opened)
	p.touch(opened)
	return opened
}

// Focus probes some paths every Period and others every so often, and leaves the rest to the rotation.
func (p *Prober) Focus(paths, sampled []int, every time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.schedule
	for _, old := range slices.Concat(s.close, s.sampled) {
		old.close = false
	}
	watch := func(indexes []int) (watched []*path) {
		for _, index := range indexes {
			p.paths[index].close, watched = true, append(watched, p.paths[index])
		}
		return watched
	}
	s.close, s.sampled, s.every = watch(paths), watch(sampled), every
}

// Hurry gives each of some paths a probe before the rotation goes on, unless it has just had one. That
// is the only way in which a kind on demand gets any.
func (p *Prober) Hurry(paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var first []*path
	hurried := map[*path]bool{}
	for _, index := range paths {
		if t := p.paths[index]; t.Closed == 0 && len(t.flight) == 0 {
			first, hurried[t] = append(first, t), true
		}
	}
	p.schedule.urgent = slices.Concat(first, slices.DeleteFunc(p.schedule.urgent, func(t *path) bool { return hurried[t] }))
}

// Relax says whether the closely watched paths have given their times. If so, a crowded machine spends
// most of their probes on getting round.
func (p *Prober) Relax(relaxed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schedule.relaxed = relaxed
}

// Rush says whether a check only waits for the rotation. If so, a crowded machine spends the whole budget too.
func (p *Prober) Rush(rushed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schedule.rushed = rushed
}

// Silence stops all probes, or lets them go on. That pause is no part of the rotation's resolution.
func (p *Prober) Silence(silent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schedule.silent = silent
	for _, t := range p.schedule.rotation {
		t.lastSent = max(t.lastSent, p.now-longRest)
	}
}

// Sound sends one echo on each of some paths between nodes at once, and reports which were answered.
func (p *Prober) Sound(paths []int) (answered []bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var probes []*probe
	for _, index := range paths {
		t := p.paths[index]
		p.send(t)
		probes = append(probes, t.flight[len(t.flight)-1])
	}
	for _, sent := range probes {
		for sent.fate == "" && !p.closed { // the loop gives it up after Timeout
			p.mu.Unlock()
			time.Sleep(time.Millisecond)
			p.mu.Lock()
		}
		answered = append(answered, sent.fate == history.Delivered)
	}
	return answered
}

// Press probes a few paths every Period, in place of those that it last named. Only many probes show
// that a small share is lost.
func (p *Prober) Press(paths []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schedule.pressed = nil
	for _, index := range paths {
		if t := p.paths[index]; t.Closed == 0 {
			p.schedule.pressed = append(p.schedule.pressed, t)
		}
	}
}

// Rotation returns the longest time between two probes of one path since it was last called.
func (p *Prober) Rotation() (longest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	longest, p.rotation = p.rotation, 0
	return longest
}

// News is what the prober has learned since it was last asked.
type News struct {
	Paths             []history.PathUpdate
	Stalls            []history.Stall
	Crowding          []history.Crowding
	Leaks, Duplicates []history.Sighting
	Flaws             []history.Flaw
	// Through is the time up to which the fate of every probe is known.
	Through time.Duration
}

// Collect returns the news.
func (p *Prober) Collect() (News, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settle()
	rx := &p.receiver
	news := News{Stalls: p.stalls, Crowding: p.crowding.take(), Leaks: rx.leaks.take(), Duplicates: rx.duplicates.take(), Flaws: rx.flaws, Through: p.now}
	for _, waiting := range p.waiting {
		news.Through = min(news.Through, waiting.flight[0].sent-1)
	}
	for _, changed := range p.changed {
		update := history.PathUpdate{Index: changed.index, Kept: changed.reported, Path: changed.Path}
		update.Spans = slices.Clone(changed.Spans)
		news.Paths = append(news.Paths, update)
		// Only the last span can still grow.
		past := max(0, len(changed.Spans)-1)
		changed.reported, changed.Spans, changed.dirty = changed.reported+past, changed.Spans[past:], false
	}
	p.changed, p.stalls, p.receiver.flaws = p.changed[:0], nil, nil
	return news, p.sockets.failed
}

// Close stops the probing. The sockets go with the sandbox.
func (p *Prober) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	<-p.done
}
