// Package session assembles the coding agent from its parts, and is the only place that
// picks them. Front ends and package coder drive a Session and show its events; they
// hold no agent logic. Nothing here prints, or reads the process's environment.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/skills"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/shell"
	"github.com/kerf/kerf/internal/tool/web"
)

// Latest is the Options.Resume that means the workspace's most recent session.
const Latest = "latest"

// ErrBusy refuses what cannot be done while a turn runs.
var ErrBusy = errors.New("a turn is running; wait for it, or cancel it")

// Options says what session to open.
type Options struct {
	Dir     string // the workspace; "" is a resumed session's own, or else the current folder
	Env     config.Env
	Flags   config.Settings // they beat every other source
	Resume  string          // "" for a new session; Latest; an id or its start; or a file to import
	Version string
	Outputs []*os.File // where the front end prints, which may be files in the workspace

	Trust, Yolo, Plan bool

	// Ask puts one question at a time to the user. If it is nil, the answer is always no.
	Ask func(context.Context, Question) (Answer, error)
	// OnEvent is called from any goroutine, one event at a time. It may not call the Session.
	OnEvent func(kerf.Event)

	// What a program may bring of its own.
	Tools    []kerf.Tool
	MCP      []mcp.Server
	Model    kerf.Model
	Journal  kerf.Journal
	System   string // replaces the base prompt
	Endpoint config.Endpoint
}

// A Session is one conversation with the coding agent. It is safe for concurrent use,
// but only one turn, or other method that may return ErrBusy, runs at a time.
type Session struct {
	options Options
	id      string
	folder  string // for its files other than the journal
	config  *config.Config
	secrets secret.Set
	agent   kerf.Agent
	file    *journal.File // nil if the caller brought a journal

	store     *Store
	logs      []fs.FileInfo // what Kerf itself writes to, which is no change by a turn
	workspace *workspace.Workspace
	sandbox   *sandbox.Sandbox
	shell     *shell.Shell
	web       *web.Client // nil if turned off
	mcp       *mcp.Pool
	snapshots *snapshot.Store
	skills    []skills.Skill
	base      string      // of the system prompt
	tools     []kerf.Tool // all but MCP's

	busy      sync.Mutex // held by a turn; guards the agent's fields and this group
	turn      *turn
	mcpWaited bool
	closed    bool

	asking sync.Mutex // one question at a time

	mu     sync.Mutex // guards the rest of this group, and is never held for long
	kept   kept
	model  provider.Info
	policy permit.Policy
	queue  []kerf.Input
	shown  []string // the paths that the user attached
	warned map[string]bool

	emitting sync.Mutex // orders events, and guards debugLog
	debugLog *debugLog
}

// Open starts or resumes a session. A mistake in options or settings is a *config.UsageError.
func Open(ctx context.Context, options Options) (*Session, error) {
	s := newSession(options)
	for _, open := range []func(context.Context) error{
		s.openSettings, s.openModel, s.openSandbox, s.openTools, s.openPolicy, s.openPrompt, s.openDebugLog,
	} {
		if err := open(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func newSession(options Options) *Session {
	s := &Session{options: options, warned: map[string]bool{}}
	s.agent.Approve, s.agent.Queued, s.agent.Answered = s.approve, s.queued, s.answered
	s.agent.Archive, s.agent.OnEvent = s.archive, s.emit
	for _, output := range options.Outputs {
		if info, err := output.Stat(); err == nil {
			s.logs = append(s.logs, info)
		}
	}
	return s
}

// openSettings opens the journal first, since a resumed session brings its own workspace and settings.
func (s *Session) openSettings(ctx context.Context) error {
	store, err := OpenStore(s.options.Env, s.options.Dir)
	if err != nil {
		return err
	}
	if store, err = s.openJournal(store); err != nil {
		return err
	}
	s.store, s.workspace, s.snapshots = store, store.workspace, store.snapshots()
	s.kept, _ = lastNote[kept](s.History())
	if s.kept.Ask = cmp.Or(s.options.Flags.Ask, s.kept.Ask); s.options.Yolo {
		s.kept.Ask = nil
	}
	return s.loadConfig(ctx)
}

// openJournal returns the store of the folder that the session works in, which a resumed one may change.
func (s *Session) openJournal(store *Store) (*Store, error) {
	s.id = newID()
	path := store.path(s.id)
	switch {
	case s.options.Journal != nil && s.options.Resume != "":
		return nil, errors.New("give a journal or a session to resume, not both")
	case s.options.Journal != nil:
		s.agent.Journal, s.folder = s.options.Journal, journal.Folder(path)
		return store, nil
	case s.options.Resume == "":
		s.file = journal.New(path, s.id, store.workspace.Root())
	default:
		var err error
		if path, err = store.resumable(s.options.Resume, s.notify); err != nil {
			return nil, err
		}
		if s.file, err = journal.Open(path); err != nil {
			return nil, err
		}
	}
	s.agent.Journal, s.folder, s.id = s.file, journal.Folder(path), idOf(path)
	contents := s.file.Contents()
	for _, warning := range contents.Warnings {
		s.notify(warning)
	}
	if own := store.at(contents.Header.Workspace); own != store && s.options.Dir == "" && s.options.Resume != Latest {
		s.notify("This session works in " + own.Root() + ".")
		store = own
	}
	if path != store.path(s.id) {
		return store, store.host(s.id)
	}
	return store, nil
}

func (s *Session) loadConfig(ctx context.Context) error {
	load := func() (err error) {
		s.config, err = config.Load(s.workspace.Root(), s.options.Env,
			s.kept.layer(s.notify), config.Layer{Origin: "flag", Settings: s.options.Flags})
		return err
	}
	if err := load(); err != nil {
		return err
	}
	if files := s.config.Untrusted; len(files) > 0 {
		trusted, err := s.askTrust(ctx, files)
		if err == nil && trusted {
			err = cmp.Or(s.config.Dirs.Trust(files), load())
		}
		if err != nil {
			return err
		}
	}
	s.config.Endpoint = s.options.Endpoint
	s.secrets, s.agent.Retries = s.config.Secrets(), cmp.Or(*s.config.Retries, -1)
	for _, warning := range s.config.Warnings() {
		s.notify(warning)
	}
	return nil
}

// Close ends all that the session started. Cancel a running turn first: Close waits for it.
func (s *Session) Close() error {
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var errs []error
	if s.mcp != nil {
		s.mcp.Close()
	}
	if s.shell != nil {
		errs = append(errs, s.shell.Close(), s.sandbox.Close())
	}
	if s.file != nil {
		errs = append(errs, s.file.Close())
	}
	if s.folder != "" && (s.file == nil || s.options.Resume == "" && !s.file.Stored()) { // nothing can resume it
		errs = append(errs, s.kept.removeContainer(s.options.Env), os.RemoveAll(s.folder))
		_ = os.Remove(filepath.Dir(s.folder)) // only if it is empty
	}
	s.emitting.Lock()
	defer s.emitting.Unlock()
	return errors.Join(append(errs, s.debugLog.close())...)
}

// History returns every entry, rewound or not.
func (s *Session) History() kerf.History { return s.agent.Journal.Entries() }

// Workspace returns the folders that the session works in.
func (s *Session) Workspace() *workspace.Workspace { return s.workspace }

// Skills returns the skills that a prompt can invoke as /NAME.
func (s *Session) Skills() []skills.Skill { return slices.Clone(s.skills) }

// Redact masks the keys that the session knows, in text that a front end stores.
func (s *Session) Redact(text string) string { return s.secrets.Redact(text) }

// Jobs returns the background commands.
func (s *Session) Jobs() []shell.Job { return s.shell.Jobs() }

// MCP returns the state of each MCP server.
func (s *Session) MCP() []mcp.Status { return s.mcp.Status() }

// exclusive runs do unless a turn is running.
func (s *Session) exclusive(do func() error) error {
	if !s.busy.TryLock() {
		return ErrBusy
	}
	defer s.busy.Unlock()
	if s.closed {
		return errors.New("the session is closed")
	}
	return do()
}

func (s *Session) emit(event kerf.Event) {
	s.emitting.Lock()
	defer s.emitting.Unlock()
	events := []kerf.Event{event}
	if entry, ok := event.(kerf.Entry); ok {
		if err := s.debugLog.write(entry); err != nil {
			events = append(events, kerf.Notice{Text: fmt.Sprintf("The debug log has stopped: %v", err)})
		}
	}
	if s.options.OnEvent != nil {
		for _, event := range events {
			s.options.OnEvent(event)
		}
	}
}

func (s *Session) notify(text string) { s.emit(kerf.Notice{Text: text}) }

// warnOnce is notify for a condition that is met again at every step.
func (s *Session) warnOnce(text string) {
	s.mu.Lock()
	warned := s.warned[text]
	s.warned[text] = true
	s.mu.Unlock()
	if !warned {
		s.notify(text)
	}
}
