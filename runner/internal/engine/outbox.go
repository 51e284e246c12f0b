package engine

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
)

// The memory that log lines may take while they wait: those of one log, and of all.
const (
	logBacklog   = 2 << 20
	totalBacklog = 16 << 20
	lineOverhead = 200
)

// outbox queues replies, so that a caller that is slow never holds up the lab.
type outbox struct {
	mu      sync.Mutex
	waiting backlog
	pending chan struct{}
}

func newOutbox(w io.Writer) *outbox {
	o := &outbox{pending: make(chan struct{}, 1)}
	go func() {
		buffered := bufio.NewWriter(w)
		encoder := json.NewEncoder(buffered)
		for range o.pending {
			o.mu.Lock()
			batch := o.waiting
			o.waiting = backlog{}
			o.mu.Unlock()
			// If the caller has gone, so will the sandbox.
			for _, queued := range batch.inOrder() {
				_ = encoder.Encode(queued.Reply)
			}
			_ = buffered.Flush()
		}
	}()
	return o
}

func (o *outbox) send(reply Reply) {
	o.mu.Lock()
	o.waiting.add(reply)
	o.mu.Unlock()
	select {
	case o.pending <- struct{}{}:
	default:
	}
}

// backlog is the replies that wait. A log that floods it loses its own oldest lines, so its last words
// and the other logs stay.
type backlog struct {
	added  int
	others []queuedReply
	logs   map[[2]string]*queuedLog
	size   int
}

type queuedReply struct {
	Reply
	serial int
}

type queuedLog struct {
	lines         []queuedReply
	size, dropped int
	lastDropped   queuedReply
}

func (b *backlog) add(reply Reply) {
	b.added++
	queued := queuedReply{reply, b.added}
	if reply.Log == nil {
		b.others = append(b.others, queued)
		return
	}
	if b.logs == nil {
		b.logs = map[[2]string]*queuedLog{}
	}
	name := [2]string{reply.Log.Host, reply.Log.Service}
	log := b.logs[name]
	if log == nil {
		log = &queuedLog{}
		b.logs[name] = log
	}
	count := func(line queuedReply, sign int) {
		size := sign * (len(line.Log.Text) + lineOverhead)
		log.size, b.size = log.size+size, b.size+size
	}
	log.lines = append(log.lines, queued)
	for count(queued, 1); log.size > logBacklog || b.size > totalBacklog && log.size > totalBacklog/len(b.logs); log.dropped++ {
		log.lastDropped, log.lines[0] = log.lines[0], queuedReply{}
		log.lines = log.lines[1:]
		count(log.lastDropped, -1)
	}
}

func (b *backlog) inOrder() []queuedReply {
	all := b.others
	for _, log := range b.logs {
		if log.dropped > 0 {
			log.lastDropped.Log.Text = fmt.Appendf(nil, "[reconverge: %d lines were dropped here, because they came too fast]", log.dropped)
			all = append(all, log.lastDropped)
		}
		all = append(all, log.lines...)
	}
	slices.SortFunc(all, func(a, b queuedReply) int { return a.serial - b.serial })
	return all
}
