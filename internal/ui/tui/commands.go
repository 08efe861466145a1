package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/kerf/kerf/internal/config/skills"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// A command is what /name does, in either face.
type command struct {
	name, takes, help string // takes is in brackets if it may be left out
	anytime           bool   // it need not wait for a turn to end
	run               func(a *app, argument string) error
}

func commands() []command {
	return []command{
		{"help", "", "list the commands and keys", true, (*app).help},
		{"continue", "", "go on with a cancelled or failed turn", false, (*app).resume},
		{"clear", "", "start a new session", false, (*app).clear},
		{"compact", "[FOCUS]", "summarise the conversation, to free context", false, (*app).compact},
		{"sessions", "[ID]", "change to another session", false, (*app).sessions},
		{"fork", "", "go on in a copy of this session", false, (*app).fork},
		{"model", "[NAME]", "change the model", false, (*app).model},
		{"effort", "[LEVEL]", "change how hard the model works", false, (*app).effort},
		{"thinking", "[on|off]", "turn thinking on or off", false, (*app).thinking},
		{"plan", "[on|off]", "only read and plan, changing nothing", true, (*app).plan},
		{"check", "[COMMAND|off]", "a command that must pass before a turn ends", false, (*app).check},
		{"diff", "", "show the last turn's changes to files", false, (*app).diff},
		{"undo", "", "take back the last turn and its changes", false, (*app).undo},
		{"redo", "", "take back the last undo", false, (*app).redo},
		{"context", "", "show what fills the context window", true, (*app).context},
		{"cost", "", "show where the money went, and each cache miss", true, (*app).cost},
		{"output", "[thinking]", "show the last folded output in full", true, (*app).showFolded},
		{"mount", "[DIR]", "also work in another folder", false, (*app).mount},
		{"jobs", "", "list background commands", true, (*app).jobs},
		{"skills", "", "list the skills; /NAME runs one", true, (*app).skills},
		{"mcp", "", "list MCP servers, and the context that they take", true, (*app).mcp},
		{"img", "PATH", "attach an image to the next message", false, (*app).image},
		{"paste-image", "", "attach the image on the clipboard", false, (*app).pasteImage},
		{"export", "[FILE|FORMAT]", "save a transcript as md, html or debug", true, (*app).export},
		{"init", "", "have the model draft an AGENTS.md", false, (*app).initialise},
		{"exit", "", "leave; the session is saved", true, func(a *app, _ string) error { a.leave(nil); return nil }},
	}
}

// escape makes a message of text that would be a command, by a space before it.
// Being part of the draft, the space survives the history and the editor, and the user can delete it.
func escape(text string) string {
	if body := strings.TrimLeft(text, "\n"); strings.IndexAny(body, "!/") == 0 {
		return " " + body
	}
	return text
}

// unescaped returns a prompt as the model should get it.
func unescaped(prompt inbox.Prompt) inbox.Prompt {
	if body, ok := strings.CutPrefix(prompt.Text, " "); ok && escape(body) == prompt.Text {
		prompt.Text = body
	}
	return prompt
}

// splitCommand cuts "/name argument". The name is empty if the line has no such form.
func splitCommand(line string) (name, argument string) {
	if !strings.HasPrefix(line, "/") {
		return "", ""
	}
	end := strings.IndexFunc(line+" ", unicode.IsSpace)
	return strings.ToLower(line[1:end]), strings.TrimSpace(line[end:])
}

func findCommand(line string) (found command, argument string, ok bool) {
	name, argument := splitCommand(line)
	for _, c := range commands() {
		if c.name == name {
			return c, argument, true
		}
	}
	return command{}, "", false
}

func isBuiltIn(line string) bool {
	_, _, found := findCommand(line)
	return found || isExit(line)
}

// attaches reports whether the command belongs with the message after it, and so must not fall behind one that steers.
func (c command) attaches() bool { return c.name == "img" || c.name == "paste-image" }

// misspelt returns an error for a line that looks like a command, but names no skill and no path.
func (a *app) misspelt(line string) error {
	name, _ := splitCommand(line)
	if name == "" || strings.ContainsAny(name, "/.*") || strings.HasPrefix(name, "mcp__") ||
		slices.ContainsFunc(a.session.Skills(), func(s skills.Skill) bool { return s.Name == name }) {
		return nil
	}
	if _, err := os.Stat(strings.Fields(line)[0]); err == nil {
		return nil
	}
	return fmt.Errorf("there is no command or skill /%s; /help lists the commands, and a space before the / sends it as a message", name)
}

// runCommand reports false for a line that is a message to the model.
func (a *app) runCommand(line string) bool {
	c, argument, ok := findCommand(line)
	var err error
	switch {
	case !ok:
		if err = a.misspelt(line); err == nil {
			return false
		}
	case c.takes == "" && argument != "":
		err = fmt.Errorf("/%s takes nothing after it", c.name)
	case c.takes != "" && c.takes[0] != '[' && argument == "":
		err = fmt.Errorf("use /%s %s", c.name, c.takes)
	default:
		err = c.run(a, argument)
	}
	if err != nil {
		if a.report(err); !a.plain {
			a.face.takeBack(line)
		}
	}
	return true
}

func (a *app) help(string) error {
	var rows [][]string
	for _, c := range commands() {
		rows = append(rows, []string{ink.Cyan.Paint("/"+c.name) + ink.Faint.Paint(strings.TrimRight(" "+c.takes, " ")), c.help})
	}
	keys := [][2]string{
		{"@path", "attach a file or a folder"},
		{"!command", "run it yourself; the model sees the output"},
		{"text during a turn", "steer it: the message goes in at the next step"},
		{"c, cancel, stop", "cancel the turn"},
		{"q, quit, exit, Ctrl+D", "leave"},
	}
	if !a.plain {
		keys = append(keys, [][2]string{
			{"Esc", "cancel the turn at once"},
			{"Ctrl+C", "cancel the turn, or clear the draft, or leave"},
			{"Shift+Enter, Ctrl+J", "new line; also Alt+Enter, or Esc then Enter"},
			{"Tab, Shift+Tab", "complete; turn plan mode on or off"},
			{"Up, Down, Ctrl+R", "earlier messages; search them"},
			{"Ctrl+G", "edit the draft in $EDITOR"},
			{"Ctrl+O, Ctrl+T", "show the folded output; the thinking"},
			{"Ctrl+V", "attach the image on the clipboard"},
		}...)
	}
	rows = append(rows, []string{""})
	for _, key := range keys {
		rows = append(rows, []string{ink.Yellow.Paint(key[0]), key[1]})
	}
	a.gap()
	a.table(rows)
	return nil
}
