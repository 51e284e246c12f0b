package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconverge/reconverge/reports/history"
)

// reconnecting follows the connections through one check.
type reconnecting struct {
	*Connections
	looked bool
}

// look brings a check's reconnections up to date, and reports whether they have changed. It reads the
// lab at the check's start, at its last moment, and in between only while it has something to learn.
func (r *reconnecting) look(c *history.Check, last bool) (changed bool, err error) {
	if r == nil {
		return false, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := c.Baseline || slices.ContainsFunc(c.Reconnections, func(r history.Reconnection) bool { return r.At == 0 })
	if r.looked && (!last && (!waiting || r.now() < r.next) || !waiting && r.now() > c.Clock+c.Bound) {
		return false, nil
	}
	r.looked = true
	if err := r.read(); err != nil || c.Baseline {
		return false, err
	}
	list := reconnections(*c, r.awaited(c.Excused))
	changed, c.Reconnections = !slices.Equal(list, c.Reconnections), list
	return changed, nil
}

// reconnections lists the links that are away, or have come back since the check's steps began. One that
// the check has seen come back keeps that time, so a program that often renews its connection holds nothing up.
func reconnections(c history.Check, since map[link]time.Duration) (list []history.Reconnection) {
	for _, r := range c.Reconnections {
		if l := (link{r.Host, r.Service, r.To}); r.At != 0 && since[l] != 0 {
			since[l] = r.At
		}
	}
	for l, at := range since {
		if at == 0 || at > c.Since {
			list = append(list, history.Reconnection{Host: l.host, Service: l.service, To: l.to, At: at})
		}
	}
	slices.SortFunc(list, func(a, b history.Reconnection) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Service, b.Service), cmp.Compare(a.To, b.To))
	})
	return list
}
