// Package lsp asks language servers which errors an edit has caused, in that file and in others.
//
// A server starts at the first edit of one of its files, in the sandbox, and ends with it. One that
// the settings do not name, but that is installed, runs in a second sandbox that is read-only.
// It only ever reports: nothing that it asks for, such as an edit or a command, is done.
package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

const (
	defaultTimeout = 15 * time.Second
	maxListed      = 10 // errors in one result
)

// A Server is an entry of the settings.
type Server struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	Files   []string `toml:"files"` // patterns of a name, or of a path from the workspace

	// Only one that is installed, and is no entry, has these.
	projectFiles []string // as in language
	searchPath   string   // its PATH
}

func (s Server) isAutomatic() bool { return s.searchPath != "" }

// A Change is what an edit did to the file at a real, absolute path.
type Change struct {
	Path, Before, After string
	Created, Deleted    bool
}

// A Pool holds the servers of one workspace. It is safe for concurrent use.
type Pool struct {
	Workspace *workspace.Workspace
	Sandbox   *sandbox.Sandbox
	Servers   map[string]Server
	Auto      bool          // also use those that are Installed, if the sandbox can confine them
	Env       []string      // for its PATH and HOME
	Originals []string      // the user's folders, if the workspace is a copy
	Notify    func(string)  // tells the user of a slow or dead server, once
	Timeout   time.Duration // the longest that an edit waits; 0 is 15 seconds

	mu       sync.Mutex
	states   map[string]*serverState          // nil until the first edit
	observer func() (*sandbox.Sandbox, error) // opens the automatic servers' sandbox, once
	opened   *sandbox.Sandbox
}

// A serverState is what the Pool remembers of one server from edit to edit.
type serverState struct {
	Server
	client       *client
	stamps       map[string]stamp // of its files, when it was last told of them
	behind, dead bool             // behind: the last wait for it ran out
	missed       []Change         // what it has not checked for that reason
	userTold     bool
}

// Check returns a note for the model on the errors that changes have caused, or "". They are already on disk.
func (p *Pool) Check(ctx context.Context, changes []Change) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.states == nil {
		p.prepare(ctx)
	}
	names := slices.Sorted(maps.Keys(p.states))
	notes := make([]string, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		w := p.states[name]
		own := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !p.checks(w.Server, c.Path) })
		if len(own) > 0 && !w.dead {
			all.Go(func() {
				defer errlog.Recover("the check by language server "+name, nil)
				notes[i] = p.ask(ctx, name, w, own)
			})
		}
	}
	all.Wait()
	return strings.TrimSpace(strings.Join(notes, ""))
}

// prepare finds the servers, and starts none.
func (p *Pool) prepare(ctx context.Context) {
	p.states = map[string]*serverState{}
	if p.Auto && p.Sandbox.CanObserve() {
		for name, server := range p.Installed() {
			p.states[name] = &serverState{Server: server}
		}
	}
	for name, server := range p.Servers {
		p.states[name] = &serverState{Server: server}
	}
	p.observer = sync.OnceValues(func() (_ *sandbox.Sandbox, err error) {
		p.opened, err = p.Sandbox.OpenObserver(context.WithoutCancel(ctx))
		return p.opened, err
	})
}

// Close ends the automatic servers. The others end with the Sandbox, which must be closed after the Pool.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened == nil {
		return nil
	}
	return p.opened.Close()
}

// checks reports whether a server is told of edits to a file. An automatic one leaves to an entry the files that it names.
func (p *Pool) checks(s Server, path string) bool {
	rel := p.Workspace.Rel(path)
	if !s.owns(rel) || !p.mayShow(path) {
		return false
	}
	for _, entry := range p.Servers {
		if s.isAutomatic() && entry.owns(rel) {
			return false
		}
	}
	return s.suits(path)
}

func (p *Pool) start(ctx context.Context, s Server) (_ *client, err error) {
	box := p.Sandbox
	command := process.Command{Args: append([]string{s.Command}, s.Args...)}
	if s.isAutomatic() {
		if box, err = p.observer(); err != nil {
			return nil, err
		}
		command.Env = []string{"PATH=" + s.searchPath, "CARGO_NET_OFFLINE=true"}
	}
	return startClient(ctx, box, p.Workspace.Root(), command)
}

func (p *Pool) mayShow(path string) bool {
	location, err := p.Workspace.Locate(path)
	return err == nil && location.Inside && location.Secret == ""
}

func (s Server) owns(path string) bool {
	return slices.ContainsFunc(s.Files, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern, filepath.Base(path))
	})
}

func (p *Pool) ask(ctx context.Context, name string, w *serverState, changes []Change) string {
	changes = w.withMissed(changes)
	before, err := p.compare(ctx, w, changes)
	w.missed = changes[:min(len(changes), maxOpen)]
	if err == nil {
		w.behind = false
		w.missed = nil
		return p.describe(name, before, w.client.reported())
	}
	if ctx.Err() != nil {
		return ""
	}
	w.behind = true
	w.dead = !errors.Is(err, errSlow)
	if w.userTold {
		return ""
	}
	w.userTold = true
	outlook := "until it catches up"
	switch {
	case w.dead && w.isAutomatic():
		outlook = "any more; mend " + w.Command + ", or set auto_lsp = false"
	case w.dead:
		outlook = "any more; see [lsp." + name + "] in the settings"
	}
	notice := fmt.Sprintf("The language server %s does not check edits %s (%s).", name, outlook, display.Line(err.Error(), 300))
	p.Notify(notice)
	return notice + "\n"
}

// withMissed returns changes together with the earlier ones that the server has not checked.
func (w *serverState) withMissed(changes []Change) []Change {
	for _, missed := range w.missed {
		if i := slices.IndexFunc(changes, func(c Change) bool { return c.Path == missed.Path }); i >= 0 {
			changes[i].Before = missed.Before
			changes[i].Created = missed.Created
			continue
		}
		text, err := textfile.Read(missed.Path, maxFileSize)
		missed.After = text
		missed.Deleted = err != nil
		changes = append(changes, missed)
	}
	return changes
}

// compare shows the server the files as they were and then as they are, and returns the errors that it saw at first.
func (p *Pool) compare(ctx context.Context, w *serverState, changes []Change) (before map[string][]diagnostic, err error) {
	timeout := cmp.Or(p.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if w.client == nil {
		if w.client, err = p.start(ctx, w.Server); err != nil {
			return nil, err
		}
	}
	c := w.client
	if w.behind { // it gets no more work, and costs no more waiting, until it has done what it has
		ended, end := context.WithCancel(ctx)
		end()
		if err := c.await(ended, func() bool { return c.ready && (len(c.opened) == 0 || c.caughtUp()) }); err != nil {
			return nil, err
		}
	}
	if err := c.await(ctx, func() bool { return c.ready }); err != nil {
		return nil, err
	}
	if p.catchUp(ctx, w, changes) {
		if err := c.awaitIdle(ctx); err != nil {
			return nil, err
		}
	}
	before = c.reported()
	var events []fileEvent
	for _, change := range changes {
		event := fileEvent{uriOf(change.Path), changed}
		if change.Deleted {
			c.expect(change.Path, 0)
			c.close(change.Path)
			event.Type = deleted
		} else {
			c.show(change.Path, change.After)
			c.notify("textDocument/didSave", paramsFor(change.Path))
		}
		if change.Created {
			event.Type = created
		}
		events = append(events, event)
	}
	c.filesChanged(events)
	return before, c.awaitIdle(ctx)
}

// describe lists the errors that were not there before. One that has only moved to another line is not new.
func (p *Pool) describe(name string, before, after map[string][]diagnostic) string {
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(after)) {
		old := map[string]int{}
		for _, d := range before[path] {
			old[d.Message]++
		}
		for _, d := range after[path] {
			old[d.Message]--
			if old[d.Message] < 0 && p.mayShow(path) {
				lines = append(lines, fmt.Sprintf("%s:%d: %s\n", display.Line(p.Workspace.Rel(path), 300), d.Range.Start.Line+1, display.Line(d.Message, 300)))
			}
		}
	}
	if len(lines) == 0 {
		return ""
	}
	if more := len(lines) - maxListed; more > 0 {
		lines = append(lines[:maxListed], fmt.Sprintf("[and %d more]\n", more))
	}
	return "New errors, from " + name + ":\n" + strings.Join(lines, "")
}

// Validate reports what an entry lacks.
func (s Server) Validate() error {
	if s.Command == "" || len(s.Files) == 0 {
		return errors.New(`it needs a command and files, as in command = "gopls" and files = ["*.go"]`)
	}
	for _, pattern := range s.Files {
		bareExtension := strings.HasPrefix(pattern, ".") && !strings.ContainsAny(pattern, "*/") && len(pattern) <= len(".java")
		if !doublestar.ValidatePattern(pattern) || bareExtension {
			return fmt.Errorf(`%q in files is not a pattern such as "*.go" or "src/**/*.{ts,tsx}"`, pattern)
		}
	}
	return nil
}
