package tui

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/slash"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// A commandSet runs the /commands, and knows their names.
type commandSet struct {
	*console
	session *remote
	table   command.Table
}

// commandTable lists the commands. A new one is one more line here.
func commandTable(a *app) command.Table {
	sessions := a.switcher
	settings := settingCommands{a.console, a.session, a.work, &sessions.carried}
	history := historyCommands{a.console, a.session, a.work, a.images}
	files := fileCommands{a.console, a.session, a.work}
	reports := reportCommands{a.console, a.session, a.commands}
	permissions := permissionCommands{a.console, a.session}
	exit := func(string) error {
		a.leave(nil)
		return nil
	}
	return command.Table{
		{Name: "help", Help: "list the commands and keys", Anytime: true, Do: a.commands.help},
		{Name: "continue", Help: "go on with a cancelled or failed turn", Do: a.turns.resume},
		{Name: "new", Help: "start a new session", Do: sessions.startNew},
		{Name: "compact", Takes: "[FOCUS]", Help: "summarise the conversation, to free context", Do: history.compact},
		{Name: "resume", Takes: "[ID|NAME]", Help: "change to another session", Offers: sessions.sessionItems, Do: sessions.resume},
		{Name: "rename", Takes: "NAME", Help: "give this session a name", Do: sessions.rename},
		{Name: "fork", Help: "go on in a copy of this session", Do: sessions.fork},
		{Name: "model", Takes: "[NAME]", Help: "change the model", Offers: settings.modelItems, Do: settings.model},
		{Name: "login", Help: "store a provider's key", Do: sessions.login.command},
		{Name: "effort", Takes: "[LEVEL]", Help: "change how hard the model works", Offers: words(host.Efforts()...), Do: settings.effort},
		{Name: "thinking", Takes: "[on|off]", Help: "turn thinking on or off", Offers: words("on", "off"), Do: settings.thinking},
		{Name: "plan", Takes: "[on|off]", Help: "only read and plan, changing nothing", Anytime: true, Offers: words("on", "off"), Do: settings.plan},
		{Name: "check", Takes: "[COMMAND|off]", Help: "a command that must pass before a turn ends", Do: settings.check},
		{Name: "diff", Help: "show the last turn's changes to files", Do: history.diff},
		{Name: "apply", Takes: "[--resolve]", Help: "bring the worktree's changes into the folder", Offers: words("--resolve"), Do: applier{sessions}.command},
		{Name: "review", Takes: "[--base REF|--commit REF]", Help: "have a fresh agent look for faults in a change", Yields: true, Do: a.turns.review},
		{Name: "undo", Help: "take back the last turn and its changes", Do: history.undo},
		{Name: "rewind", Help: "go back to before any prompt, with or without the files", Do: history.rewind},
		{Name: "redo", Help: "take back the last undo or rewind", Do: history.redo},
		{Name: "copy", Help: "copy the last answer", Anytime: true, Do: files.copy},
		{Name: "status", Help: "show the session, its model and its sandbox", Anytime: true, Do: reports.showStatus},
		{Name: "context", Help: "show what fills the context window", Anytime: true, Do: reports.context},
		{Name: "cost", Help: "show where the money went, and each cache miss", Anytime: true, Do: reports.cost},
		{Name: "output", Takes: "[thinking]", Help: "show the last folded output in full", Anytime: true, Offers: words("thinking"), Do: reports.output},
		{Name: "mount", Takes: "[DIR]", Help: "also work in another folder", Do: files.mount},
		{Name: "allow", Takes: "RULE", Help: "grant a rule for this project, such as write(data)", Anytime: true, Do: permissions.allow},
		{Name: "permissions", Takes: "[revoke RULE]", Help: "list the rules in force, or take one back", Anytime: true, Offers: permissions.items, Do: permissions.list},
		{Name: "jobs", Help: "list background commands", Anytime: true, Do: reports.jobs},
		{Name: "skills", Help: "list the skills; /NAME runs one", Anytime: true, Do: reports.skills},
		{Name: "mcp", Help: "list MCP servers, and the context that they take", Anytime: true, Do: reports.mcp},
		{Name: "img", Takes: "PATH", Help: "attach an image to the next message", Do: a.images.fromFile},
		{Name: "paste-image", Help: "attach the image on the clipboard", Do: a.images.fromClipboard},
		{Name: "export", Takes: "[FILE|FORMAT]", Help: "save a transcript as md, html, debug or atif", Anytime: true, Do: files.export},
		{Name: "init", Help: "have the model draft an AGENTS.md", Do: a.outbox.initialise},
		{Name: "clear", Help: "the same as /new", Do: sessions.startNew},
		{Name: "sessions", Takes: "[ID|NAME]", Help: "the same as /resume", Offers: sessions.sessionItems, Do: sessions.resume},
		{Name: "detach", Help: "leave, and let the session go on; kerf attach joins it again", Anytime: true, Do: sessions.detach},
		{Name: "exit", Help: "leave; the session is saved", Anytime: true, Do: exit},
	}
}

// find returns the command that a line gives, and its argument.
func (cs *commandSet) find(line string) (c command.Command, argument string, found bool) {
	c, argument, found = cs.table.Find(line)
	if c.Yields && cs.hasSkill(c.Name) {
		return command.Command{}, "", false
	}
	return c, argument, found
}

func (cs *commandSet) hasSkill(name string) bool {
	return slices.ContainsFunc(cs.session.query(protocol.OpSkills).Skills, func(skill protocol.Skill) bool { return skill.Name == name })
}

func (cs *commandSet) isBuiltIn(line string) bool {
	_, _, found := cs.find(line)
	return found || isExit(line)
}

// items returns the commands, skills and MCP prompts, as a menu shows them.
func (cs *commandSet) items() (items []menu.Item) {
	offer := func(name, takes, help string, needs bool) {
		items = append(items, menu.Item{Value: "/" + name + " ", Label: strings.TrimSpace("/" + name + " " + takes), Detail: help, Needs: needs})
	}
	for _, c := range cs.table {
		if cs.isBuiltIn("/" + c.Name) {
			offer(c.Name, c.Takes, c.Help, c.Needs())
		}
	}
	for _, skill := range cs.session.query(protocol.OpSkills).Skills {
		if !cs.isBuiltIn("/" + skill.Name) {
			offer(skill.Name, skill.Takes, skill.Description, false)
		}
	}
	return items
}

// misspelt returns an error for a line that looks like a command, but names no skill and no path.
func (cs *commandSet) misspelt(line string) error {
	if !strings.HasPrefix(line, "/") {
		return nil
	}
	var known []string
	for _, item := range cs.items() {
		known = append(known, strings.ToLower(strings.Trim(item.Value, "/ ")))
	}
	return slash.Check(line, known, "/help lists the commands, and a space before the / sends it as a message")
}

// run runs the command that a line gives. It reports false for a line that is a message to the model.
func (cs *commandSet) run(line string) bool {
	c, argument, found := cs.find(line)
	var err error
	if found {
		err = c.Run(argument)
	} else {
		err = cs.misspelt(line)
	}
	if err == nil {
		return found
	}
	cs.report(err)
	if !cs.Plain {
		cs.face.takeBack(line)
	}
	return true
}

func (cs *commandSet) help(string) error {
	var rows [][]string
	for _, c := range cs.table {
		rows = append(rows, []string{ink.Cyan.Paint("/"+c.Name) + ink.Faint.Paint(strings.TrimRight(" "+c.Takes, " ")), c.Help})
	}
	keys := [][2]string{
		{"@path", "attach a file or a folder"},
		{"!command", "run it yourself; the model sees the output"},
		{"text during a turn", "steer it: the message goes in at the next step"},
		{"c, cancel, stop", "cancel the turn"},
		{"q, quit, exit, Ctrl+D", "leave"},
	}
	if !cs.Plain {
		keys = append(keys, [][2]string{
			{"Esc", "cancel the turn at once"},
			{"Esc Esc", "the same as /rewind"},
			{"Tab during a turn", "queue the message for after the turn"},
			{"Ctrl+C", "cancel the turn, or clear the draft; twice, leave"},
			{"Shift+Enter, Ctrl+J", "new line; also \\ then Enter, or Alt+Enter"},
			{"Tab, Shift+Tab", "complete; turn plan mode on or off"},
			{"Up, Down, Ctrl+R", "a queued message, then earlier ones; search them"},
			{"Ctrl+_", "undo an edit of the draft"},
			{"Ctrl+B", "make the running command a background job"},
			{"Ctrl+]", "detach, also while a question waits"},
			{"Ctrl+G", "edit the draft in $EDITOR"},
			{"Ctrl+O, Ctrl+T", "show the running or folded output; the thinking"},
			{"Ctrl+V", "attach the image on the clipboard"},
		}...)
	}
	rows = append(rows, []string{""})
	for _, key := range keys {
		rows = append(rows, []string{ink.Yellow.Paint(key[0]), key[1]})
	}
	cs.Gap()
	cs.Table(rows)
	return nil
}
