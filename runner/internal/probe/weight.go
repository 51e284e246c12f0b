package probe

import "github.com/reconverge/reconverge/reports/history"

// heavyWindow is the bytes of heavy probes that may be on their way. A userspace switch reads each port through a socket
// of 208 KiB, in which a packet takes nearly twice its size. Many of these probes share an end, and sent all
// at once they would fill that socket, and so lose the probes of other paths.
const heavyWindow = 40 << 10

// weight is the bytes that a probe of several full packets sends at once, and 0 for any other.
func (t *path) weight() int {
	switch t.Kind {
	case history.Fragmented:
		return t.size()
	case history.Bulk:
		return bulkSize / 2
	}
	return 0
}

// roomForHeavy is what is left of heavyWindow. A probe that is long overdue is taken to be in no socket.
func (p *Prober) roomForHeavy() int {
	room := heavyWindow
	for _, t := range p.waiting {
		if weight := t.weight(); weight > 0 && p.now-t.lastSent <= overtakenAfter {
			room -= weight
		}
	}
	return room
}
