package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
)

const (
	stdinTimeout = 2 * time.Second
	maxStdin     = 16 << 20
)

// unattended runs `kerf -p`.
func (a *app) unattended(command *cobra.Command, args []string) error {
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	events := a.jsonEvents()
	id, outcome, err := a.runTurn(ctx, command, args, events)
	err = printResult(ctx, events, id, outcome, err)
	switch {
	case err == nil || id == "" || exitCode(err) == exitUsage:
		return err
	case a.flags.maxCost > 0 || a.flags.maxSteps > 0:
		return fmt.Errorf("%w\nThe session keeps its limits, unless you give others.\nTo go on: kerf -p --session %s", err, id)
	}
	return fmt.Errorf("%w\nTo go on: kerf -p --session %s", err, id)
}

// printResult writes how a turn ended to stdout, and returns the error with which the program ends.
func printResult(ctx context.Context, events *jsonEvents, id string, outcome protocol.Outcome, err error) error {
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	if events != nil {
		if err == nil {
			err = events.err()
		}
		events.result(id, outcome, err)
		if err == nil { // the result itself may not have been written
			err = events.err()
		}
	} else if answer := strings.TrimRight(display.Printable(outcome.Text), "\n"); answer != "" {
		_, failure := fmt.Println(answer)
		err = cmp.Or(err, failure)
	}
	return err
}

// runTurn returns the session's id if there is one to resume.
func (a *app) runTurn(ctx context.Context, command *cobra.Command, args []string, events *jsonEvents) (id string, outcome protocol.Outcome, err error) {
	options, err := a.options(command)
	if err != nil {
		return "", outcome, err
	}
	prompt, err := a.flags.prompt(args)
	if err != nil {
		return "", outcome, err
	}
	if prompt.Data, err = readPipe(ctx, os.Stdin, prompt.Text != "" || options.Resume != ""); err != nil {
		return "", outcome, err
	}
	if prompt.IsEmpty() && options.Resume == "" {
		return "", outcome, usageError(`-p needs a task: kerf -p "fix the failing test", or text on stdin, or -c to resume`)
	}
	if a.flags.attempts > 0 {
		return a.runAttempts(ctx, options, prompt, events)
	}

	id, outcome, err = runSession(ctx, options, protocol.SubmitOrResume(prompt), newProgress(os.Stderr, a.flags.json), events)
	if one, ok := errors.AsType[*session.AttemptError](err); ok {
		options.Resume = one.ID
		return a.runAttempts(ctx, options, prompt, events)
	}
	return id, outcome, err
}

// runSession is a client for the one turn that a command starts.
func runSession(ctx context.Context, options session.Options, turn protocol.Command, log *progress, events *jsonEvents) (id string, outcome protocol.Outcome, err error) {
	show := func(event protocol.Event) {
		log.event(event)
		events.event(event)
	}
	h := host.New(options)
	client := protocol.Connect(h.NewSession(h.Request()), protocol.OnlyNew, show)
	if _, err := client.Do(ctx, protocol.Command{Op: protocol.OpStart}); err != nil {
		return "", outcome, err
	}
	defer func() {
		if _, err := client.Do(ctx, protocol.Command{Op: protocol.OpClose}); err != nil {
			warn(err.Error())
		}
	}()
	status := client.Query(protocol.OpStatus).Status
	log.banner(status)
	events.session(status)

	outcome, err = client.RunTurn(ctx, turn)
	for _, job := range client.Query(protocol.OpJobs).Jobs {
		if job.Running {
			show(protocol.Event{Kind: protocol.EventNotice, Text: "Stopping a job that is still running: " + display.Line(job.Command, 100)})
		}
	}
	status = client.Query(protocol.OpStatus).Status
	if status.Saved {
		id = status.ID
		log.summary(status, outcome)
	}
	return id, outcome, err
}

// readPipe returns what is piped in. If optional, it gives up on a socket or pipe that stays
// silent and is no shell's pipeline, as programs that start others often leave one open.
func readPipe(ctx context.Context, stdin *os.File, optional bool) (string, error) {
	info, err := stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return "", nil
	}
	type read struct {
		text string
		err  error
	}
	spoke := make(chan struct{})
	done := make(chan read, 1)
	go func() {
		limited := &io.LimitedReader{R: stdin, N: maxStdin + 1}
		reader := bufio.NewReader(limited)
		_, _ = reader.Peek(1) // a failure recurs in the read
		close(spoke)
		data, err := textfile.Decode(reader)
		if limited.N == 0 {
			err = usageError("stdin holds more than %d MiB; put it in a file, and name that in the prompt", maxStdin>>20)
		}
		done <- read{data, err}
	}()
	var timeout <-chan time.Time
	if optional {
		timeout = time.After(stdinTimeout)
	}
	for {
		select {
		case <-spoke:
			spoke = nil
			timeout = nil
		case <-timeout:
			if info.Mode()&os.ModeNamedPipe != 0 && isPipeline() {
				warn("waiting for the command that is piped in; use </dev/null to go on without input")
				continue
			}
			warn(fmt.Sprintf("stdin sent nothing for %s, so it is ignored; use </dev/null to skip this wait, or a file for slow input", stdinTimeout))
			return "", nil
		case r := <-done:
			return r.text, r.err
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}
