// Package mcp offers the tools of Model Context Protocol servers as Kerf tools.
//
// A slow, broken or crashing server costs only its own tools. The package does not decide
// which servers are trusted or which calls are approved, and offers no prompts, resources,
// sampling or OAuth. A server's tool list is read once, so that the model's stays put.
package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf"
)

// Options is what all servers share. Each field may be left out.
type Options struct {
	Dir       string       // where programs start
	Env       []string     // for ${VAR}
	BaseEnv   []string     // the programs' environment, to which each server's own is added
	MaxResult func() int   // how many bytes of text a result may have
	Notify    func(string) // is told, from any goroutine, when a server fails

	// Save keeps the whole of a result that is cut, where the model can read it.
	Save func(text string) (path string, err error)

	StartTimeout time.Duration // default 30 seconds
	CallTimeout  time.Duration // default 10 minutes
	Version      string        // Kerf's own
}

// The states of a server.
const (
	starting = "starting"
	ready    = "ready"
	failed   = "failed"
)

// Status describes one server.
type Status struct {
	Name   string
	State  string // "starting", "ready" or "failed"
	Error  string
	Tools  int
	Tokens int // an estimate of what its tools add to each request
}

// A Pool is some servers. It is safe for concurrent use.
type Pool struct {
	servers []*server
	cancel  context.CancelFunc
}

// Start connects to the servers in parallel, and returns at once.
func Start(servers []Server, o Options) *Pool {
	o.StartTimeout = cmp.Or(o.StartTimeout, 30*time.Second)
	o.CallTimeout = cmp.Or(o.CallTimeout, 10*time.Minute)
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	if o.MaxResult == nil {
		o.MaxResult = func() int { return 30_000 }
	}
	servers = slices.SortedStableFunc(slices.Values(servers), func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	names := make([]string, len(servers))
	for i, config := range servers {
		names[i] = config.Name
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pool{cancel: cancel}
	for i, prefix := range prefixes(names) {
		s := &server{config: servers[i], prefix: prefix, options: o, life: ctx, state: starting, attempt: make(chan struct{})}
		p.servers = append(p.servers, s)
		go s.start(s.attempt)
	}
	return p
}

// Wait returns when each server has connected or failed, or when ctx ends.
func (p *Pool) Wait(ctx context.Context) {
	for _, s := range p.servers {
		s.wait(ctx)
	}
}

// Tools returns the tools of every server that has connected so far, by server and name.
// A server that has since stopped keeps them: the next call starts it again.
// A tool's ReadOnly is its server's own claim.
func (p *Pool) Tools() []kerf.Tool {
	var tools []kerf.Tool
	for _, s := range p.servers {
		s.mu.Lock()
		tools = append(tools, s.tools...)
		s.mu.Unlock()
	}
	return tools
}

// Status describes each server, by name.
func (p *Pool) Status() []Status {
	var all []Status
	for _, s := range p.servers {
		all = append(all, s.status())
	}
	return all
}

// Close ends every connection and every program. It may be called again.
func (p *Pool) Close() {
	p.cancel()
	var closing sync.WaitGroup
	for _, s := range p.servers {
		closing.Go(s.close)
	}
	closing.Wait()
}
