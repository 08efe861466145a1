// Package toolbox picks the tools that the model is offered in one folder.
package toolbox

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/session/site"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/ask"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/lsp"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/shell"
	"github.com/kerf/kerf/internal/tool/syntax"
	"github.com/kerf/kerf/internal/tool/task"
	"github.com/kerf/kerf/internal/tool/todo"
	"github.com/kerf/kerf/internal/tool/web"
)

// A Kit is what the built-in tools work with.
type Kit struct {
	Site      *site.Site
	Web       *web.Client // nil if turned off
	History   func() kerf.History
	MaxResult func() int
	Delegate  func(context.Context, task.Args) (string, error)
	Servers   map[string]lsp.Server
	Notify    func(string)
	User      ask.User // nil if nobody can answer
	Editor    files.Editor
}

// builtins lists the built-in tools. A new one is one more line here.
// Making a tool must use nothing in the Kit, which is empty when calls are only described.
func builtins(k Kit) tool.Set {
	return slices.Concat(
		files.Tools(k.Site.Workspace, fileOptions(k)),
		k.Site.Shell.Tools(),
		webTools(k.Web),
		tool.Set{task.Tool(k.Delegate), todo.Tool()},
		ask.Tools(k.User),
	)
}

func fileOptions(k Kit) files.Options {
	o := files.Options{MaxResult: k.MaxResult, History: k.History, Editor: k.Editor, Syntax: &syntax.Checker{Workspace: k.Site.Workspace, Sandbox: k.Site.Sandbox}}
	if len(k.Servers) > 0 {
		o.Servers = &lsp.Pool{Workspace: k.Site.Workspace, Sandbox: k.Site.Sandbox, Servers: k.Servers, Notify: k.Notify}
	}
	return o
}

func webTools(client *web.Client) tool.Set {
	if client == nil {
		return nil
	}
	return client.Tools()
}

// known is every built-in tool, fit only to describe calls.
var known = sync.OnceValue(func() tool.Set {
	nobody := func(context.Context, ask.Question) (string, error) { return "", nil }
	return append(builtins(Kit{User: nobody, Site: &site.Site{Shell: new(shell.Shell)}, Web: new(web.Client)}), mcp.Gateway{}.Tool())
})

// Describe returns what a call of a built-in tool does. Any other is labelled by its name and arguments.
func Describe(call kerf.Call) effect.Effect { return known().Find(call.Name).Describe(call) }

// Title returns a call's label as one line.
func Title(call kerf.Call) string { return Describe(call).Title() }

// Names returns the names of all built-in tools, offered or not, and of a program's own.
func Names(own []kerf.Tool) []string {
	names := known().Names()
	for _, t := range own {
		if !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// New returns the built-in tools, followed by a program's own, each of which replaces its namesake and what counts as that.
func New(k Kit, own []kerf.Tool) tool.Set {
	if slices.ContainsFunc(own, func(t kerf.Tool) bool { return t.Name == "read_file" }) {
		k.History = nil // the journal then cannot say which files the model has seen
	}
	tools := builtins(k)
	for _, t := range own {
		replaced := func(other tool.Tool) bool {
			return other.Name == t.Name || other.Suits != nil && slices.Contains(other.Describe(kerf.Call{}).CountsAs, t.Name)
		}
		tools = append(slices.DeleteFunc(tools, replaced), adopt(t))
	}
	return tools
}

// adopt lets a program's tool run unasked, unless it takes the name of one that would not.
func adopt(own kerf.Tool) tool.Tool {
	if strings.HasPrefix(own.Name, "mcp__") {
		return tool.Foreign(own, mcp.OnServer())
	}
	t := tool.Foreign(own, effect.Effect{Harmless: true})
	if builtin := known().Find(own.Name); builtin.Effect != nil && builtin.Route == nil {
		t.Effect = builtin.Effect
	}
	return t
}
