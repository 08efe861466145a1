package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/base/picture"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/session/answer"
	"github.com/kerf/kerf/internal/store/sessions"
)

type flags struct {
	settings config.Settings // those whose zero value means "not given"
	thinking string
	maxSteps int
	attempts int
	maxCost  float64
	check    string

	only           []string
	testsMayChange bool
	keepJobs       bool
	outputSchema   string // a path
	configFile     string
	appendSystem   string

	dir, session, resume string
	images               []string

	ask, yolo, plan, trust               bool
	background                           bool
	latest, print, json, plain, worktree bool
}

// addSettings adds the flags that shape a session.
func (f *flags) addSettings(command *cobra.Command) {
	set := command.Flags()
	s := &f.settings
	set.SortFlags = false
	set.StringVarP(&s.Model, "model", "m", "", "use `MODEL`: an alias, PROVIDER/ID, an id, or a [models] entry")
	set.StringArrayVar(&s.Fallback, "fallback", nil, "let `MODEL` take over when the one before it is down or out of quota; repeatable")
	set.StringVarP(&s.Effort, "effort", "e", "", "effort `LEVEL`: low, medium, high (the default for most models), xhigh or max")
	set.StringVarP(&f.thinking, "thinking", "t", "", "turn thinking `on|off`; on also asks it of an unknown model")
	set.Lookup("thinking").NoOptDefVal = "on"
	set.IntVar(&s.ThinkingBudget, "thinking-budget", 0, "think with up to `N` tokens, where the model takes a number")
	set.StringVar(&s.BaseURL, "base-url", "", "reach the model at `URL`, such as an OpenAI-compatible server's")
	set.StringVar(&s.Sandbox, "sandbox", "", "run commands in `MODE`: auto (the default), os, docker or none")
	set.BoolVar(&f.keepJobs, "keep-jobs", false, "with --sandbox none, let what commands start outlive Kerf")
	set.StringVar(&s.DockerImage, "docker-image", "", "the Docker sandbox's `IMAGE` (default python:slim)")
	set.StringArrayVar(&s.Mounts, "mount", nil, "also work in `DIR`; repeatable")
	set.StringVar(&s.Net, "net", "", "the sandbox's `NETWORK`: ask for each host (the OS sandbox's default), on or off")
	set.StringArrayVar(&s.Allow, "allow", nil, "allow `RULE` in this run, such as 'net(example.com)'; repeatable")
	set.StringArrayVar(&s.Deny, "deny", nil, "forbid `RULE` in this run; repeatable")
	set.BoolVarP(&f.yolo, "yolo", "y", false, "approve everything that no deny rule forbids")
	set.BoolVar(&f.ask, "ask", false, "ask before every command")
	set.BoolVar(&f.plan, "plan", false, "change nothing: only read and plan")
	set.BoolVar(&f.trust, "trust", false, "accept this folder's settings, and those of Claude Code and Codex")
	set.StringVar(&f.configFile, "config", "", "also read the settings in `FILE`, for this run")
	set.StringVar(&f.appendSystem, "append-system-prompt", "", "add `TEXT` to the system prompt, for this run")
	set.IntVar(&f.maxSteps, "max-steps", 0, "stop a turn after `N` model requests")
	set.Float64Var(&f.maxCost, "max-cost", 0, "stop once the session has cost `USD`")
	set.StringVar(&f.check, "check", "", "a `COMMAND` that must pass before a turn may end")
	set.BoolVar(&f.testsMayChange, "tests-may-change", false, "the task is meant to change tests: do not hold --check to the old ones")
	set.StringArrayVar(&f.only, "only", nil, "change only the paths that `GLOB` names; repeatable")
	set.StringVar(&s.DebugLog, "debug-log", "", "write a readable log to `FILE`")

	var aliases []string
	for _, alias := range catalog.Aliases() {
		aliases = append(aliases, alias.Name)
	}
	for name, choices := range map[string][]string{
		"model": aliases, "effort": config.Efforts(), "sandbox": {"auto", "os", "docker", "none"}, "net": {"ask", "on", "off"},
	} {
		_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // each flag exists
	}
}

// addRun adds the flags that say which session to run, and how to show it.
func (f *flags) addRun(command *cobra.Command) {
	set := command.Flags()
	set.BoolVarP(&f.print, "print", "p", false, "run one turn unattended, and print the answer")
	set.BoolVar(&f.background, "bg", false, "start the session in the background, print its id and return")
	set.BoolVar(&f.json, "json", false, "with -p, print one JSON event a line")
	set.StringVar(&f.outputSchema, "output-schema", "", "with -p, answer in JSON that fits the JSON Schema in `FILE`")
	set.BoolVarP(&f.latest, "continue", "c", false, "resume this folder's latest session")
	set.StringVarP(&f.session, "session", "s", "", "resume the session `ID`")
	set.StringVarP(&f.resume, "resume", "r", "", "resume `ID|NAME|FILE`: a session, a journal, an ntn log or a mini-cognit session")
	set.Lookup("resume").NoOptDefVal = bareResume
	set.BoolVar(&f.worktree, "worktree", false, "work in a private copy of the folder, until kerf apply")
	set.IntVar(&f.attempts, "attempts", 0, "try `N` times at once, in worktrees, and apply the first to pass --check")
	set.StringArrayVar(&f.images, "img", nil, "attach the image at `PATH`; repeatable")
	set.BoolVar(&f.plain, "plain", false, "work line by line, with no cursor movement")
}

// bareResume is the value of a -r that has none. A terminal then offers the sessions; elsewhere it means the latest.
const bareResume = "choose"

func (f *flags) isBareResume() bool { return f.resume == bareResume }

// takeSessionName gives a bare -r the first word, if that is a session's name. One with a space looks like a prompt.
func (a *app) takeSessionName(args []string) []string {
	if !a.flags.isBareResume() || len(args) == 0 {
		return args
	}
	folder, err := project.Open(a.env, a.flags.dir)
	if err != nil { // opening the session says so
		return args
	}
	named, ok := folder.Sessions.Named(args[0])
	if !ok {
		return args
	}
	a.flags.resume = named.ID
	return args[1:]
}

// joinOptionalValues rewrites `-r X` and `-t X` as `-r=X` and `-t=X`,
// the only form in which the flag package takes a value that may be left out.
func joinOptionalValues(args []string) []string {
	args = slices.Clone(args)
	for i := 0; i+1 < len(args) && args[i] != "--"; i++ {
		flag := args[i]
		next := args[i+1]
		if short, ok := strings.CutPrefix(flag, "-"); ok && !strings.HasPrefix(short, "-") {
			flag = "-" + strings.TrimLeft(short, "pc")
		}
		if isValueOf(flag, next) {
			args = slices.Replace(args, i, i+2, args[i]+"="+next)
		}
	}
	return args
}

// isValueOf reports whether the word after a flag is the value that it may be given.
func isValueOf(flag, word string) bool {
	switch flag {
	case "-t":
		return !strings.HasPrefix(word, "-")
	case "--thinking":
		_, err := config.ParseSwitch(word)
		return err == nil
	case "-r", "--resume":
		return namesSession(word)
	}
	return false
}

// namesSession reports whether the word after -r is an id or a file, and not a flag or a prompt.
func namesSession(word string) bool {
	_, notFile := os.Stat(word)
	return !strings.HasPrefix(word, "-") && (notFile == nil || !strings.ContainsAny(word, " \n"))
}

// options returns the session that the command line describes.
func (a *app) options(command *cobra.Command) (session.Options, error) {
	f := &a.flags
	given := command.Flags().Changed
	options := session.Options{
		Dir: f.dir, Env: a.env, Flags: f.settings, Version: a.version, Trust: f.trust, Yolo: f.yolo, Plan: f.plan, Worktree: f.worktree,
		Only: f.only, TestsMayChange: f.testsMayChange, KeepJobs: f.keepJobs, ConfigFile: f.configFile, AppendSystem: f.appendSystem,
		ErrorLog: a.errorLog, Outputs: []*os.File{os.Stdout, os.Stderr},
	}
	if _, err := os.Stat(f.configFile); err != nil && strings.Contains(f.configFile, "=") {
		return options, usageError("--config takes a settings file, not KEY=VALUE; put %s in a file, or see `kerf --help` for its flag", f.configFile)
	}
	if f.ask && f.yolo {
		return options, usageError("--ask and --yolo contradict each other; give one")
	}
	if f.print && f.plan && f.check != "" {
		return options, usageError("--plan changes nothing, so it cannot run --check; give one")
	}
	if err := permit.Scope(f.only).Check(); err != nil {
		return options, usageError("--only: %w", err)
	}
	if given("output-schema") {
		var err error
		if options.OutputSchema, err = answer.ReadSchema(f.outputSchema); err != nil {
			return options, usageError("--output-schema: %w", err)
		}
	}
	if given("thinking") {
		var err error
		if options.Flags.Thinking, err = config.ParseSwitch(f.thinking); err != nil {
			return options, usageError("--thinking: %w", err)
		}
	}
	if given("ask") {
		options.Flags.Ask = &f.ask
	}
	if given("max-steps") {
		options.Flags.MaxSteps = &f.maxSteps
	}
	if given("max-cost") {
		options.Flags.MaxCost = &f.maxCost
	}
	if given("check") {
		options.Flags.Check = &f.check
	}
	switch {
	case given("session") && f.session == "", given("resume") && f.resume == "":
		return options, usageError("the session's id is empty; `kerf sessions` lists the ids")
	case f.session != "" && f.resume != "":
		return options, usageError("--session and -r both name a session; give one")
	case f.isBareResume():
		options.Resume = sessions.Latest
	case f.session+f.resume != "":
		options.Resume = f.session + f.resume
	case f.latest:
		options.Resume = sessions.Latest
	}
	if given("attempts") {
		return options, f.checkAttempts(options)
	}
	return options, nil
}

// prompt returns the message that the command line holds, which may be empty.
func (f *flags) prompt(args []string) (protocol.Prompt, error) {
	prompt := protocol.Prompt{Text: strings.TrimSpace(strings.Join(args, " "))}
	for _, path := range f.images {
		image, err := picture.Load(path)
		if err != nil {
			return prompt, usageError("--img: %w", err)
		}
		prompt.Images = append(prompt.Images, image)
	}
	return prompt, nil
}
