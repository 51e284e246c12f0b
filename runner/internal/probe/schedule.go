package probe

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	// budget is the packets of one tick. A userspace switch spends up to 80µs on a packet, so 3,000 a
	// second across two switches take about half a core.
	budget = 30
	// A survey gets extra packets a tick more, but only while fewer than backlog paths in rotation are
	// waiting for a probe. So it goes as fast as the switches do, and never fills their sockets.
	extra   = 70
	backlog = 40
	// batchTicks is how many ticks' worth of the rotation is sent at once. Most of a packet's cost is
	// waking the switch, and a batch shares that.
	batchTicks = 4
	// crowded is the slowdown from which a round of all paths may outlast a check's hold time.
	crowded = 1.2
	// rest is the least time between two probes of a path that seems down, and longRest of any other in rotation.
	rest     = 50 * time.Millisecond
	longRest = 250 * time.Millisecond
	// falterFor is how long a path that has stopped delivering gets no rest. It covers the default budget of hitless.
	falterFor = 150 * time.Millisecond
)

// packets is about how many packets a probe of each kind takes.
var packets = map[history.Kind]int{
	history.UDP: 1, history.FullMTU: 1, history.Flow: 1, history.Denied: 1, history.DeniedTCP: 1, history.DeniedICMP: 1,
	history.ICMP: 2, history.Underlay: 2, history.Management: 2, history.HeldTCP: 2, history.Broadcast: 3, history.NewTCP: 6,
	history.Fragmented: 3, history.Flooded: 6, history.Bulk: 40, history.Renewal: 2, history.Query: 2,
}

// schedule spends the probing budget: first on the paths that are watched closely, then on those
// that seem down, whose recovery the verdict waits for, then on the urgent, and then on all in turn.
type schedule struct {
	close    []*path
	rotation []*path
	// sampled holds the paths that stand for their kind where a budget is to be judged. They are probed every so often.
	sampled []*path
	every   time.Duration
	// pressed holds those that are probed as often as the close ones, but give no times.
	pressed []*path
	// onDemand holds those that have no turn in the rotation.
	onDemand []*path
	// steady holds the paths that are probed as often as they may be, whatever the rotation does.
	steady []*path
	// urgent holds the paths that are new, or that Survey has asked for, until each has had a probe.
	urgent []*path
	// surveying is set from Survey to EndSurvey, in a large lab. surveyed is when that began.
	surveying bool
	surveyed  time.Duration
	// The turns are positions in rotation and steady.
	turn, suspectTurn, steadyTurn int
	// relaxed is set while the close paths have nothing to time.
	relaxed bool
	// rushed is set while a check only waits for the rotation.
	rushed bool
	// silent is set while the workloads are meant to be idle.
	silent bool
	// sparse is set if the close paths go only with each batch.
	sparse bool
	// credit is what is left of the budget. An overdraft is carried over.
	credit int
	// served is when the close paths last had their turn, and sinceBatch counts the ticks since the others had.
	served     time.Duration
	sinceBatch int
}

// SparsePeriod takes the place of Period after Thin.
const SparsePeriod = batchTicks * Period

// Thin has the closely watched paths probed only with each batch of the rotation, so that the switches wake a
// quarter as often. The others take a quarter of their turns, unless a check waits for them. The history records
// both spacings, as it does on a crowded machine.
func (p *Prober) Thin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schedule.sparse = true
}

func (s *schedule) add(t *path) {
	if t.Kind.OnDemand() {
		s.onDemand = append(s.onDemand, t)
		return
	}
	s.rotation, s.urgent = append(s.rotation, t), append(s.urgent, t)
	// A rule's short lapse must show, and so must one stale flow to a service among those of all source ports.
	if t.Kind == history.Broadcast || t.Kind.Forbidden() && t.Route != nil || t.Kind == history.UDP && t.Offer() == history.Service {
		s.steady = append(s.steady, t)
	}
}

func (s *schedule) tick(p *Prober, send func(*path)) {
	// On a crowded machine the probes must leave the implementation its share, so they get fewer. The
	// resolution shows it.
	slowdown := max(1, p.crowding.slowdown)
	watching := float64((p.now-s.served).Round(Period)/Period) >= s.pause(slowdown)
	s.sinceBatch++
	// In a check's last round it has settled, so the rotation gets all that is left unless the switches fall behind.
	rushing := s.rushed && len(p.waiting) < len(s.close)+len(s.sampled)+backlog/2
	spare := budget - s.watchCost()
	if !rushing {
		spare = int(float64(spare) / slowdown)
	} else if !watching {
		spare += len(s.close) + len(s.pressed)
	}
	s.credit += max(spare, budget/4)
	if watching {
		s.served = p.now
		s.watch(p, send)
		for _, t := range s.pressed {
			send(t)
		}
		for _, t := range s.sampled {
			if p.now-t.lastSent >= s.every-Period/2 {
				send(t)
			}
		}
	}
	if s.surveying && len(p.waiting) < len(s.close)+len(s.sampled)+backlog {
		s.credit += extra
	} else if !watching && !rushing || s.sinceBatch < batchTicks {
		return
	}
	rested := func(t *path) bool { return !t.close && !t.muted && (t.numbered == 0 || p.now-t.lastSent >= rest) }
	pay := func(t *path) {
		s.credit -= packets[t.Kind]
		send(t)
	}
	share := s.credit
	s.spend(s.steady, &s.steadyTurn, share/2, rested, pay)
	s.spend(s.rotation, &s.suspectTurn, share/3, func(t *path) bool {
		return rested(t) && p.suspect(t) || !t.close && !t.muted && p.faltering(t)
	}, pay)
	s.hurry(p.roomForHeavy(), rested, pay)
	between := longRest
	if s.sparse && !s.rushed && !s.surveying {
		between *= batchTicks
	}
	s.spend(s.rotation, &s.turn, 0, func(t *path) bool {
		return rested(t) && (t.numbered == 0 || p.now-t.lastSent >= between || p.suspect(t))
	}, pay)
	s.credit, s.sinceBatch = min(s.credit, 0), 0
}

// hurry probes the urgent paths while the credit lasts. The heavy ones that find no room keep their place.
func (s *schedule) hurry(room int, rested func(*path) bool, pay func(*path)) {
	var kept []*path
	for ; len(s.urgent) > 0 && s.credit > 0; s.urgent = s.urgent[1:] {
		switch t := s.urgent[0]; {
		case !rested(t):
		case t.weight() > 0 && room <= 0:
			kept = append(kept, t)
		default:
			room -= t.weight()
			pay(t)
		}
	}
	if kept != nil {
		s.urgent = append(kept, s.urgent...)
	}
}

// pause is the least periods between two turns of the close paths. It must leave room for a stall within a budget.
func (s *schedule) pause(slowdown float64) float64 {
	periods := slowdown - 2
	if len(s.sampled) > 0 {
		periods = min(periods, batchTicks)
	}
	if s.sparse {
		periods = max(periods, batchTicks)
	}
	return periods
}

// watch probes the close paths, or gives their packets to the rest.
func (s *schedule) watch(p *Prober, send func(*path)) {
	if s.relaxed && p.crowding.slowdown > crowded && p.now-p.crowding.probed < batchTicks*Period-Period/2 {
		s.credit += len(s.close)
		return
	}
	p.crowding.space(p.now)
	for _, t := range s.close {
		send(t)
	}
}

// watchCost is the packets that a tick spends outside the rotation.
func (s *schedule) watchCost() int {
	var sampled time.Duration
	for _, t := range s.sampled {
		sampled += time.Duration(packets[t.Kind]) * Period
	}
	return len(s.close) + len(s.pressed) + int((sampled+s.every-1)/max(s.every, Period))
}

// spend probes the wanted paths from turn on, until only keep is left of the credit.
func (s *schedule) spend(paths []*path, turn *int, keep int, wanted func(*path) bool, pay func(*path)) {
	for range paths {
		if s.credit <= keep {
			return
		}
		if *turn = (*turn + 1) % len(paths); wanted(paths[*turn]) {
			pay(paths[*turn])
		}
	}
}

func (s *schedule) forget(gone func(*path) bool) {
	s.close, s.rotation = slices.DeleteFunc(s.close, gone), slices.DeleteFunc(s.rotation, gone)
	s.sampled, s.pressed = slices.DeleteFunc(s.sampled, gone), slices.DeleteFunc(s.pressed, gone)
	s.onDemand = slices.DeleteFunc(s.onDemand, gone)
	s.steady, s.urgent = slices.DeleteFunc(s.steady, gone), slices.DeleteFunc(s.urgent, gone)
}
