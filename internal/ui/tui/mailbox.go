package tui

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// A mailbox carries functions to the goroutine that owns the state. Posting never waits.
type mailbox struct {
	ready chan struct{}

	mu    sync.Mutex
	queue []func()
}

func (m *mailbox) post(do func()) {
	m.mu.Lock()
	m.queue = append(m.queue, do)
	m.mu.Unlock()
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// deliver runs all that has been posted, in order.
func (m *mailbox) deliver() {
	m.mu.Lock()
	queue := m.queue
	m.queue = nil
	m.mu.Unlock()
	for _, do := range queue {
		do()
	}
}

// spawn runs do in a goroutine. Its panic is raised again in the owner, which restores the terminal.
func (m *mailbox) spawn(do func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
				m.post(func() { panic(report) })
			}
		}()
		do()
	}()
}
