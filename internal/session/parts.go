package session

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"

	"golang.org/x/net/http/httpproxy"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/shell"
	"github.com/kerf/kerf/internal/tool/web"
)

func (s *Session) openSandbox(ctx context.Context) error {
	c := s.config
	for _, dir := range c.Mounts {
		if err := s.workspace.Mount(dir); err != nil {
			return &config.UsageError{Err: err}
		}
	}
	var readable []string
	for _, folder := range append([]string{s.folder}, s.kept.Parents...) {
		readable = append(readable, outputFolder(folder))
		s.workspace.AllowRead(outputFolder(folder))
	}
	container := s.kept.Container
	if container == "" {
		container = sandbox.NewContainerName()
	}
	var err error
	s.sandbox, err = sandbox.Open(ctx, sandbox.Config{
		Mode: c.Sandbox, Workspace: s.workspace.Root(), Mounts: s.workspace.Mounts(), Net: c.Net,
		Image: c.DockerImage, Container: container, Scratch: filepath.Join(s.folder, "sandbox"),
		Home: c.Dirs.Home, Env: c.CommandEnv(), Notify: s.notify,
		Hidden: s.workspace.Hidden, Readable: readable,
		Unreadable: append(workspace.Credentials(c.Dirs.Home), c.Dirs.Private()...),
	})
	if err != nil {
		return &config.UsageError{Err: err}
	}
	s.shell = shell.New(s.sandbox, shell.Options{
		Dir: s.workspace.Root(), SpillDir: outputFolder(s.folder), MaxResult: s.maxResult,
		Secrets: s.secrets, Simple: *c.SimpleShell, BackgroundAfter: c.BackgroundAfter.Duration(),
	})
	s.kept.Sandbox, s.kept.Image, s.kept.Net, s.kept.Mounts = c.Sandbox, c.DockerImage, c.Net, s.workspace.Mounts()
	if s.sandbox.Info().Kind == "docker" {
		s.kept.Container = container
	}
	return nil
}

// Mount lets commands and file tools work in another folder, for the rest of the session.
func (s *Session) Mount(ctx context.Context, dir string) error {
	at, err := s.workspace.Locate(dir)
	if err != nil {
		return err
	}
	if err := s.sandbox.Mount(ctx, at.Path); err != nil { // first, since it refuses more
		return err
	}
	if err := s.workspace.Mount(at.Path); err != nil {
		return err
	}
	return s.keep(func(k *kept) { k.Mounts = s.workspace.Mounts() })
}

func (s *Session) openTools(context.Context) error {
	c := s.config
	s.tools = append(files.Tools(s.workspace, files.Options{MaxResult: s.maxResult, History: s.History}), s.shell.Tools()...)
	if *c.Web {
		proxy := (&httpproxy.Config{
			HTTPProxy: c.Env.Either("HTTP_PROXY"), HTTPSProxy: c.Env.Either("HTTPS_PROXY"), NoProxy: c.Env.Either("NO_PROXY"),
		}).ProxyFunc()
		var err error
		s.web, err = web.New(web.Config{
			Engine: c.SearchEngine, SearchURL: c.SearchURL, SearchKey: c.Env.Get(config.SearchKeyVariable),
			MaxResult: s.maxResult, CheckRedirect: s.checkRedirect,
			Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		})
		if err != nil {
			return &config.UsageError{Err: err}
		}
		s.tools = append(s.tools, s.web.Tools()...)
	}
	s.tools = append(s.tools, s.taskTool())
	for _, own := range s.options.Tools { // one of the caller's replaces its namesake
		s.tools = append(slices.DeleteFunc(s.tools, func(t kerf.Tool) bool { return t.Name == own.Name }), own)
	}

	servers := slices.Clone(s.options.MCP)
	for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
		if server := c.MCP[name]; !slices.ContainsFunc(servers, func(given mcp.Server) bool { return given.Name == name }) {
			server.Name = name
			servers = append(servers, server)
		}
	}
	s.mcp = mcp.Start(servers, mcp.Options{
		Dir: s.workspace.Root(), Env: c.Env, BaseEnv: c.CommandEnv(), MaxResult: s.maxResult, Save: s.saveResult,
		Notify: func(text string) { s.notify(s.secrets.Redact(text)) }, Version: s.options.Version,
	})
	return nil
}

// maxResult is how many bytes of text a tool's result may have: about an eighth of the window.
func (s *Session) maxResult() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(s.model.Window/2, 4<<10), 48<<10)
}

// equip wraps a tool in all that is the same for every tool.
func (s *Session) equip(tool kerf.Tool) kerf.Tool {
	run := s.withHooks(tool)
	tool.Run = func(ctx context.Context, call kerf.Call) (kerf.Output, error) {
		if !tool.ReadOnly {
			if err := s.turn.files.beforeChange(ctx, call); err != nil {
				return kerf.Output{}, err
			}
		}
		out, err := run(ctx, call)
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			out.IsError = true // the agent says why
		} else if err != nil {
			out.Text, out.IsError = appendLine(out.Text, err.Error()), true
		}
		// Our own tools bound their results more usefully; this is for the caller's.
		out.Text, out.Diff = clip.Middle(s.secrets.Redact(out.Text), 2*s.maxResult()), s.secrets.Redact(out.Diff)
		return out, nil
	}
	return tool
}

func appendLine(text, line string) string {
	if text != "" && text[len(text)-1] != '\n' {
		text += "\n"
	}
	return text + line
}
