package probe

import (
	"golang.org/x/sys/unix"

	"github.com/reconverge/reconverge/reports/history"
)

// receiver reads what arrives at the endpoints, and keeps what should not have.
type receiver struct {
	prober            *Prober
	allowed           Allowed
	leaks, duplicates sightings
	flaws             []history.Flaw
	buffer            [1 << 16]byte
}

func (rx *receiver) readUDP(e *endpoint, fd int) {
	// The bound keeps a storm from holding up the tick.
	for range 1024 {
		n, peer, err := unix.Recvfrom(fd, rx.buffer[:], 0)
		if err != nil {
			return
		}
		r, ok := parseRecord(rx.buffer[:n])
		switch t, sent := rx.prober.find(r); {
		case !ok || t == nil || t.Closed != 0:
		case t.Kind == history.Broadcast:
			rx.hearBroadcast(e, t, sent, r.number)
		case t.Kind == history.Flooded && e != t.to && (e.Tenant == 0 || e.Tenant == t.from.Tenant || rx.allowed.SharedSegment):
		case e.Tenant != 0 && t.from.Tenant != 0 && e.Tenant != t.from.Tenant:
			rx.leaks.add(history.Sighting{At: rx.prober.now, Path: t.index, Receiver: e.index})
		case !t.route.answeredBy(e):
			rx.misdelivered(t, e)
		default:
			if rx.inspect(t, arrival{r.number, addressOf(peer), rx.buffer[:n]}); sent != nil {
				rx.prober.arrive(t, sent)
			}
		}
	}
}

func (rx *receiver) readICMP(e *endpoint) {
	for range 1024 {
		n, peer, err := unix.Recvfrom(e.icmp, rx.buffer[:], 0)
		if err != nil {
			return
		}
		got, ok := parseEcho(e.family, rx.buffer[:n])
		t, sent := rx.prober.find(got.record)
		if !ok || t == nil {
			continue
		}
		request := !got.reply && t.route.answeredBy(e)
		if !got.reply && !request {
			rx.misdelivered(t, e)
		}
		if request && t.Kind == history.ICMP && t.Closed == 0 {
			rx.inspect(t, arrival{got.number, addressOf(peer), got.data})
		}
		if sent != nil {
			sent.requested, sent.replied = sent.requested || request, sent.replied || got.reply && t.from == e
			if sent.requested && sent.replied {
				rx.prober.arrive(t, sent)
			}
		}
	}
}
