package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/tool"
)

type runArgs struct {
	Command    string  `json:"command"`
	Dir        string  `json:"dir,omitempty"`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"seconds until it is killed; default none"`
	Background bool    `json:"background,omitempty" jsonschema:"start it as a job"`
	Until      string  `json:"until,omitempty" jsonschema:"for servers: start it as a job, and wait for output that matches this regexp"`
	TTY        bool    `json:"tty,omitempty" jsonschema:"start it as a job on a terminal, to type into"`
	Host       bool    `json:"host,omitempty" jsonschema:"run outside the sandbox; needs approval"`
}

type jobArgs struct {
	ID    string  `json:"id,omitempty"`
	Input string  `json:"input,omitempty" jsonschema:"keys to type; \\n is Enter, \\u0003 interrupts"`
	Until string  `json:"until,omitempty" jsonschema:"wait for output that matches this regexp"`
	Wait  float64 `json:"wait,omitempty" jsonschema:"seconds to wait for that, or its end"`
	Kill  bool    `json:"kill,omitempty"`
}

// Tools returns run_shell and job.
func (s *Shell) Tools() tool.Set {
	if !platform.Current.BackgroundWork {
		return s.foregroundTools()
	}
	about := "Run a command in a new shell, in the workspace or dir, with no stdin. " +
		"One that runs long becomes a background job. Long output is cut and saved to a file."
	if s.options.Simple {
		about += " No pipes, substitutions or &."
	}
	return tool.Set{
		tool.New("run_shell", about, 0, s.runShell, s.describeRun),
		tool.New("job", "Get a job's state and new output, type into it, or kill it. With no id, list jobs.", 0, s.job, s.describeJob),
	}
}

func (s *Shell) describeRun(args runArgs) effect.Effect {
	label := labelOf(args.Command)
	label.Dir = args.Dir
	if args.Host {
		label.Action += " on the host"
	}
	if args.TTY {
		label.Action += " on a terminal"
		if s.sandbox != nil { // for approval; people are shown the command itself
			args.Command = beforeTyping(args.Command)
		}
	} else if args.Background || args.Until != "" {
		label.Action += " in the background"
	}
	command := &effect.Command{Script: args.Command, Dir: args.Dir, Host: args.Host}
	return effect.Effect{Label: label, Kind: effect.Execute, Command: command, Sleeps: sleepPattern.MatchString(args.Command)}
}

var sleepPattern = regexp.MustCompile(`(?i)(^|[\s;&|(])(start-)?sleep\s+(-\w+\s+)?0*[.1-9]`)

func (s *Shell) describeJob(args jobArgs) effect.Effect {
	e := effect.Effect{Label: effect.Label{Icon: "⏳", Action: "Check job", Target: args.ID}, Kind: effect.Execute, Harmless: true, Waits: true}
	switch {
	case args.Input != "":
		e.Action = "Type into job"
		e.Target = fmt.Sprintf("%s %q", args.ID, args.Input)
		e.Waits = false
		s.describeTyping(&e, args.ID, args.Input)
	case args.Kill:
		e.Action = "Stop job"
	case args.ID == "":
		e.Action = "List jobs"
	}
	return e
}

// chainOf returns what to run for a model's command: all of it at once, or for a simple shell part by part.
func chainOf(command string, simple bool) (chain, error) {
	switch {
	case strings.TrimSpace(command) == "":
		return nil, errors.New("command is empty")
	case simple:
		return split(command)
	}
	return whole(command), nil
}

func (s *Shell) runShell(ctx context.Context, args runArgs) (kerf.Output, error) {
	script, err := chainOf(args.Command, s.options.Simple)
	if err != nil {
		return kerf.Output{}, err
	}
	pattern, err := compileUntil(args.Until)
	if err != nil {
		return kerf.Output{}, err
	}
	command := process.Command{Script: args.Command, Dir: s.dir(args.Dir), Host: args.Host, Terminal: args.TTY, MayOutlive: true}
	command.ReadOnly = s.options.ReadOnly != nil && s.options.ReadOnly()
	command.AwaitChildren = !s.options.Simple && !args.TTY && startsInBackground(args.Command)
	waiting, detach := context.WithCancel(ctx)
	defer detach()
	s.mu.Lock()
	s.detach = detach
	s.mu.Unlock()
	j, err := s.start(command, script, seconds(args.Timeout), pattern)
	if err != nil {
		return kerf.Output{}, err
	}
	j.isService.Store(args.TTY || args.Until != "")
	var idle, unmatched string
	asked := args.Background || j.isService.Load()
	switch {
	case args.Until != "":
		if !j.awaitMatch(waiting, "", pattern, s.options.BackgroundAfter) {
			unmatched = "; no output matched until"
		}
	case asked:
		j.awaitStart(waiting, s.options.BackgroundAfter)
	default:
		j.await(waiting, j.exited, s.options.BackgroundAfter, idleInterval, func() bool {
			if !isClosed(j.exited) {
				idle = j.idleReason()
			}
			return idle != ""
		})
	}
	if err := j.stopIfCancelled(ctx); err != nil {
		return s.result(j, ""), err
	}
	switch {
	case asked:
		s.addJob(j)
		j.firstOutput.Store(new(j.unreadText()))
		return s.report(j, "started as job "+j.id+unmatched, "started as job "+j.id+", which has ended"+unmatched), nil
	case !isClosed(j.exited):
		s.addJob(j)
		j.firstOutput.Store(new(j.unreadText()))
		if waiting.Err() != nil {
			idle = "the user moved it to the background, so it is"
		}
		why := cmp.Or(idle, fmt.Sprintf("still running after %v,", s.options.BackgroundAfter))
		return s.report(j, fmt.Sprintf("%s now as job %s: use the job tool to wait for it or kill it", why, j.id), ""), nil
	case s.addJobIfRunning(j):
		j.isService.Store(slices.ContainsFunc(inBackground(args.Command), sendsToFile)) // as in server >log &
		return s.report(j, "what it started runs on as job "+j.id, ""), nil
	case j.exit.Code != 0 && noTerminalPattern.MatchString(j.lastOutput.text()):
		return s.result(j, "it wanted a terminal or input; to type into it, run it with tty"), nil
	}
	return s.result(j, ""), nil
}

// report returns j's result with one of two notes. If j still runs, its end will be news.
func (s *Shell) report(j *job, ifRunning, ifEnded string) kerf.Output {
	running := !isClosed(j.done)
	j.endUnreported.Store(running)
	j.flush()
	if running {
		return s.result(j, ifRunning)
	}
	<-j.exited
	return s.result(j, ifEnded)
}

func (s *Shell) job(ctx context.Context, args jobArgs) (kerf.Output, error) {
	if args.ID == "" && args.Input+args.Until == "" && !args.Kill {
		return kerf.Output{Text: s.describeAll(s.all())}, nil
	}
	j, err := s.find(args.ID)
	if err != nil {
		return kerf.Output{}, err
	}
	pattern, err := compileUntil(args.Until)
	if err != nil {
		return kerf.Output{}, err
	}
	if args.Input != "" {
		if err := j.typeIn(args.Input); err != nil {
			return s.report(j, "", ""), err
		}
		j.firstOutput.Store(nil)
	}
	killed := args.Kill && !isClosed(j.done)
	if killed {
		j.stop()
	}
	var unmatched string
	wait := seconds(args.Wait)
	switch {
	case args.Until != "":
		if !j.awaitMatch(ctx, args.Input, pattern, cmp.Or(wait, untilTimeout)) {
			unmatched = "; no new output matched until"
		}
	case j.isInterruptedBy(args.Input):
		j.watch(ctx, j.done, time.After(cmp.Or(wait, interruptTimeout)), progress(ctx))
	case args.Input != "":
		j.awaitPrompt(ctx, args.Input, cmp.Or(wait, startTimeout))
	default:
		j.watch(ctx, j.done, time.After(wait), progress(ctx))
	}
	out := s.report(j, fmt.Sprintf("job %s is still running, after %v%s", j.id, time.Since(j.started).Round(time.Second), unmatched),
		"job "+j.id+" has ended"+unmatched)
	if !isClosed(j.done) {
		return out, ctx.Err()
	}
	out.IsError = out.IsError && !killed && !j.isInterruptedBy(args.Input)
	return out, j.startErr
}

// compileUntil returns nil for "".
func compileUntil(until string) (*regexp.Regexp, error) {
	if until == "" {
		return nil, nil
	}
	pattern, err := regexp.Compile("(?m)" + until)
	if err != nil {
		return nil, fmt.Errorf("until is a regular expression, so escape its brackets; nothing was done: %w", err)
	}
	return pattern, nil
}

func progress(ctx context.Context) func(string) {
	return func(text string) { kerf.Progress(ctx, text) }
}

// seconds converts a model's number, which may be negative or enormous.
func seconds(n float64) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(max(n, 0), year) * float64(time.Second))
}
