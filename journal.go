package kerf

import (
	"slices"
	"sync"
)

// A Journal stores a session. It only grows. Its methods may be called concurrently.
type Journal interface {
	// Entries returns all that was appended, oldest first. It is called at every
	// step, so it should not copy; callers do not modify the slice.
	Entries() History
	// Append stores entries. The Agent acts on them as soon as it returns nil,
	// so by then they must survive a crash.
	Append(entries ...Entry) error
}

// MemoryJournal is a Journal that lasts as long as the process. Its zero value is empty.
type MemoryJournal struct {
	mu      sync.Mutex
	entries History
}

// Entries implements Journal.
func (m *MemoryJournal) Entries() History {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.entries)
}

// Append implements Journal.
func (m *MemoryJournal) Append(entries ...Entry) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = append(m.entries, entries...)
	return nil
}
