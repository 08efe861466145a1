// Package site is one folder to work in: its paths, its sandbox and its shell. A session may open several.
package site

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/worktree"
	"github.com/kerf/kerf/internal/tool/shell"
)

// A Site is safe for concurrent use.
type Site struct {
	Workspace *workspace.Workspace
	Sandbox   *sandbox.Sandbox
	Shell     *shell.Shell
	Container string // "" unless commands run in Docker

	worktree *worktree.Tree
	shownAt  string
}

// Options says where a Site is, and what it shares with the rest of its session.
type Options struct {
	Workspace *workspace.Workspace
	Worktree  *worktree.Tree // that the workspace lies in, if any
	Scratch   string         // a folder of this Site's alone
	Container string         // the one that it had before, if any
	Network   *egress.Gate
	OnMounted func() // if set, is called once Workspace has its mounts, before the sandbox starts

	Log       *record.Log
	Settings  *settings.Settings
	MaxResult func() int
}

// An Error says why a folder cannot be worked in. It wraps a *config.UsageError.
type Error struct{ cause *config.UsageError }

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// Open starts the sandbox. Its error is an *Error.
func Open(ctx context.Context, o Options) (*Site, error) {
	c, ws := o.Settings.Now(), o.Workspace
	for _, dir := range c.Mounts {
		if err := ws.Mount(dir); err != nil {
			return nil, &Error{&config.UsageError{Err: err}}
		}
	}
	var readable []string
	for _, folder := range append([]string{o.Log.Folder}, c.Parents...) {
		readable = append(readable, record.OutputFolder(folder))
		ws.AllowRead(record.OutputFolder(folder))
	}
	if o.OnMounted != nil {
		o.OnMounted()
	}
	container := cmp.Or(o.Container, sandbox.NewContainerName())
	box, err := sandbox.Open(ctx, sandbox.Config{
		Mode: c.Sandbox, Workspace: ws.Root(), Worktree: o.Worktree, Mounts: ws.Mounts(), Net: network(c, o.Network), Pass: c.PassedEnv(),
		Image: c.DockerImage, Container: container, Scratch: filepath.Join(o.Scratch, "sandbox"),
		Home: c.Dirs.Home, Env: c.CommandEnv(), Notify: o.Log.Notify,
		Hidden: ws.Hidden, Readable: readable,
		Unreadable: append(workspace.Credentials(c.Dirs.Home), c.Dirs.Private()...),
	})
	if err != nil {
		return nil, &Error{&config.UsageError{Err: err}}
	}
	s := &Site{Workspace: ws, Sandbox: box, Shell: shell.New(box, shell.Options{
		Dir: ws.Root(), SpillDir: record.OutputFolder(o.Log.Folder), MaxResult: o.MaxResult,
		Secrets: o.Settings.Secrets(), Simple: *c.SimpleShell, BackgroundAfter: c.BackgroundAfter.Duration(),
	})}
	info := box.Info()
	s.worktree, s.shownAt = o.Worktree, info.ShownAt
	if info.Kind == "docker" {
		s.Container = container
	}
	if info.Temp != "" {
		ws.ShareTemp(info.Temp, info.TempShownAt)
	}
	return s, nil
}

func network(c *settings.Values, gate *egress.Gate) sandbox.Network {
	n := sandbox.Network{Reach: sandbox.Reach(c.Net), Gate: gate, Upstream: c.Env.Proxy()}
	if !c.NetAsks {
		n.Usual = sandbox.NetOff
	}
	return n
}

// Mount lets commands and file tools work in another folder.
func (s *Site) Mount(ctx context.Context, dir string) error {
	at, err := s.Workspace.Locate(dir)
	if err != nil {
		return err
	}
	if err := s.Sandbox.Mount(ctx, at.Path); err != nil { // first, since it refuses more
		return err
	}
	return s.Workspace.Mount(at.Path)
}

// Close ends every process that was started there.
func (s *Site) Close() error { return errors.Join(s.Shell.Close(), s.Sandbox.Close()) }
