// Package session is one conversation with the coding agent. A Session owns its journal, its turn and its queue,
// and serves any number of clients through package protocol. Nothing here prints, or reads the process's environment.
//
// Read it in this order:
//
//	commands.go, queries.go   what each command does
//	scheduler.go              one turn or command at a time
//	queue.go, queuefile.go    the messages that wait for a turn's next step
//	leftover.go, plan.go      the messages and the plan that outlive a process
//	turn.go, run.go           a turn, from a prompt to its ending
//	agents.go, agent.go       the agents, and the one function that builds them
//	model.go, economy.go      choosing models; keeping their caches warm, and compacting by price
//	fallback.go               going on when a model fails
//	call.go                   a tool call, from approval to result
//	open.go                   how the parts are opened and closed
//
// # Locks
//
// No client's code runs under any lock. One that is higher in this list may be held while a lower one is taken,
// and never the other way round:
//
//  1. The right to ask, in package approval. It is held while a question is open, and only a call that must ask waits for it.
//  2. run.mergeLock, and below it the locks of an undo.Tracker.
//  3. A sub-agent's kerf.Agent, and below it that sub-agent's record.Events.
//  4. The session's kerf.Agent, held to append to the journal, and below it the session's record.Events.
//  5. scheduler.mu or questions.mu.
//  6. The events.Hub, and below it one subscription.
//
// The locks of the settings, the model pool, the gate's rules and the prompt builder are held for no call that takes one of these.
package session

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/secretfiles"
	"github.com/kerf/kerf/internal/model/economy"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/approval"
	"github.com/kerf/kerf/internal/session/events"
	"github.com/kerf/kerf/internal/session/prompt"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// Options says what session to open. A session in a process of its own is given them as JSON.
type Options struct {
	Dir        string          // the workspace; "" is a resumed session's own, or else the current folder
	Env        config.Env      `json:"-"`
	Flags      config.Settings // they beat every other source
	ConfigFile string          // more settings, which only Flags beat; or ""
	Resume     string          // "" for a new session; sessions.Latest; an id or its start; or a file to import
	Version    string

	Trust, Yolo, Plan bool
	Only              []string // the globs of what its turns may change; none is the session's own scope
	TestsMayChange    bool     // the check is not held to the tests as they were
	KeepJobs          bool     // what the model's commands start outlives Kerf
	OutputSchema      string   // a JSON Schema that each answer must fit, or ""
	Worktree          bool     // work in a copy of the folder, as a resumed session that did so does anyway
	Attempt           *Attempt `json:"-"`
	AppendSystem      string   // instructions to add to the system prompt
	Favourite         string   // the model to start with, if nothing else names one
	Features          protocol.Features
	StartsAlone       bool // no client follows protocol.OpStart, so nothing is asked during it

	Outputs  []*os.File   `json:"-"` // where clients print, which may be files in the workspace
	ErrorLog *errlog.File `json:"-"` // is told the keys to mask; may be nil
	// Unlocking, if not nil, is called as the session closes, just before another process can open it.
	Unlocking func() `json:"-"`

	// What a program in the same process may bring of its own.
	Editor   files.Editor `json:"-"`
	Tools    []kerf.Tool  `json:"-"`
	MCP      []mcp.Server
	Model    kerf.Model   `json:"-"`
	Journal  kerf.Journal `json:"-"`
	System   string       // replaces the base prompt
	Endpoint config.Endpoint
}

// A Session implements protocol.Session.
type Session struct {
	options   Options
	catalog   func() tool.Set // made at its first use
	events    *events.Hub
	scheduler *scheduler
	questions *questions

	// The parts. They are set by protocol.OpStart, and stay the same once started is true.
	started  atomic.Bool
	stored   *sessions.Opened
	log      *record.Log
	settings *settings.Settings
	models   *pool.Pool
	keeper   economy.Keeper // of the main agent's cache
	// takenOver is the model that works in the main one's place for the running turn, or nil.
	takenOver atomic.Pointer[pool.Model]
	gate      *approval.Gate
	written   *secretfiles.Written
	services  *project.Services
	origin    *project.Folder // the user's
	folder    *project.Folder // to work in: origin, or a copy of it
	prompt    *prompt.Builder

	waitingHooks  waitingHooks
	skillCommands skillCommands
	startHooksRan bool // only a turn reads or sets it
	detached      atomic.Bool

	closing   sync.Once
	closers   []func() error
	unapplied string // the worktree, if the session has closed with work in it
}

// New returns a session that has opened nothing yet, so that its clients can subscribe before they send protocol.OpStart.
func New(options Options) *Session {
	s := &Session{options: options, catalog: sync.OnceValue(project.Catalog)}
	s.events = events.NewHub(s.describe)
	s.scheduler = &scheduler{events: s.events}
	s.questions = &questions{events: s.events, asked: s.callUser}
	return s
}

// Folder returns where a session that has started keeps its files, other than its journal.
func (s *Session) Folder() string { return s.stored.Dir }

// Detach says that the session's owner has left with its id. So it stays on disk, even if its first message is refused.
func (s *Session) Detach() { s.detached.Store(true) }

// Subscribe implements protocol.Session.
func (s *Session) Subscribe(afterSeq int) protocol.Subscription { return s.events.Subscribe(afterSeq) }

// Do implements protocol.Session.
func (s *Session) Do(ctx context.Context, command protocol.Command) (protocol.Result, error) {
	result, err := s.dispatch(ctx, command)
	if err != nil {
		return result, errorFor(err)
	}
	return result, nil
}

// start opens the session's parts, or else closes the session.
func (s *Session) start(ctx context.Context) (protocol.Result, error) {
	if s.started.Load() {
		return protocol.Result{}, errors.New("the session has already started")
	}
	work, err := s.scheduler.begin(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	err = s.open(work.ctx)
	s.started.Store(err == nil)
	event := s.scheduler.end(work)
	if err != nil {
		result, closing := s.close(true)
		return result, errors.Join(err, closing)
	}
	return protocol.Result{Event: event}, nil
}

// close waits for the running work, and ends all that the session started. Only its first call can fail.
// Unless the session is interrupted, the user is leaving it, and so no plan waits for them any more.
func (s *Session) close(interrupted bool) (result protocol.Result, err error) {
	s.scheduler.close()
	s.closing.Do(func() {
		if !interrupted && s.started.Load() {
			s.dropPlan()
		}
		s.keeper.Stop()
		s.waitingHooks.stop()
		err = s.closeParts()
		result.Event = s.events.Publish(protocol.Event{Kind: protocol.EventChanged})
		s.events.Close()
	})
	result.Unapplied = s.unapplied
	return result, err
}

// publish passes an event of the main agent's on to the clients.
func (s *Session) publish(event kerf.Event) {
	if _, ok := event.(kerf.Running); ok {
		return // runCall publishes it, with the call's description
	}
	s.events.Publish(protocol.FromCore(event))
}

// Redact masks the secrets that the session knows, in text that is stored or shown.
func (s *Session) Redact(text string) string { return s.settings.Secrets().Redact(text) }

// errorFor gives an error the kind by which a client tells what to do about it.
func errorFor(err error) *protocol.Error {
	_, badUsage := errors.AsType[*config.UsageError](err)
	_, badName := errors.AsType[*sessions.NameError](err)
	_, inUse := errors.AsType[*journal.InUseError](err)
	_, isAttempt := errors.AsType[*AttemptError](err)
	switch {
	case inUse:
		return protocol.NewError(protocol.KindInUse, err)
	case isAttempt:
		return protocol.NewError(protocol.KindAttempt, err)
	case errors.Is(err, config.ErrNoKey):
		return protocol.NewError(protocol.KindNoKey, err)
	case badUsage || badName:
		return protocol.NewError(protocol.KindUsage, err)
	}
	return protocol.NewError(protocol.KindFailed, err)
}
