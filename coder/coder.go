package coder

import (
	"cmp"
	"context"
	"os"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/picture"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// Options configures an Agent. The zero value gives what `kerf -p` would be in the current folder.
type Options struct {
	// Dir is the workspace. "" is the current folder.
	Dir string
	// Env stands in for the process's environment, if it is not nil:
	// for keys, for HOME and so for settings and sessions, and for commands.
	Env []string

	// Model is named as for `kerf -m`.
	Model string
	// APIKey replaces the key of Model's provider, and BaseURL its address. With
	// a BaseURL, a Model that names no provider is asked for over Chat Completions.
	APIKey, BaseURL string
	// Effort is low, medium, high, xhigh or max.
	Effort string
	// Client is a model of your own. Model is then only its name.
	Client kerf.Model
	// Window is the model's context window in tokens, if Kerf cannot know it.
	Window int

	// System replaces the base of the system prompt.
	System string
	// Tools are added to the built-in ones, and replace those of the same name. They need no approval.
	Tools []kerf.Tool

	// MCP servers are started beside those of the settings, and replace those of the same name. Their calls need approval.
	MCP []MCPServer

	// Allow and Deny are rules, written as in kerf.toml and added to those: "run_shell(go test *)", "mcp__tickets".
	Allow, Deny []string
	// Sandbox is auto, os, docker or none.
	Sandbox string
	// Approve decides each call that needs the user's approval, one at a time;
	// reason says why it does. If Approve is nil, those calls are refused.
	Approve func(ctx context.Context, call kerf.Call, reason string) bool

	// MaxSteps limits the requests of one Chat, and MaxCostUSD the cost of the whole
	// session. Check is a command that must pass before Chat returns. Being stopped
	// by any of them is an error that wraps kerf.ErrLimit.
	MaxSteps   int
	MaxCostUSD float64
	Check      string
	// TestsMayChange says that the task is meant to change tests. Otherwise Chat fails if Check passes only with such changes.
	TestsMayChange bool

	// Session is the id of a saved session to go on with.
	Session string
	// Journal stores the session in place of Kerf's own files. It may already hold one.
	// Long results that it names stay in Kerf's state folder, for the next Agent on that Journal.
	Journal kerf.Journal

	// OnEvent receives events one at a time and in order, on a goroutine of its own. The work does not wait for it,
	// but each method returns only once it has had that method's events. If it falls far behind, it loses deltas.
	// It must not call the Agent.
	OnEvent func(kerf.Event)
}

// An MCPServer is a program to start, outside the sandbox, or the URL of a server. Its values are used as they are.
type MCPServer struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string // added to the commands' environment

	URL     string
	Headers map[string]string
}

// An Agent is one conversation with the coding agent. Agents share
// nothing, so many may work at once; each runs one Chat at a time.
type Agent struct {
	client   *protocol.Client
	listener *listener
}

// New starts an Agent, which the caller must Close.
func New(ctx context.Context, options Options) (*Agent, error) {
	l := &listener{onEvent: options.OnEvent, approve: options.Approve}
	l.client = protocol.Connect(session.New(options.session()), protocol.OnlyNew, l.handle)
	if _, err := l.client.Do(ctx, protocol.Command{Op: protocol.OpStart}); err != nil {
		return nil, err
	}
	return &Agent{client: l.client, listener: l}, nil
}

func (o Options) session() session.Options {
	s := session.Options{
		Dir: o.Dir, Env: o.Env, Resume: o.Session, Features: protocol.Features{Approvals: o.Approve != nil},
		Tools: o.Tools, Model: o.Client, Journal: o.Journal, System: o.System, TestsMayChange: o.TestsMayChange,
		Flags: config.Settings{
			Model: o.Model, Effort: o.Effort, ContextWindow: o.Window, Sandbox: o.Sandbox, Allow: o.Allow, Deny: o.Deny,
			MaxSteps: ifSet(o.MaxSteps), MaxCost: ifSet(o.MaxCostUSD), Check: ifSet(o.Check),
		},
		Endpoint: config.Endpoint{APIKey: o.APIKey, BaseURL: o.BaseURL},
	}
	for _, server := range o.MCP {
		s.MCP = append(s.MCP, mcp.Server{
			Name: server.Name, Command: server.Command, Args: server.Args, Env: server.Env, URL: server.URL, Headers: server.Headers, Literal: true,
		})
	}
	if o.Env == nil {
		s.Env = os.Environ()
	}
	return s
}

func ifSet[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// Chat gives the agent a task, and returns its answer. The agent remembers earlier calls.
// Cancelling ctx stops it at once, and leaves a conversation that Chat or Resume can go on with.
func (a *Agent) Chat(ctx context.Context, task string, images ...kerf.Image) (string, error) {
	prompt := protocol.Prompt{Data: task} // as data, a task from a stranger cannot attach a file with @
	for _, given := range images {
		image, err := picture.Decode(given.Data)
		if err != nil {
			return "", err
		}
		image.Note = cmp.Or(image.Note, given.Note)
		prompt.Images = append(prompt.Images, image)
	}
	return a.runTurn(ctx, protocol.Command{Op: protocol.OpSubmit, Prompt: prompt})
}

// Resume finishes the last Chat after a cancel, an error or a crash, and returns its answer.
func (a *Agent) Resume(ctx context.Context) (string, error) {
	return a.runTurn(ctx, protocol.Command{Op: protocol.OpResume})
}

func (a *Agent) runTurn(ctx context.Context, command protocol.Command) (answer string, err error) {
	a.listener.chat.Store(&ctx)
	outcome, err := a.client.RunTurn(ctx, command)
	return outcome.Text, err
}

// Session returns the id for Options.Session and `kerf --session`.
func (a *Agent) Session() string { return a.client.Query(protocol.OpStatus).Status.ID }

// History returns the session's entries. Their Spend method gives its tokens and cost.
func (a *Agent) History() kerf.History { return a.client.Query(protocol.OpHistory).History }

// Close ends every process that the Agent started. It waits for a running Chat.
func (a *Agent) Close() error {
	_, err := a.client.Do(context.Background(), protocol.Command{Op: protocol.OpClose})
	return err
}
