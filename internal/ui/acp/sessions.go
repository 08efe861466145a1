package acp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"path/filepath"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
)

const maxTitle = 80 // characters

func (s *server) NewSession(ctx context.Context, req sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	t, err := s.open("", req.Cwd, req.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	context.AfterFunc(ctx, t.greet) // ctx ends once the answer is sent; until then the editor does not know the id
	return sdk.NewSessionResponse{SessionId: t.view.id, Modes: t.modes(), ConfigOptions: t.options()}, nil
}

func (s *server) LoadSession(ctx context.Context, req sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	t, err := s.reopen(req.SessionId, req.Cwd, req.McpServers)
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	t.replay()
	context.AfterFunc(ctx, t.greet)
	return sdk.LoadSessionResponse{Modes: t.modes(), ConfigOptions: t.options()}, nil
}

func (s *server) ResumeSession(ctx context.Context, req sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	t, err := s.reopen(req.SessionId, req.Cwd, req.McpServers)
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	context.AfterFunc(ctx, t.greet)
	return sdk.ResumeSessionResponse{Modes: t.modes(), ConfigOptions: t.options()}, nil
}

func (s *server) CloseSession(_ context.Context, req sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	if _, err := s.thread(req.SessionId); err != nil {
		return sdk.CloseSessionResponse{}, err
	}
	return sdk.CloseSessionResponse{}, failure(s.close(req.SessionId))
}

// DeleteSession succeeds for a session that is already gone.
func (s *server) DeleteSession(ctx context.Context, req sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	if err := s.close(req.SessionId); err != nil {
		return sdk.DeleteSessionResponse{}, failure(err)
	}
	return sdk.DeleteSessionResponse{}, failure(s.host.RemoveSession(ctx, string(req.SessionId)))
}

func (s *server) ListSessions(_ context.Context, req sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	dir := s.host.Request().Dir
	if req.Cwd != nil {
		dir = *req.Cwd
	}
	summaries, err := s.host.Sessions(dir, req.Cwd == nil)
	if err != nil {
		return sdk.ListSessionsResponse{}, failure(err)
	}
	infos := []sdk.SessionInfo{}
	for _, summary := range summaries {
		if req.Cwd != nil {
			summary.Workspace = dir // as the editor spells it, links and all
		}
		if summary.Error != "" || summary.Workspace == "" {
			continue
		}
		infos = append(infos, sdk.SessionInfo{
			SessionId: sdk.SessionId(summary.ID),
			Cwd:       summary.Workspace,
			Title:     new(display.Line(cmp.Or(summary.Name, summary.Prompt), maxTitle)),
			UpdatedAt: new(summary.Updated.Format(time.RFC3339)),
		})
	}
	return sdk.ListSessionsResponse{Sessions: infos}, nil
}

// reopen opens a saved session, in place of any that is open under its id.
func (s *server) reopen(id sdk.SessionId, cwd string, servers []sdk.McpServer) (*thread, error) {
	stored, err := s.host.HasSession(cwd, string(id))
	if err != nil {
		return nil, failure(err)
	}
	if !stored {
		return nil, refusal(codeNotFound, "there is no saved session %q; start a new one", id)
	}
	if err := s.close(id); err != nil {
		return nil, failure(err)
	}
	return s.open(string(id), cwd, servers)
}

func (s *server) open(resume, cwd string, servers []sdk.McpServer) (*thread, error) {
	if !filepath.IsAbs(cwd) {
		return nil, refusal(codeInvalidParams, "cwd must be an absolute path, not %q", cwd)
	}
	s.opening.RLock()
	defer s.opening.RUnlock()
	if s.ctx.Err() != nil {
		return nil, refusal(codeFailed, "Kerf is shutting down")
	}
	t, err := s.start(resume, cwd, servers)
	if err != nil && s.host.LacksKey(cwd) {
		return nil, refusal(codeNeedsLogin, "%v", err)
	}
	if err != nil {
		return nil, failure(err)
	}

	s.mu.Lock()
	s.threads[t.view.id] = t
	mode, chosen := s.modes[t.view.id]
	s.mu.Unlock()
	if chosen && t.guest == nil {
		return t, failure(t.setMode(t.ctx, mode))
	}
	return t, nil
}

// start starts a session with what this editor can do, or joins it if it is running.
func (s *server) start(resume, cwd string, servers []sdk.McpServer) (*thread, error) {
	can := s.editor.Load()
	t := &thread{forms: can.Elicitation != nil && can.Elicitation.Form != nil}
	t.view = newView(s.conn, can.Session != nil && can.Session.Notices != nil, t.locate)
	t.ctx, t.end = context.WithCancelCause(s.ctx)

	if resume != "" {
		err := s.join(t, resume)
		if err == nil {
			return t, nil
		}
		if !errors.Is(err, host.ErrNotRunning) {
			t.end(nil)
			return nil, err
		}
	}
	request := s.host.Request()
	request.Dir = cwd
	request.Resume = resume
	request.Features = protocol.Features{Approvals: true, Inquiries: true, Previews: true}
	request.MCP = mcpServers(servers, t.view)
	if can.Fs.ReadTextFile {
		request.Editor = &buffers{thread: t, writes: can.Fs.WriteTextFile, clean: map[string][sha256.Size]byte{}}
	}
	t.client = protocol.Connect(s.host.NewSession(request), protocol.OnlyNew, t.handle)
	if _, err := t.client.Do(t.ctx, protocol.Command{Op: protocol.OpStart}); err != nil {
		t.end(nil)
		return nil, err
	}
	t.view.attach(sdk.SessionId(t.status().ID))
	return t, nil
}

func mcpServers(given []sdk.McpServer, v *view) []host.MCPServer {
	remote := func(kind, name, url string, headers []sdk.HttpHeader) host.MCPServer {
		server := host.MCPServer{Type: kind, Name: name, URL: url, Headers: map[string]string{}}
		for _, header := range headers {
			server.Headers[header.Name] = header.Value
		}
		return server
	}
	var servers []host.MCPServer
	for _, g := range given {
		switch {
		case g.Http != nil:
			servers = append(servers, remote("http", g.Http.Name, g.Http.Url, g.Http.Headers))
		case g.Sse != nil:
			servers = append(servers, remote("sse", g.Sse.Name, g.Sse.Url, g.Sse.Headers))
		case g.Stdio != nil:
			server := host.MCPServer{Name: g.Stdio.Name, Command: g.Stdio.Command, Args: g.Stdio.Args, Env: map[string]string{}}
			for _, variable := range g.Stdio.Env {
				server.Env[variable.Name] = variable.Value
			}
			servers = append(servers, server)
		default:
			v.notify("One of the editor's MCP servers is left out: Kerf speaks only stdio, HTTP and SSE.")
		}
	}
	return servers
}

func (s *server) thread(id sdk.SessionId) (*thread, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.threads[id]; t != nil {
		return t, nil
	}
	return nil, refusal(codeNotFound, "session %q is not open; load it, or start a new one", id)
}

// close ends a session, if it is open, with its turn and its processes.
func (s *server) close(id sdk.SessionId) error {
	t, _ := s.thread(id)
	if t == nil {
		return nil
	}
	t.end(context.Canceled)
	err := t.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.threads[id] == t {
		delete(s.threads, id)
	}
	return err
}

func (s *server) closeAll() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, t := range s.threads {
		errs = append(errs, t.close())
	}
	return errors.Join(errs...)
}
