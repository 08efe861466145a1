package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/skills"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

func commands() command.Table[*app] {
	return command.Table[*app]{
		{Name: "help", Help: "list the commands and keys", Anytime: true, Do: (*app).help},
		{Name: "continue", Help: "go on with a cancelled or failed turn", Do: (*app).resume},
		{Name: "new", Help: "start a new session", Do: (*app).clear},
		{Name: "compact", Takes: "[FOCUS]", Help: "summarise the conversation, to free context", Do: (*app).compact},
		{Name: "resume", Takes: "[ID|NAME]", Help: "change to another session", Offers: (*app).sessionItems, Do: (*app).sessions},
		{Name: "rename", Takes: "NAME", Help: "give this session a name", Do: (*app).rename},
		{Name: "fork", Help: "go on in a copy of this session", Do: (*app).fork},
		{Name: "model", Takes: "[NAME]", Help: "change the model", Offers: (*app).modelItems, Do: (*app).model},
		{Name: "login", Help: "store a provider's key", Do: (*app).login},
		{Name: "effort", Takes: "[LEVEL]", Help: "change how hard the model works", Offers: words(config.Efforts()...), Do: (*app).effort},
		{Name: "thinking", Takes: "[on|off]", Help: "turn thinking on or off", Offers: words("on", "off"), Do: (*app).thinking},
		{Name: "plan", Takes: "[on|off]", Help: "only read and plan, changing nothing", Anytime: true, Offers: words("on", "off"), Do: (*app).plan},
		{Name: "check", Takes: "[COMMAND|off]", Help: "a command that must pass before a turn ends", Do: (*app).check},
		{Name: "diff", Help: "show the last turn's changes to files", Do: (*app).diff},
		{Name: "undo", Help: "take back the last turn and its changes", Do: (*app).undo},
		{Name: "rewind", Help: "take files and conversation back to before any prompt", Do: (*app).rewind},
		{Name: "redo", Help: "take back the last undo or rewind", Do: (*app).redo},
		{Name: "copy", Help: "copy the last answer", Anytime: true, Do: (*app).copy},
		{Name: "status", Help: "show the session, its model and its sandbox", Anytime: true, Do: (*app).showStatus},
		{Name: "context", Help: "show what fills the context window", Anytime: true, Do: (*app).context},
		{Name: "cost", Help: "show where the money went, and each cache miss", Anytime: true, Do: (*app).cost},
		{Name: "output", Takes: "[thinking]", Help: "show the last folded output in full", Anytime: true, Offers: words("thinking"), Do: (*app).showFolded},
		{Name: "mount", Takes: "[DIR]", Help: "also work in another folder", Do: (*app).mount},
		{Name: "jobs", Help: "list background commands", Anytime: true, Do: (*app).jobs},
		{Name: "skills", Help: "list the skills; /NAME runs one", Anytime: true, Do: (*app).skills},
		{Name: "mcp", Help: "list MCP servers, and the context that they take", Anytime: true, Do: (*app).mcp},
		{Name: "img", Takes: "PATH", Help: "attach an image to the next message", Do: (*app).image},
		{Name: "paste-image", Help: "attach the image on the clipboard", Do: (*app).pasteImage},
		{Name: "export", Takes: "[FILE|FORMAT]", Help: "save a transcript as md, html, debug or atif", Anytime: true, Do: (*app).export},
		{Name: "init", Help: "have the model draft an AGENTS.md", Do: (*app).initialise},
		{Name: "clear", Help: "the same as /new", Do: (*app).clear},
		{Name: "sessions", Takes: "[ID|NAME]", Help: "the same as /resume", Offers: (*app).sessionItems, Do: (*app).sessions},
		{Name: "exit", Help: "leave; the session is saved", Anytime: true, Do: func(a *app, _ string) error { a.leave(nil); return nil }},
	}
}

// unescaped returns a prompt as the model should get it.
func unescaped(prompt inbox.Prompt) inbox.Prompt {
	if body, ok := strings.CutPrefix(prompt.Text, " "); ok && command.Escape(body) == prompt.Text {
		prompt.Text = body
	}
	return prompt
}

func isBuiltIn(line string) bool {
	_, _, found := commands().Find(line)
	return found || isExit(line)
}

// attaches reports whether the command belongs with the message after it, and so must not fall behind one that steers.
func attaches(name string) bool { return name == "img" || name == "paste-image" }

// misspelt returns an error for a line that looks like a command, but names no skill and no path.
func (a *app) misspelt(line string) error {
	name, _ := command.Split(line)
	if name == "" || strings.ContainsAny(name, "/.*") || strings.HasPrefix(name, "mcp__") ||
		slices.ContainsFunc(a.session.Skills(), func(s skills.Skill) bool { return s.Name == name }) {
		return nil
	}
	if _, err := os.Stat(strings.Fields(line)[0]); err == nil {
		return nil
	}
	var known []string
	for _, it := range (&names{app: a}).Commands() {
		known = append(known, strings.Trim(it.Value, "/ "))
	}
	if nearest := command.Nearest(name, known); nearest != "" {
		return fmt.Errorf("there is no command or skill /%s; did you mean /%s?", name, nearest)
	}
	return fmt.Errorf("there is no command or skill /%s; /help lists the commands, and a space before the / sends it as a message", name)
}

// runCommand reports false for a line that is a message to the model.
func (a *app) runCommand(line string) bool {
	c, argument, ok := commands().Find(line)
	var err error
	switch {
	case !ok:
		if err = a.misspelt(line); err == nil {
			return false
		}
	default:
		err = c.Run(a, argument)
	}
	if err != nil {
		if a.report(err); !a.Plain {
			a.face.takeBack(line)
		}
	}
	return true
}

func (a *app) help(string) error {
	var rows [][]string
	for _, c := range commands() {
		rows = append(rows, []string{ink.Cyan.Paint("/"+c.Name) + ink.Faint.Paint(strings.TrimRight(" "+c.Takes, " ")), c.Help})
	}
	keys := [][2]string{
		{"@path", "attach a file or a folder"},
		{"!command", "run it yourself; the model sees the output"},
		{"text during a turn", "steer it: the message goes in at the next step"},
		{"c, cancel, stop", "cancel the turn"},
		{"q, quit, exit, Ctrl+D", "leave"},
	}
	if !a.Plain {
		keys = append(keys, [][2]string{
			{"Esc", "cancel the turn at once"},
			{"Ctrl+C", "cancel the turn, or clear the draft; twice, leave"},
			{"Shift+Enter, Ctrl+J", "new line; also \\ then Enter, or Alt+Enter"},
			{"Tab, Shift+Tab", "complete; turn plan mode on or off"},
			{"Up, Down, Ctrl+R", "a queued message, then earlier ones; search them"},
			{"Ctrl+_", "undo an edit of the draft"},
			{"Ctrl+B", "make the running command a background job"},
			{"Ctrl+G", "edit the draft in $EDITOR"},
			{"Ctrl+O, Ctrl+T", "show the running or folded output; the thinking"},
			{"Ctrl+V", "attach the image on the clipboard"},
		}...)
	}
	rows = append(rows, []string{""})
	for _, key := range keys {
		rows = append(rows, []string{ink.Yellow.Paint(key[0]), key[1]})
	}
	a.Gap()
	a.Table(rows)
	return nil
}
