// Package services is what a session reaches beyond its folders, and shares between them: the web and MCP servers.
package services

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/web"
)

// Services is safe for concurrent use.
type Services struct {
	Web *web.Client // nil if turned off
	MCP *mcp.Pool

	options   Options
	transport *http.Transport
	waited    sync.Once
}

// Options says what Services need of their session.
type Options struct {
	Dir     string       // where MCP servers start
	Servers []mcp.Server // a program's own, which replace their namesakes in the settings
	Version string

	Log           *record.Log
	Settings      *settings.Settings
	MaxResult     func() int
	CheckRedirect func(ctx context.Context, url string) error
}

// Open starts the MCP servers, and does not wait for them.
func Open(o Options) (*Services, error) {
	c, secrets := o.Settings.Now(), o.Settings.Secrets()
	s := &Services{options: o, transport: provider.NewTransport(c.Env.Get)}
	if *c.Web {
		var err error
		s.Web, err = web.New(web.Config{
			Engine: c.SearchEngine, SearchURL: c.SearchURL, SearchKey: c.Env.Get(config.SearchKeyVariable),
			MaxResult: o.MaxResult, CheckRedirect: o.CheckRedirect,
			Proxy: s.transport.Proxy,
		})
		if err != nil {
			return nil, &config.UsageError{Err: err}
		}
		if c.Yolo {
			s.Web.GrantAll()
		}
	}
	s.MCP = mcp.Start(servers(o.Servers, c.MCP), mcp.Options{
		Dir: o.Dir, Env: c.Env, BaseEnv: c.CommandEnv(), MaxResult: o.MaxResult, Version: o.Version,
		Transport: s.transport, Logins: new(c.Logins()),
		Save:   func(whole string) (string, error) { return o.Log.SaveResult(secrets.Redact(whole)) },
		Notify: func(text string) { o.Log.Notify(secrets.Redact(text)) },
	})
	return s, nil
}

func servers(given []mcp.Server, configured map[string]mcp.Server) []mcp.Server {
	all := slices.Clone(given)
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		if server := configured[name]; !slices.ContainsFunc(given, func(own mcp.Server) bool { return own.Name == name }) {
			server.Name = name
			all = append(all, server)
		}
	}
	return all
}

// Await gives the MCP servers time to start, on its first call only. Slower ones join at a later turn.
func (s *Services) Await(ctx context.Context) {
	s.waited.Do(func() {
		patience, cancel := context.WithTimeout(ctx, s.options.Settings.Now().MCPWait.Duration())
		defer cancel()
		s.MCP.Wait(patience)
		for _, server := range s.MCP.Status() {
			if server.State == "starting" {
				s.options.Log.Notify("MCP server " + server.Name + " is slow to start; going on without it until it is ready.")
			}
		}
	})
}

// Prompts returns the MCP servers' prompts, after Await.
func (s *Services) Prompts(ctx context.Context) []mcp.Prompt {
	s.Await(ctx)
	return s.MCP.Prompts()
}

// Close ends every connection and program.
func (s *Services) Close() error {
	s.MCP.Close()
	if s.transport.CloseIdleConnections(); s.Web != nil {
		s.Web.Close()
	}
	return nil
}
