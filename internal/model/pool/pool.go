// Package pool holds a session's models, gives them out by role, and builds the chain of wrappers around each.
package pool

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/model/callfix"
	"github.com/kerf/kerf/internal/model/loopguard"
	"github.com/kerf/kerf/internal/model/provider"
)

// A Role is what a model is used for. A role that has no model of its own gets that of Main.
type Role string

// The roles.
const (
	Main     Role = "main"     // the conversation with the user
	SubAgent Role = "subagent" // work that the main agent hands on
	Review   Role = "review"   // looking for faults in a change
)

// A Model is a connected model, and what is known of it before it is asked anything.
type Model struct {
	kerf.Model
	Name string // PROVIDER/ID
	Info provider.Info
	// Substitute is the Name of the model to use if this one needs data retention that the account lacks, or "".
	Substitute string
}

// A Group is several sessions that work on one task, within one set of limits.
type Group interface {
	// Wrap returns the model through which a session of the group makes its requests to the model of that name.
	Wrap(name string, model kerf.Model) kerf.Model
	Limits() *Limits
}

// A Pool is safe for concurrent use.
type Pool struct {
	history  func() kerf.History
	cacheKey string
	group    Group

	mu        sync.Mutex
	models    map[Role]Model
	fallbacks []Model
	opened    []io.Closer // a run may still be using a model that has been replaced
}

// New returns a Pool with no model yet, for the session with that history.
// cacheKey tells a provider which requests start alike. group is nil for a session that works alone.
func New(history func() kerf.History, cacheKey string, group Group) *Pool {
	return &Pool{history: history, cacheKey: cacheKey, group: group, models: map[Role]Model{}}
}

// Connect opens a model, which stays open until Close. It serves no role until it is given to Assign.
func (p *Pool) Connect(ctx context.Context, name string, config provider.Config) (Model, error) {
	config.CacheKey = p.cacheKey
	model, info, err := provider.Open(ctx, config)
	if err != nil {
		return Model{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opened = append(p.opened, model)
	return Model{Model: model, Name: name, Info: info}, nil
}

// Assign makes model the one for role.
func (p *Pool) Assign(role Role, model Model) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.models[role] = model
}

// Replace gives model every role that the model of that name has.
func (p *Pool) Replace(name string, model Model) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for role, old := range p.models {
		if old.Name == name {
			p.models[role] = model
		}
	}
}

// SetFallbacks names the models that take over, in order, from one of any role that fails.
func (p *Pool) SetFallbacks(models []Model) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fallbacks = models
}

// Fallback returns the first fallback whose name is not among failed.
func (p *Pool) Fallback(failed []string) (Model, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, model := range p.fallbacks {
		if !slices.Contains(failed, model.Name) {
			return model, true
		}
	}
	return Model{}, false
}

// Find returns the model of that name, if it has a role or is a fallback.
func (p *Pool) Find(name string) (Model, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, model := range slices.AppendSeq(slices.Clone(p.fallbacks), maps.Values(p.models)) {
		if model.Name == name {
			return model, true
		}
	}
	return Model{}, false
}

// Model returns the model for role, without wrappers.
func (p *Pool) Model(role Role) Model {
	p.mu.Lock()
	defer p.mu.Unlock()
	if model, ok := p.models[role]; ok {
		return model
	}
	return p.models[Main]
}

// Wrapped returns the model for role as an agent uses it. gateway leads to the tools that a request does not list.
func (p *Pool) Wrapped(role Role, budget *Budget, gateway callfix.Gateway) Model {
	return p.Wrap(p.Model(role), budget, gateway)
}

// Wrap is Wrapped for any model that Connect has returned.
func (p *Pool) Wrap(wrapped Model, budget *Budget, gateway callfix.Gateway) Model {
	model := failOnPanic(wrapped.Model)
	if p.group != nil {
		model = p.group.Wrap(wrapped.Name, model)
	}
	model = budget.limits.enforce(model, wrapped.Info)
	model = loopguard.Stream(model)
	model = callfix.Wrap(model, gateway)
	wrapped.Model = model
	return wrapped
}

// failOnPanic makes a model's panic the failure of its request.
func failOnPanic(model kerf.Model) kerf.Model {
	return kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (_ kerf.Reply, err error) {
		defer errlog.Recover("the request to the model", &err)
		return model.Generate(ctx, req, emit)
	})
}

// Window returns the main model's context window in tokens, with what the server's refusals have taught.
func (p *Pool) Window() int {
	model := p.Model(Main)
	return p.history().Window(model.Name, model.Info.Window)
}

// MaxResult returns how many bytes of text a tool's result may have: about an eighth of the window.
func (p *Pool) MaxResult() int { return min(max(p.Window()/2, 4<<10), 48<<10) }

// Close closes the connections of each model that Connect has opened.
func (p *Pool) Close() error {
	p.mu.Lock()
	opened := p.opened
	p.mu.Unlock()

	var err error
	for _, model := range opened {
		err = errors.Join(err, model.Close())
	}
	return err
}
