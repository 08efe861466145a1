// Package host opens sessions for clients, in their process or in one of its own, and finds those that other
// processes run. It also does what needs no open session: listing, applying and removing, and storing keys.
//
// There is no daemon. A session that runs listens on a socket in its folder; see package socket.
package host

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/kerf/kerf/internal/host/socket"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// A Host is this run of Kerf, with its environment and its command line. It is safe for concurrent use.
type Host struct {
	base session.Options
}

// New returns a Host whose sessions start from base.
func New(base session.Options) *Host { return &Host{base: base} }

// Version returns Kerf's.
func (h *Host) Version() string { return h.base.Version }

// Env returns the environment, which the caller must not change.
func (h *Host) Env() []string { return h.base.Env }

// Getenv returns a variable's value, or "".
func (h *Host) Getenv(name string) string { return h.base.Env.Get(name) }

// StateDir returns the folder in which a client may keep files of its own.
func (h *Host) StateDir() (string, error) {
	dirs, err := h.base.Env.Dirs()
	return dirs.State, err
}

// A Request is what a client chooses about a session. All else is as the command line and the settings have it.
type Request struct {
	Dir      string // "" is a resumed session's own folder, or else the current one
	Resume   string // "" for a new session, or else what to resume, as for kerf -r
	Plan     bool
	Features protocol.Features
	Worktree bool // as --worktree
	// Detachable gives the session a process of its own, where the platform can, so that it takes protocol.OpDetach.
	// Such a session is a Remote, and can have no Editor.
	Detachable bool

	// Each of these, if set, beats its flag.
	Model, Effort string
	Thinking      *bool
	Check         *string

	UseFavourite bool // start with the model of SetFavourite, if nothing else names one
	MCP          []MCPServer
	Editor       files.Editor // the user's, in which files may be open; may be nil

	asRecorded  bool // the command line's flags are not for this session
	keepsHolder bool // an idle process that has the session open is not ended to make way
}

// An MCPServer is a program to start, or the URL of a server. Its values are used as they are.
type MCPServer struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string

	Type    string // "http" or "sse"; "" finds out
	URL     string
	Headers map[string]string
}

// Request returns the session that the command line asks for.
func (h *Host) Request() Request {
	return Request{Dir: h.base.Dir, Resume: h.base.Resume, Plan: h.base.Plan}
}

// NewSession returns a session that waits for protocol.OpStart.
func (h *Host) NewSession(r Request) protocol.Session {
	options := h.options(r)
	if r.Detachable && platform.Current.Sockets {
		remote, err := spawn(options)
		if err == nil {
			return h.releasingFirst(remote, r)
		}
		slog.Warn("the session runs in its client's process", "error", err)
	}
	return h.releasingFirst(socket.NewServer(options), r)
}

// releasingFirst has a session that resumes another take it over from an idle process in the background.
func (h *Host) releasingFirst(s protocol.Session, r Request) protocol.Session {
	if r.Resume == "" || r.keepsHolder {
		return s
	}
	return takeOver{Session: s, host: h, request: r}
}

type takeOver struct {
	protocol.Session
	host    *Host
	request Request
}

func (t takeOver) Do(ctx context.Context, command protocol.Command) (protocol.Result, error) {
	if command.Op == protocol.OpStart {
		t.release(ctx)
	}
	return t.Session.Do(ctx, command)
}

// release leaves every failure for the start to meet, and to report.
func (t takeOver) release(ctx context.Context) {
	folder, err := project.Open(t.host.base.Env, t.request.Dir)
	if err != nil {
		return
	}
	if dir, err := folder.Sessions.FilesDir(t.request.Resume); err == nil {
		t.host.release(ctx, dir, protocol.Command{Op: protocol.OpRelease})
	}
}

func (h *Host) options(r Request) session.Options {
	o := h.base
	if r.asRecorded {
		o = session.Options{Env: o.Env, Version: o.Version, ErrorLog: o.ErrorLog}
	}
	o.Worktree = o.Worktree || r.Worktree
	o.Dir = r.Dir
	o.Resume = r.Resume
	o.Plan = r.Plan
	o.Features = r.Features
	o.Editor = r.Editor
	o.Flags.Model = cmp.Or(r.Model, o.Flags.Model)
	o.Flags.Effort = cmp.Or(r.Effort, o.Flags.Effort)
	o.Flags.Thinking = cmp.Or(r.Thinking, o.Flags.Thinking)
	o.Flags.Check = cmp.Or(r.Check, o.Flags.Check)
	if r.UseFavourite {
		o.Favourite = h.favourite()
	}
	for _, server := range r.MCP {
		o.MCP = append(slices.Clip(o.MCP), mcp.Server{
			Name: server.Name, Command: server.Command, Args: server.Args, Env: server.Env,
			Type: server.Type, URL: server.URL, Headers: server.Headers, Literal: true,
		})
	}
	return o
}
