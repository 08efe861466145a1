package project

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/ask"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/giveup"
	"github.com/kerf/kerf/internal/tool/lsp"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/shell"
	"github.com/kerf/kerf/internal/tool/syntax"
	"github.com/kerf/kerf/internal/tool/task"
	"github.com/kerf/kerf/internal/tool/todo"
	"github.com/kerf/kerf/internal/tool/web"
)

// A Delegate runs the sub-agent that a call of the task tool asks for, and returns its answer.
type Delegate func(context.Context, task.Args) (kerf.Output, error)

// toolParts is what the tools of one folder are made of.
type toolParts struct {
	workspace *workspace.Workspace
	files     files.Options
	shell     *shell.Shell
	web       *web.Client // nil if turned off
	user      ask.User
	own       []kerf.Tool
}

// builtins lists the built-in tools, in the order that the model is shown them. A new one is one more line here.
func (p toolParts) builtins(delegate Delegate) tool.Set {
	var webTools tool.Set
	if p.web != nil {
		webTools = p.web.Tools()
	}
	return slices.Concat(
		files.Tools(p.workspace, p.files),
		p.shell.Tools(),
		webTools,
		tool.Set{task.Tool(delegate)},
		tool.Set{todo.Tool()},
		ask.Tools(p.user),
	)
}

func (f *Folder) makeTools(o Options) toolParts {
	options := files.Options{
		StateDir:  f.dirs.State,
		MaxResult: o.MaxResult,
		History:   o.History,
		Editor:    o.Editor,
		Secrets:   o.Secrets,
		OnUnsaved: f.snapshots.NoteUnsaved,
		Syntax:    &syntax.Checker{Workspace: f.workspace, Sandbox: f.Sandbox},
	}
	if slices.ContainsFunc(o.OwnTools, func(t kerf.Tool) bool { return t.Name == "read_file" }) {
		options.History = nil // the journal then cannot say which files the model has seen
	}
	options.Servers = &lsp.Pool{
		Workspace: f.workspace, Sandbox: f.Sandbox, Servers: o.Config.LSP, Auto: *o.Config.AutoLSP, Env: o.Config.Env, Notify: o.Notify,
	}
	if f.tree != nil {
		for _, c := range f.tree.Copies() {
			options.Servers.Originals = append(options.Servers.Originals, c.Original)
		}
	}
	return toolParts{workspace: f.workspace, files: options, shell: f.Shell, web: o.Services.Web, user: o.User, own: o.OwnTools}
}

// LanguageServers returns those of a started Folder.
func (f *Folder) LanguageServers() *lsp.Pool { return f.tools.files.Servers }

// Tools returns the built-in tools of a started Folder, followed by a program's own, each of which
// replaces its namesake and the tools that count as it. The task tool runs delegate. MCP's tools are in Services.
func (f *Folder) Tools(delegate Delegate) tool.Set {
	tools := f.tools.builtins(delegate)
	if len(f.tools.own) == 0 {
		return tools
	}
	catalog := Catalog()
	for _, own := range f.tools.own {
		tools = slices.DeleteFunc(tools, func(other tool.Tool) bool { return isReplacedBy(other, own.Name) })
		tools = append(tools, adopt(own, catalog.Find(own.Name)))
	}
	return tools
}

func isReplacedBy(t tool.Tool, name string) bool {
	if t.Name == name {
		return true
	}
	return t.Suits != nil && slices.Contains(t.Describe(kerf.Call{}).CountsAs, name)
}

// adopt lets a program's tool run unasked, unless it has a built-in namesake that would not.
func adopt(own kerf.Tool, namesake tool.Tool) tool.Tool {
	if strings.HasPrefix(own.Name, "mcp__") {
		return tool.Foreign(own, mcp.OnServer())
	}
	t := tool.Foreign(own, effect.Effect{Harmless: true})
	if namesake.Effect != nil && namesake.Route == nil {
		t.Effect = namesake.Effect
	}
	return t
}

// Catalog returns every built-in tool, offered or not. They are bound to no folder,
// so they can describe calls, such as those of a stored session, but not run them.
func Catalog() tool.Set {
	unbound := toolParts{
		shell: new(shell.Shell),
		web:   new(web.Client),
		user:  func(context.Context, ask.Question) (string, error) { return "", errors.ErrUnsupported },
	}
	return append(unbound.builtins(nil), giveup.Tool(), mcp.Gateway{}.Tool())
}
