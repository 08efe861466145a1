package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui"
)

// host returns the Host of a command that takes no flags for a session.
func (a *app) host() *host.Host {
	return host.New(session.Options{Dir: a.flags.dir, Env: a.env, Version: a.version, ErrorLog: a.errorLog})
}

// serveSession is the whole run of a session's own process.
func (a *app) serveSession() int {
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // stderr leads to a parent that may be gone
	err := host.Serve(ctx, a.env, a.errorLog)
	if err != nil {
		warn(err.Error())
	}
	return exitCode(err)
}

// background runs `kerf --bg`.
func (a *app) background(command *cobra.Command, args []string) error {
	for _, flag := range []string{"print", "json", "attempts", "plain"} {
		if command.Flags().Changed(flag) {
			return usageError("--bg does not go with --%s; `kerf wait ID` prints the answer of a session in the background", flag)
		}
	}
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	options, err := a.options(command)
	if err != nil {
		return err
	}
	prompt, err := a.flags.prompt(args)
	if err != nil {
		return err
	}
	if prompt.Data, err = readPipe(ctx, os.Stdin, prompt.Text != "" || options.Resume != ""); err != nil {
		return err
	}
	if prompt.IsEmpty() && options.Resume == "" {
		return usageError(`--bg needs a task: kerf --bg "fix the failing test", or text on stdin, or -c to resume`)
	}
	h := host.New(options)
	id, err := h.Background(ctx, h.Request(), prompt, warn)
	if err != nil {
		return err
	}
	_, err = fmt.Println(id)
	return err
}

// oneSession wants the id of a session.
func oneSession(takesText bool) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("`%s` needs the id of a session, as `kerf sessions` lists it", command.CommandPath())
		}
		if len(args) > 1 && !takesText {
			return fmt.Errorf("`%s` takes one id, and no argument such as %q", command.CommandPath(), args[1])
		}
		return nil
	}
}

func (a *app) backgroundCommands() []*cobra.Command {
	attach := &cobra.Command{
		Use: "attach [ID]", Short: "Join a session, or see them all, live", Args: cobra.MaximumNArgs(1), RunE: a.attach,
	}
	attach.Flags().BoolVar(&a.flags.plain, "plain", false, "work line by line, with no cursor movement")
	return []*cobra.Command{
		attach,
		{Use: "send ID TEXT", Short: "Steer a session's turn, or start its next", Args: oneSession(true), RunE: a.send},
		{Use: "wait ID", Short: "Wait for a session's turn, print its answer and exit with its status", Args: oneSession(false), RunE: a.wait},
		{Use: "stop ID", Short: "End a session, with its turn and its jobs", Args: oneSession(false), RunE: a.stop},
	}
}

func (a *app) attach(_ *cobra.Command, args []string) error {
	ctx, stop := interruptible(syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	options := tui.Options{Host: a.host(), Plain: a.flags.plain, Detachable: true, Stdin: os.Stdin, Stdout: os.Stdout}
	if len(args) == 1 {
		options.Attach = args[0]
		return tui.Run(ctx, options)
	}
	if tui.CanList(options) {
		return tui.List(ctx, options)
	}
	list, err := options.Host.NewLister().List()
	if err != nil {
		return err
	}
	store, err := project.Open(a.env, a.flags.dir)
	if err != nil {
		return err
	}
	findUnapplied(store, list)
	return printSessions(list, true)
}

func (a *app) send(_ *cobra.Command, args []string) (err error) {
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	prompt := protocol.Prompt{Text: strings.TrimSpace(strings.Join(args[1:], " "))}
	if prompt.Text == "" { // with words, stdin may be that of a script's loop
		if prompt.Data, err = readPipe(ctx, os.Stdin, false); err != nil {
			return err
		}
	}
	if prompt.IsEmpty() {
		return usageError(`send needs a message: kerf send %s "also update the docs", or text on stdin`, args[0])
	}
	waitingFor, err := a.host().Send(ctx, args[0], prompt, warn)
	if waitingFor != "" {
		warnOfQuestion(args[0], waitingFor)
	}
	if errors.Is(err, context.Canceled) { // which would be printed as no more than "interrupted"
		return &protocol.Error{Kind: protocol.KindInterrupted, Message: err.Error()}
	}
	return err
}

func warnOfQuestion(id, question string) {
	warn(fmt.Sprintf("the session waits for you; answer with `kerf attach %s`: %s", id, question))
}

func (a *app) wait(_ *cobra.Command, args []string) error {
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	outcome, err := a.awaitTurn(ctx, args[0])
	if errors.Is(err, context.Canceled) {
		err = &protocol.Error{Kind: protocol.KindInterrupted, Message: "the turn was cancelled"}
	}
	return printResult(ctx, nil, args[0], outcome, err)
}

// awaitTurn waits for a session's turn, and says on stderr what holds it up and what it did. The error may be the turn's.
func (a *app) awaitTurn(ctx context.Context, id string) (protocol.Outcome, error) {
	outcome, err := a.host().Wait(ctx, id, func(question *protocol.Question) { warnOfQuestion(id, question.Summary()) }, warn)
	if err != nil {
		return outcome, err
	}
	for _, line := range outcome.Receipt.Lines() {
		warn(line.String())
	}
	for _, prompt := range outcome.Unsent {
		warn("the turn ended before it took this message: " + prompt.Text)
	}
	return outcome, outcome.Err()
}

func (a *app) stop(_ *cobra.Command, args []string) error {
	wasRunning, err := a.host().Stop(context.Background(), args[0])
	if err == nil && !wasRunning {
		warn("the session was not running")
	}
	return err
}
