package watch

import (
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

const (
	// leastSpin is how long a service must be busy, whatever the bound, before that is more than a burst of work.
	leastSpin = 5 * time.Second
	// recentLooks is how many looks at a service decide whether it rests.
	recentLooks = 30
)

// looks holds whether a service was busy at each of the last few.
type looks []bool

// rests reports whether it was idle at a third of them, and at two at least.
func (l looks) rests() bool {
	idle := len(slices.DeleteFunc(slices.Clone(l), func(busy bool) bool { return busy }))
	return idle >= 2 && 3*idle >= len(l)
}

// Rest records the services that do not come to rest within the bound, though no fault is in their way.
func (w *Watcher) Rest() {
	c := w.newCheck(history.Survive, 0)
	w.findSpins(max(c.Bound, leastSpin), c.Excused)
}

// Wait lets time pass. If that is longer than the bound, it records the services that are busy all through
// the last of it, even if a fault is in their way: waiting for its end takes no processor.
func (w *Watcher) Wait(lasts time.Duration) {
	end := time.Now().Add(lasts)
	if lasts > leastSpin {
		if longest := max(w.newCheck(history.Survive, 0).Bound, leastSpin); lasts > longest {
			time.Sleep(lasts - longest)
			w.findSpins(longest, nil)
		}
	}
	time.Sleep(time.Until(end))
}

// findSpins asks whether services want a processor, which a busy machine cannot hide. One that rests costs
// two looks. One that has ended meanwhile was busy starting, and is judged by its exit.
func (w *Watcher) findSpins(longest time.Duration, excused []string) {
	type suspect struct {
		service     *topology.Service
		pid         int
		looks       looks
		first, used time.Duration
	}
	from := w.record.Now()
	var suspects []*suspect
	for _, h := range w.driver.Lab.Hosts() {
		for _, service := range h.Services() {
			if !service.Config().OfTheLab() && !slices.Contains(excused, h.ID) {
				suspects = append(suspects, &suspect{service: service, pid: service.PID()})
			}
		}
	}
	for round := 0; len(suspects) > 0 && (round < recentLooks || w.record.Now() < from+longest); round++ {
		time.Sleep(time.Duration(min(round, 10)) * time.Millisecond)
		suspects = slices.DeleteFunc(suspects, func(s *suspect) bool {
			busy, used := s.service.Processes().Load()
			if round == 0 {
				s.first = used
			}
			s.looks, s.used = append(s.looks[max(0, len(s.looks)+1-recentLooks):], busy), used-s.first
			return s.looks.rests() || s.service.PID() != s.pid
		})
	}
	for _, s := range suspects {
		w.record.Add(history.Event{Spin: &history.Spin{
			Host: s.service.Host().ID, Service: s.service.Config().Name, From: from, To: w.record.Now(), Used: s.used,
		}})
	}
}
