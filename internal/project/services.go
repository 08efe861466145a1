package project

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/web"
)

// Services is what the tools of a Folder and of its copies share: the web client and the MCP servers.
// It is safe for concurrent use.
type Services struct {
	Web *web.Client // nil if turned off
	MCP *mcp.Pool

	transport *http.Transport
	mcpWait   time.Duration
	notify    func(string)
	waited    sync.Once
}

// ServiceOptions is what Services need of their session.
type ServiceOptions struct {
	Config  *config.Config
	Secrets secret.Set
	Version string
	Servers []mcp.Server // a program's own, which replace their namesakes in the settings
	AnyHost bool         // the web tools may reach private addresses unasked

	MaxResult     func() int
	SaveResult    func(whole string) (path string, err error)
	CheckRedirect func(ctx context.Context, url string) error
	Notify        func(string)
}

// StartServices starts the MCP servers in the folder, and does not wait for them.
func (f *Folder) StartServices(o ServiceOptions) (*Services, error) {
	c := o.Config
	s := &Services{transport: provider.NewTransport(c.Env.Get), mcpWait: c.MCPWait.Duration(), notify: o.Notify}
	if *c.Web {
		client, err := web.New(web.Config{
			Engine:        c.SearchEngine,
			SearchURL:     c.SearchURL,
			SearchKey:     c.Env.Get(config.SearchKeyVariable),
			MaxResult:     o.MaxResult,
			CheckRedirect: o.CheckRedirect,
			Proxy:         s.transport.Proxy,
		})
		if err != nil {
			return nil, &config.UsageError{Err: err}
		}
		if o.AnyHost {
			client.GrantAll()
		}
		s.Web = client
	}
	s.MCP = mcp.Start(mergeServers(o.Servers, c.MCP), mcp.Options{
		Dir:       f.Root(),
		MayStart:  func(server mcp.Server) error { return checkServer(c, f.Root(), server, o.Servers) },
		Env:       c.Env,
		BaseEnv:   c.CommandEnv(),
		MaxResult: o.MaxResult,
		Version:   o.Version,
		Transport: s.transport,
		Logins:    new(c.Logins()),
		Save:      func(whole string) (string, error) { return o.SaveResult(o.Secrets.Redact(whole)) },
		Notify:    func(text string) { o.Notify(o.Secrets.Redact(text)) },
	})
	return s, nil
}

// checkServer holds a server to the policy and, unless it is one of a program's own, to the trust that its scripts need.
func checkServer(c *config.Config, dir string, server mcp.Server, own []mcp.Server) error {
	if err := c.Policy.CheckServer(server, c.Env, dir); err != nil {
		return err
	}
	if slices.ContainsFunc(own, func(other mcp.Server) bool { return other.Name == server.Name }) {
		return nil
	}
	return c.CheckServer(dir, server)
}

func mergeServers(given []mcp.Server, configured map[string]mcp.Server) []mcp.Server {
	all := slices.Clone(given)
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		if slices.ContainsFunc(given, func(own mcp.Server) bool { return own.Name == name }) {
			continue
		}
		server := configured[name]
		server.Name = name
		all = append(all, server)
	}
	return all
}

// Await gives the MCP servers time to start, on its first call only. Slower ones join at a later turn.
func (s *Services) Await(ctx context.Context) {
	s.waited.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, s.mcpWait)
		defer cancel()
		s.MCP.Wait(ctx)
		for _, server := range s.MCP.Status() {
			if server.State == "starting" {
				s.notify("MCP server " + server.Name + " is slow to start; going on without it until it is ready.")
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
func (s *Services) Close() {
	s.MCP.Close()
	s.transport.CloseIdleConnections()
	if s.Web != nil {
		s.Web.Close()
	}
}
