package cli

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kerf/kerf/internal/base/slash"
)

// This file says what was meant by a mistyped flag or command, and by one of Claude Code's or Codex's.

// A pointerError is a mistake in the command line, with what to type instead.
type pointerError struct {
	error
	remedy string
}

// foreignFlags pairs the flags of other agents, separated by spaces, with the way to do the same in Kerf.
func foreignFlags() [][2]string {
	return [][2]string{
		{"add-dir", "use --mount DIR"},
		{"allowedTools allowed-tools", "use --allow RULE, as in --allow 'run_shell(git diff *)'"},
		{"disallowedTools disallowed-tools tools", "use --deny RULE, as in --deny web_search"},
		{"max-turns", "use --max-steps N"},
		{"max-budget-usd", "use --max-cost USD"},
		{"fallback-model", "use --fallback MODEL"},
		{"dangerously-skip-permissions allow-dangerously-skip-permissions", "use --yolo, which keeps the sandbox"},
		{"dangerously-bypass-approvals-and-sandbox", "use --yolo --sandbox none"},
		{"full-auto", "leave it out: Kerf works unasked in its sandbox"},
		{"permission-mode ask-for-approval a", "use --plan, --ask or --yolo, or none of them for the usual mode"},
		{"output-format experimental-json verbose include-partial-messages", "use -p --json, which prints one event a line"},
		{"input-format", "use `kerf acp` to drive Kerf from a program"},
		{"json-schema", "use --output-schema FILE"},
		{"output-last-message o", "redirect the output of -p, which is the answer alone"},
		{"system-prompt system-prompt-file append-system-prompt-file", "use --append-system-prompt TEXT, or the setting system_md"},
		{"settings mcp-config profile", "use --config FILE"},
		{"agent agents", "put the agent in .kerf/agents/NAME.md, and ask for it by name"},
		{"session-id", "use --session ID"},
		{"last", "use -c"},
		{"fork-session", "resume the session, and use /fork"},
		{"image i", "use --img PATH"},
		{"cd", "use -C DIR"},
		{"w", "use --worktree"},
		{"debug d debug-file", "use --debug-log FILE"},
		{"oss local-provider", "use -m ollama/MODEL or -m lmstudio/MODEL"},
		{"search", "leave it out: the model can search the web by default"},
		{"skip-git-repo-check", "leave it out: Kerf needs no repository"},
	}
}

// explainFlag adds a pointer to the error for a flag that Kerf does not have.
func explainFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || strings.Contains(unknown.GetSpecifiedShortnames(), " ") { // that is a prompt
		return err
	}
	name := unknown.GetSpecifiedName()
	for _, pair := range foreignFlags() {
		if slices.Contains(strings.Fields(pair[0]), name) {
			return &pointerError{err, "in Kerf, " + pair[1]}
		}
	}
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	if meant := slash.Nearest(name, known); meant != "" && len(name) > 1 {
		return &pointerError{err, "did you mean --" + meant + "?"}
	}
	return err
}

// checkNoCodexFlag refuses -c and -s as Codex means them. Kerf has both, for resuming.
func (f *flags) checkNoCodexFlag(args []string) error {
	if f.latest && len(args) > 0 && regexp.MustCompile(`^[\w.]+=\S+$`).MatchString(args[0]) {
		return usageError("-c resumes the latest session; for a setting such as %s, use its flag or --config FILE", args[0])
	}
	modes := map[string]string{"read-only": "use --plan", "workspace-write": "leave it out", "danger-full-access": "use --sandbox none"}
	for _, given := range []string{f.session, f.settings.Sandbox} {
		if pointer, ok := modes[given]; ok {
			return usageError("%s is a sandbox of Codex's; in Kerf, %s", given, pointer)
		}
	}
	return nil
}

// foreignCommand returns what to do in the place of another agent's subcommand, or "". Most of their names also
// start real tasks, as in `kerf update the docs`, so each counts only alone or with one of its own next words.
func foreignCommand(args []string) string {
	for _, c := range []struct{ names, next, pointer string }{
		{"mcp mcp-server", "list add get remove serve login logout add-json", "MCP servers are in kerf.toml or .mcp.json, and /mcp lists them"},
		{"config features", "list get set add remove enable disable", "settings are in kerf.toml, and `kerf doctor` shows them"},
		{"exec e run", "resume review", "use `kerf -p PROMPT`"},
		{"resume continue", "", "did you mean `kerf -c`? `kerf -r` offers all the sessions"},
		{"fork", "", "resume the session with `kerf -r`, and use /fork"},
		{"auth setup-token", "login logout status", "use `kerf login` and `kerf logout`"},
		{"agents skills", "list", "`kerf doctor` lists the agents and skills"},
		{"plugin plugins", "list install uninstall enable disable marketplace update", "Kerf has no plugins; it loads skills, hooks and MCP servers"},
		{"update upgrade install", "latest stable", "Kerf does not update itself; install the new release as you did this one"},
		{"list ls", "sessions", "use `kerf sessions`"},
		{"version", "", "use `kerf --version`"},
	} {
		if !slices.Contains(strings.Fields(c.names), args[0]) {
			continue
		}
		takesOneValue := len(args) == 2 && slices.Contains([]string{"exec", "resume"}, args[0])
		if len(args) == 1 || takesOneValue || slices.Contains(strings.Fields(c.next), args[1]) {
			return c.pointer
		}
	}
	return ""
}

// mistypedCommand returns the command that the first of one or two words is a slip for, or "".
func mistypedCommand(root *cobra.Command, args []string) string {
	shortest := len("undo") // shorter words are too near to real tasks
	if len(args) > 1 {
		shortest++
	}
	if len(args) > 2 || len(args[0]) < shortest {
		return ""
	}
	var known []string
	for _, command := range root.Commands() {
		if !command.Hidden && slash.Distance(strings.ToLower(args[0]), command.Name()) <= 1 {
			known = append(known, command.Name())
		}
	}
	if len(args) == 1 && len(args[0]) >= len("resume") {
		root.SuggestionsMinimumDistance = 1
		known = append(known, root.SuggestionsFor(args[0])...) // also those that it is the start of
	}
	return append(known, "")[0]
}

// checkNoCommand refuses words that would start a paid session in the place of the command that the user wanted.
func checkNoCommand(command *cobra.Command, args []string) error {
	if command.HasParent() || len(args) == 0 || strings.ContainsAny(args[0], " \n") {
		return nil
	}
	pointer := foreignCommand(args)
	if meant := mistypedCommand(command, args); meant != "" && pointer == "" {
		pointer = "did you mean `kerf " + meant + "`?"
	}
	if pointer == "" {
		return nil
	}
	return usageError("%s is no command; %s\nTo send it to the model: kerf chat %s", args[0], pointer, strings.Join(args, " "))
}
