// Package cli is the command line: flags, subcommands, unattended runs and exit codes.
// It holds no agent logic.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/ui/acp"
	"github.com/kerf/kerf/internal/ui/tui"
)

// The exit codes.
const (
	exitDone         = 0
	exitFailed       = 1
	exitUsage        = 2
	exitLimit        = 3
	exitTestsChanged = 4
	exitInterrupted  = 130
)

// app is one run of the program.
type app struct {
	env      config.Env
	version  string
	flags    flags
	errorLog *errlog.File // nil if there is nowhere to keep it
	parsed   bool         // the command line was understood
}

// Main runs the program and returns its exit code.
func Main(args, env []string, version string) int {
	a := &app{env: env, version: buildVersion(version)}
	a.openErrorLog()
	if slices.Equal(args, []string{host.ServeArgument}) {
		return a.serveSession()
	}
	root := a.root()
	root.SetArgs(keepPrompt(root, joinOptionalValues(args)))
	err := root.Execute()
	if err == nil {
		return exitDone
	}
	if !a.parsed {
		remedy := "see `kerf --help`"
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "- ") || strings.HasPrefix(arg, "---") }) {
			remedy = "put -- in front of a prompt that starts with a dash"
		}
		if pointer, ok := errors.AsType[*pointerError](err); ok {
			remedy = pointer.remedy
		}
		err = usageError("%w; %s", err, remedy)
		if slices.Contains(args, "--json") && (a.flags.print || slices.Contains(args, "-p")) {
			newJSONEvents(os.Stdout).result("", protocol.Outcome{}, err)
		}
	}
	if errors.Is(err, context.Canceled) {
		err = protocol.ErrInterrupted
	}
	warn(err.Error())
	return exitCode(err)
}

// openErrorLog sends what log/slog is given to a file in the state folder, and never to the terminal.
func (a *app) openErrorLog() {
	dirs, err := a.env.Dirs()
	if err != nil { // a command that needs the folder says so
		slog.SetDefault(slog.New(slog.DiscardHandler))
		return
	}
	a.errorLog = errlog.New(errlog.Path(dirs.State))
	slog.SetDefault(a.errorLog.Logger())
}

// loadConfig reads the settings of a folder, for a command that opens no session.
func (a *app) loadConfig(folder *project.Folder) (*config.Config, error) {
	c, err := config.Load(folder.Root(), a.env)
	if err != nil {
		return nil, err
	}
	a.errorLog.Mask(c.Secrets())
	return c, nil
}

// keepPrompt keeps a word after -p or --bg from being taken for a command, as in `kerf -p undo the rename`.
func keepPrompt(root *cobra.Command, args []string) []string {
	flag := slices.IndexFunc(args, func(arg string) bool { return arg == "-p" || arg == "--print" || arg == "--bg" })
	if flag < 0 {
		return args
	}
	before, _, _ := root.Find(args[:flag+1]) // Execute reports any error
	whole, _, _ := root.Find(args)
	if before == root && whole != root {
		return append([]string{"chat"}, args...)
	}
	return args
}

func exitCode(err error) int {
	_, usage := errors.AsType[*config.UsageError](err)
	_, noSession := errors.AsType[*sessions.NameError](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, protocol.ErrInterrupted) || errors.Is(err, context.Canceled):
		return exitInterrupted
	case usage || noSession:
		return exitUsage
	case protocol.KindOf(err) == protocol.KindUsage || protocol.KindOf(err) == protocol.KindNoKey:
		return exitUsage
	case errors.Is(err, protocol.ErrTestsChanged):
		return exitTestsChanged
	case errors.Is(err, kerf.ErrLimit):
		return exitLimit
	}
	return exitFailed
}

func usageError(format string, args ...any) error {
	return &config.UsageError{Err: fmt.Errorf(format, args...)}
}

// noArgs refuses any word after a command, which cobra would call an unknown command.
func noArgs(reason string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return fmt.Errorf("`%s` takes no argument such as %q%s", command.CommandPath(), args[0], reason)
	}
}

func warn(message string) { fmt.Fprintln(os.Stderr, "kerf: "+display.Printable(message)) }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "kerf [PROMPT]",
		Short: "A coding agent for the terminal",
		Long:  "Kerf reads, edits and runs code with a language model until the task is done.",
		Example: `  kerf                               start a conversation
  kerf -p "fix the failing test"     run one turn, unattended
  kerf --bg "update the docs"        start a session in the background
  kerf attach                        see every session, and which needs you
  kerf -c                            go on with this folder's latest session
  kerf undo                          take back the last turn's changes`,
		Version: a.version, Args: cobra.ArbitraryArgs, RunE: a.chat,
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.PersistentFlags().StringVarP(&a.flags.dir, "dir", "C", "", "work in `DIR`")
	chat := &cobra.Command{Use: "chat [PROMPT]", Short: "Start a conversation, as kerf alone does", RunE: a.chat}
	serve := &cobra.Command{Use: "acp", Short: "Serve an editor over the Agent Client Protocol", Args: noArgs(""), RunE: a.acp}
	doctor := &cobra.Command{Use: "doctor", Short: "Show the settings, keys and sandbox in force", Args: noArgs(""), RunE: a.doctor}
	for _, command := range []*cobra.Command{root, chat, serve, doctor} {
		a.flags.addSettings(command)
	}
	serve.Flags().Bool("login", false, "do as kerf login does; an editor adds this to log you in")
	doctor.Flags().Bool("probe", false, "try, on dummy files, each thing that the sandbox should stop")
	a.flags.addRun(root)
	a.flags.addRun(chat)
	root.AddCommand(chat, serve, doctor, a.sessionsCommand(), a.costCommand(), a.exportCommand(), a.modelsCommand())
	root.AddCommand(a.undoCommands()...)
	root.AddCommand(a.resetHomeCommand(), a.applyCommand(), a.reviewCommand())
	root.AddCommand(a.backgroundCommands()...)
	root.AddCommand(a.webCommand())
	root.AddCommand(a.loginCommands()...)
	root.SetFlagErrorFunc(explainFlag)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(*cobra.Command, []string) error { return usageError("name a shell: bash, zsh, fish or powershell") }
	return root
}

func (a *app) chat(command *cobra.Command, args []string) error {
	if err := a.flags.checkNoCodexFlag(args); err != nil {
		return err
	}
	args = a.takeSessionName(args)
	if a.flags.background {
		return a.background(command, args)
	}
	if a.flags.print || a.flags.attempts > 0 {
		return a.unattended(command, args)
	}
	if a.flags.json {
		return usageError("--json needs -p")
	}
	if a.flags.outputSchema != "" {
		return usageError("--output-schema needs -p")
	}
	options, err := a.options(command)
	if err != nil {
		return err
	}
	if options.Resume == "" {
		if err := checkNoCommand(command, args); err != nil {
			return err
		}
	}
	first, err := a.flags.prompt(args)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err = tui.Run(ctx, tui.Options{Host: host.New(options), First: first, PickSession: a.flags.isBareResume() && first.Text == "", Plain: a.flags.plain, Detachable: true, Stdin: os.Stdin, Stdout: os.Stdout})
	if protocol.KindOf(err) == protocol.KindAttempt {
		return a.unattended(command, args)
	}
	return err
}

func (a *app) acp(command *cobra.Command, _ []string) error {
	if loggingIn, _ := command.Flags().GetBool("login"); loggingIn {
		login, _, _ := command.Root().Find([]string{"login"})
		return login.RunE(command, nil)
	}
	options, err := a.options(command)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that sessions are closed when the editor dies
	return acp.Serve(ctx, host.New(options), os.Stdin, os.Stdout)
}

// interruptible returns a context that the first of signals cancels. A second ends the process at once.
func interruptible(signals ...os.Signal) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	if !platform.Current.Signals {
		return ctx, func() { cancel(nil) }
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, slices.DeleteFunc(signals, func(s os.Signal) bool { return s == syscall.SIGHUP && signal.Ignored(s) })...) // as under nohup
	go func() {
		select {
		case <-received:
			cancel(protocol.ErrInterrupted)
		case <-ctx.Done():
		}
		signal.Stop(received)
	}()
	return ctx, func() { cancel(nil) }
}
