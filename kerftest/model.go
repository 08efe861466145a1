// Package kerftest tests agents offline. [Model] plays a script in place of a language
// model; [Server] does so over HTTP, in the wire protocols of real providers.
package kerftest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/kerf/kerf"
)

// A Step answers one request.
type Step func(req kerf.Request) (kerf.Reply, error)

// Say is a Step that answers with text.
func Say(text string) Step { return Reply(kerf.Reply{Text: text}) }

// Call is a Step that calls one tool. Args is a JSON object.
func Call(tool, args string) Step {
	return Reply(kerf.Reply{Calls: []kerf.Call{{Name: tool, Args: json.RawMessage(args)}}})
}

// Reply is a Step that gives a whole reply.
func Reply(reply kerf.Reply) Step {
	return func(kerf.Request) (kerf.Reply, error) { return reply, nil }
}

// Fail is a Step that fails. Give it a *kerf.ModelError to imitate a provider.
func Fail(err error) Step {
	return func(kerf.Request) (kerf.Reply, error) { return kerf.Reply{}, err }
}

// Model is a kerf.Model that answers each request with its next Step,
// and fails when it has none left. It is safe for concurrent use.
type Model struct {
	mu       sync.Mutex
	steps    []Step
	requests []kerf.Request
}

// NewModel returns a Model that plays steps in order.
func NewModel(steps ...Step) *Model { return &Model{steps: steps} }

// Generate implements kerf.Model.
func (m *Model) Generate(_ context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
	m.mu.Lock()
	n := len(m.requests)
	m.requests = append(m.requests, req)
	m.mu.Unlock()
	if n >= len(m.steps) {
		return kerf.Reply{}, fmt.Errorf("kerftest: request %d is past the script's %d steps", n+1, len(m.steps))
	}
	reply, err := m.steps[n](req)
	if reply.Thinking != "" {
		emit(kerf.ThinkingDelta{Text: reply.Thinking})
	}
	if reply.Text != "" {
		emit(kerf.TextDelta{Text: reply.Text})
	}
	return reply, err
}

// Requests returns the requests received so far.
func (m *Model) Requests() []kerf.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}
