package tty

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// A Mailbox carries functions to the goroutine that owns the state. Posting never waits.
type Mailbox struct {
	ready chan struct{}

	mu    sync.Mutex
	queue []func()
}

// NewMailbox returns an empty Mailbox.
func NewMailbox() *Mailbox { return &Mailbox{ready: make(chan struct{}, 1)} }

// Ready yields a value when there is something to deliver.
func (m *Mailbox) Ready() <-chan struct{} { return m.ready }

// Post has the owner run do.
func (m *Mailbox) Post(do func()) {
	m.mu.Lock()
	m.queue = append(m.queue, do)
	m.mu.Unlock()
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// Deliver runs all that has been posted, in order.
func (m *Mailbox) Deliver() {
	m.mu.Lock()
	queue := m.queue
	m.queue = nil
	m.mu.Unlock()
	for _, do := range queue {
		do()
	}
}

// Spawn runs do in a goroutine. Its panic is raised again in the owner, which restores the terminal.
func (m *Mailbox) Spawn(do func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
				m.Post(func() { panic(report) })
			}
		}()
		do()
	}()
}
