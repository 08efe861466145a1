package egress

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrNoOneToAsk is what Gate.Ask returns in a run that no one attends.
var ErrNoOneToAsk = errors.New("no one is here to approve it")

// A Refusal is a connection that was not made.
type Refusal struct {
	Target Target
	Reason string // a clause
	Rule   string // the rule that would allow it; "" if a deny rule forbids it
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("the sandbox refused a connection to %s: %s", r.Target, r.Reason)
	if r.Rule == "" {
		return text
	}
	return fmt.Sprintf("%s. The user can allow it with --allow '%s', or allow = [%[2]q] in kerf.toml", text, r.Rule)
}

// Refusal returns why the rules alone do not allow t, or nil if they do.
func (r Rules) Refusal(t Target) *Refusal {
	if pattern, forbidden := r.Forbids(t); forbidden {
		return deniedBy(pattern, t)
	}
	if r.Allows(t) {
		return nil
	}
	return &Refusal{Target: t, Reason: "no rule allows it", Rule: t.Pattern().Rule()}
}

// A Gate decides which connections are made. It is safe for concurrent use.
type Gate struct {
	// Rules returns the rules in force. If nil, there are none.
	Rules func() Rules
	// Ask returns nil if the user allows what the pattern names, and otherwise why not, as a clause.
	// Connections that one pattern names share a question. If nil, there is no one to ask.
	Ask func(context.Context, Target, Pattern) error

	mu        sync.Mutex
	questions map[Pattern]*question
}

// A question stays after its answer: a yes for the gate's life, and a no until the command ends.
type question struct {
	answered chan struct{}
	err      error
	withdraw context.CancelFunc
	waiting  int  // connections
	stale    bool // a command has ended since it was put
}

// InForce returns the rules, with what the user has said yes to.
func (g *Gate) InForce() (rules Rules) {
	if g.Rules != nil {
		rules = g.Rules()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	rules.Allow = rules.Allow[:len(rules.Allow):len(rules.Allow)]
	for pattern, q := range g.questions {
		if q.granted() {
			rules.Allow = append(rules.Allow, pattern)
		}
	}
	return rules
}

func (q *question) granted() bool {
	select {
	case <-q.answered:
		return q.err == nil
	default:
		return false
	}
}

// admit returns nil once t is allowed by name. Otherwise it returns a Refusal, or ctx's error.
func (g *Gate) admit(ctx context.Context, t Target) error {
	refusal := g.InForce().Refusal(t)
	if refusal == nil {
		return nil
	}
	if refusal.Rule == "" {
		return refusal
	}
	err := ErrNoOneToAsk
	if g.Ask != nil {
		err = g.await(ctx, t)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	refusal.Reason += ", and " + err.Error()
	return refusal
}

func deniedBy(pattern Pattern, t Target) *Refusal {
	return &Refusal{Target: t, Reason: "the deny rule " + pattern.Rule() + " forbids it"}
}

// await waits for the user's answer. The question outlives a client
// that gives up, because package managers time out and try again.
func (g *Gate) await(ctx context.Context, t Target) error {
	pattern := t.Pattern()
	g.mu.Lock()
	q := g.questions[pattern]
	if q == nil {
		asking, withdraw := context.WithCancel(context.WithoutCancel(ctx))
		q = &question{answered: make(chan struct{}), withdraw: withdraw}
		if g.questions == nil {
			g.questions = map[Pattern]*question{}
		}
		g.questions[pattern] = q
		go func() {
			defer withdraw()
			q.err = g.Ask(asking, t, pattern)
			close(q.answered)
		}()
	}
	q.waiting++
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		q.waiting--
		g.sweep()
	}()
	select {
	case <-q.answered:
		return q.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CommandEnded forgets each no, and withdraws each question once no connection waits for it.
func (g *Gate) CommandEnded() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, q := range g.questions {
		q.stale = true
	}
	g.sweep()
}

func (g *Gate) sweep() {
	for pattern, q := range g.questions {
		if q.stale && q.waiting == 0 && !q.granted() {
			q.withdraw()
			delete(g.questions, pattern)
		}
	}
}
