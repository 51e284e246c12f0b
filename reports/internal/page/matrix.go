package page

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reconverge/reconverge/reports/history"
)

const (
	// With more endpoints than this, a row and a column stand for a whole node.
	endpointLimit = 32
	matrixPoints  = 150_000
	markLimit     = 2000
)

// matrix says who reaches whom.
type matrix struct {
	ByNode bool         `json:"byNode"`
	Kinds  []string     `json:"kinds"`
	Units  []unit       `json:"units"`
	Cells  []matrixCell `json:"cells"`
	Marks  []mark       `json:"marks"`
}

type unit struct {
	Name string `json:"name"`
	Node string `json:"node"`
	Host bool   `json:"host,omitempty"`
}

type matrixCell struct {
	From   int     `json:"from"`
	To     int     `json:"to"`
	Series []point `json:"series"`
}

// A mark is on the pair between which a packet went that should not have, for as long as that stands.
type mark struct {
	From    int     `json:"from"`
	To      int     `json:"to"`
	What    string  `json:"what"`
	Since   float64 `json:"since"`
	Until   float64 `json:"until"`
	Excused bool    `json:"excused,omitempty"`
}

func newMatrix(states *pathStates) *matrix {
	h := states.h
	if len(h.Paths) == 0 {
		return nil
	}
	m := &matrix{Kinds: states.kinds[:min(len(states.kinds), kindBits)], Cells: []matrixCell{}, Marks: []mark{}}
	drawn, sightings := make([]bool, len(h.Endpoints)), states.sightings()
	var shown []int
	for i, p := range h.Paths {
		if len(states.intervals(i)) > 0 {
			shown, drawn[p.From], drawn[p.To] = append(shown, i), true, true
		}
	}
	for _, s := range sightings {
		drawn[h.Paths[s.path].From], drawn[s.receiver] = true, true
	}
	// An endpoint that was recreated keeps its name, and so its row.
	unitOf := func(e history.Endpoint) unit {
		switch {
		case e.Outside:
			return unit{Name: text(e.Name)}
		case e.Service:
			return unit{Name: text(e.Name + " service")}
		case m.ByNode:
			return unit{Name: text(e.Node), Node: text(e.Node)}
		}
		return unit{text(e.Name), text(e.Node), e.Host}
	}
	if m.Units = units(h, drawn, unitOf); len(m.Units) > endpointLimit {
		m.ByNode = true
		m.Units = units(h, drawn, unitOf)
	}
	index := make([]int, len(h.Endpoints))
	for i, e := range h.Endpoints {
		index[i] = slices.Index(m.Units, unitOf(e))
	}
	paths := map[[2]int][]int{}
	for _, i := range shown {
		key := [2]int{index[h.Paths[i].From], index[h.Paths[i].To]}
		paths[key] = append(paths[key], i)
	}
	limit := min(max(matrixPoints/max(1, len(paths)), 8), 200)
	for _, key := range slices.SortedFunc(maps.Keys(paths), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		m.Cells = append(m.Cells, matrixCell{key[0], key[1], series(states.intervals(paths[key]...), limit)})
	}
	for _, s := range sightings {
		m.mark(index[h.Paths[s.path].From], index[s.receiver], s)
	}
	return m
}

// mark takes sightings in the order of their times.
func (m *matrix) mark(from, to int, s sighting) {
	i := slices.IndexFunc(m.Marks, func(k mark) bool {
		return k.From == from && k.To == to && k.What == s.what && k.Excused == s.excused && k.Until >= ms(s.from)
	})
	if i >= 0 {
		m.Marks[i].Until = ms(s.to)
	} else if len(m.Marks) < markLimit {
		m.Marks = append(m.Marks, mark{from, to, s.what, ms(s.from), ms(s.to), s.excused})
	}
}

// units lists those of the drawn endpoints, node by node in the lab's order, and then those on no node.
func units(h *history.History, drawn []bool, unitOf func(history.Endpoint) unit) []unit {
	var list []unit
	for i, e := range h.Endpoints {
		if u := unitOf(e); drawn[i] && !slices.Contains(list, u) {
			list = append(list, u)
		}
	}
	place := map[string]int{"": len(h.Hosts)}
	for i, host := range h.Hosts {
		place[text(host.ID)] = i
	}
	slices.SortStableFunc(list, func(a, b unit) int { return cmp.Compare(place[a.Node], place[b.Node]) })
	return list
}
