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
// It asks whether they want a processor, which a busy machine cannot hide. One that rests costs two looks.
func (w *Watcher) Rest() {
	type suspect struct {
		service     *topology.Service
		looks       looks
		first, used time.Duration
	}
	c, from := w.newCheck(history.Survive, 0), w.record.Now()
	var suspects []*suspect
	for _, h := range w.driver.Lab.Hosts() {
		for _, service := range h.Services() {
			if !service.Config().OfTheLab() && !slices.Contains(c.Excused, h.ID) {
				suspects = append(suspects, &suspect{service: service})
			}
		}
	}
	for round := 0; len(suspects) > 0 && (round < recentLooks || w.record.Now() < from+max(c.Bound, leastSpin)); round++ {
		time.Sleep(time.Duration(min(round, 10)) * time.Millisecond)
		suspects = slices.DeleteFunc(suspects, func(s *suspect) bool {
			busy, used := s.service.Processes().Load()
			if round == 0 {
				s.first = used
			}
			s.looks, s.used = append(s.looks[max(0, len(s.looks)+1-recentLooks):], busy), used-s.first
			return s.looks.rests()
		})
	}
	for _, s := range suspects {
		w.record.Add(history.Event{Spin: &history.Spin{
			Host: s.service.Host().ID, Service: s.service.Config().Name, From: from, To: w.record.Now(), Used: s.used,
		}})
	}
}
