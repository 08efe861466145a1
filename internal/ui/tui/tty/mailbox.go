package tty

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// A Mailbox carries functions to the goroutine that owns the state. Posting never waits.
type Mailbox struct {
	ready, urgent chan struct{}

	mu    sync.Mutex
	queue []func()
}

// NewMailbox returns an empty Mailbox.
func NewMailbox() *Mailbox {
	return &Mailbox{ready: make(chan struct{}, 1), urgent: make(chan struct{}, 1)}
}

// Ready yields a value when there is something to deliver.
func (m *Mailbox) Ready() <-chan struct{} { return m.ready }

// Post has the owner run do.
func (m *Mailbox) Post(do func()) {
	m.mu.Lock()
	m.queue = append(m.queue, do)
	m.mu.Unlock()
	signal(m.ready)
}

// Hurry is Post for what the user waits to see, such as a key.
func (m *Mailbox) Hurry(do func()) {
	m.Post(do)
	signal(m.urgent)
}

// Gather lets more mail come for a while, unless some is in a hurry.
func (m *Mailbox) Gather(wait time.Duration) {
	select {
	case <-m.urgent:
	case <-time.After(wait):
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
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
