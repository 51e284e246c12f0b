package steps

import (
	"maps"
	"sync"
)

// memory is what one step notes for a later one. Its zero value is ready for concurrent use.
type memory[K comparable, V any] struct {
	mu    sync.Mutex
	notes map[K]V
}

func (m *memory[K, V]) set(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.notes == nil {
		m.notes = map[K]V{}
	}
	m.notes[key] = value
}

func (m *memory[K, V]) get(key K) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.notes[key]
}

// take returns a note, and forgets it.
func (m *memory[K, V]) take(key K) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.notes, key)
	return m.notes[key]
}

func (m *memory[K, V]) all() map[K]V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.notes)
}
