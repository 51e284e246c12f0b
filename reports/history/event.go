package history

import "slices"

// Event is an addition to a history, as a sandbox streams it. One field is set.
type Event struct {
	Lab         *Lab           `json:",omitempty"`
	Host        *Host          `json:",omitempty"`
	Endpoint    *Endpoint      `json:",omitempty"`
	Migrated    *Migrated      `json:",omitempty"`
	Paths       []PathUpdate   `json:",omitempty"`
	Step        *Step          `json:",omitempty"`
	Turn        *Turn          `json:",omitempty"`
	Check       *Check         `json:",omitempty"`
	Segment     *Segment       `json:",omitempty"`
	Excuses     []ExcuseUpdate `json:",omitempty"`
	Note        string         `json:",omitempty"`
	Service     *ServiceEvent  `json:",omitempty"`
	Spin        *Spin          `json:",omitempty"`
	Stall       *Stall         `json:",omitempty"`
	Crowding    *Crowding      `json:",omitempty"`
	Leak        *Sighting      `json:",omitempty"`
	Duplicate   *Sighting      `json:",omitempty"`
	Flaw        *Flaw          `json:",omitempty"`
	Uncovered   string         `json:",omitempty"`
	Snapshot    *Snapshot      `json:",omitempty"`
	Examination *Examination   `json:",omitempty"`
	End         *End           `json:",omitempty"`
}

// Migrated is an endpoint's new node.
type Migrated struct {
	Endpoint int
	Node     string
}

// PathUpdate is the new state of a path. Its spans replace those from the index Kept on.
type PathUpdate struct {
	Index int
	Kept  int `json:",omitempty"`
	Path
}

// ExcuseUpdate is the new state of an excuse. New ones come in the order of their indexes.
type ExcuseUpdate struct {
	Index int
	Excuse
}

// Add applies an event. A step replaces an earlier record with its index.
func (h *History) Add(e Event) {
	switch {
	case e.Lab != nil:
		h.Format, h.Lab = Format, *e.Lab
	case e.Host != nil:
		// A host that comes back with another address is recorded again.
		if at := slices.IndexFunc(h.Hosts, func(known Host) bool { return known.ID == e.Host.ID }); at >= 0 {
			h.Hosts[at] = *e.Host
		} else {
			h.Hosts = append(h.Hosts, *e.Host)
		}
	case e.Endpoint != nil:
		h.Endpoints = append(h.Endpoints, *e.Endpoint)
	case e.Migrated != nil:
		h.Endpoints[e.Migrated.Endpoint].Node = e.Migrated.Node
	case e.Step != nil:
		h.Steps = append(h.Steps[:e.Step.Index], *e.Step)
	case e.Turn != nil:
		h.Turns = append(h.Turns, *e.Turn)
	case e.Check != nil:
		h.Checks = append(h.Checks, *e.Check)
	case e.Segment != nil:
		h.Segments = append(h.Segments, *e.Segment)
	case e.Note != "":
		h.Notes = append(h.Notes, e.Note)
	case e.Service != nil:
		h.Services = append(h.Services, *e.Service)
	case e.Spin != nil:
		h.Spins = append(h.Spins, *e.Spin)
	case e.Stall != nil:
		h.Stalls = append(h.Stalls, *e.Stall)
	case e.Crowding != nil:
		h.Crowding = append(h.Crowding, *e.Crowding)
	case e.Leak != nil:
		h.Leaks = append(h.Leaks, *e.Leak)
	case e.Duplicate != nil:
		h.Duplicates = append(h.Duplicates, *e.Duplicate)
	case e.Flaw != nil:
		h.Flaws = append(h.Flaws, *e.Flaw)
	case e.Uncovered != "":
		h.Uncovered = append(h.Uncovered, e.Uncovered)
	case e.Snapshot != nil:
		h.Snapshots = append(h.Snapshots, *e.Snapshot)
	case e.Examination != nil:
		h.Examination = e.Examination
	case e.End != nil:
		h.End = e.End
	}
	for _, update := range e.Excuses {
		if update.Index == len(h.Excuses) {
			h.Excuses = append(h.Excuses, Excuse{})
		}
		h.Excuses[update.Index] = update.Excuse
	}
	for _, update := range e.Paths {
		for len(h.Paths) <= update.Index {
			h.Paths = append(h.Paths, Path{})
		}
		update.Spans = append(h.Paths[update.Index].Spans[:update.Kept], update.Spans...)
		h.Paths[update.Index] = update.Path
	}
}
