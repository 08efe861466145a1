package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/tool"
)

type runArgs struct {
	Command    string  `json:"command"`
	Dir        string  `json:"dir,omitempty"`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"seconds until it is killed; default none"`
	Background bool    `json:"background,omitempty" jsonschema:"return a job id at once; for servers"`
	Host       bool    `json:"host,omitempty" jsonschema:"run outside the sandbox; needs approval"`
}

type jobArgs struct {
	ID   string  `json:"id"`
	Wait float64 `json:"wait,omitempty" jsonschema:"seconds to wait for its end"`
	Kill bool    `json:"kill,omitempty"`
}

// Tools returns run_shell and job.
func (s *Shell) Tools() tool.Set {
	about := "Run a command in a new shell, in the workspace or dir, with no terminal or stdin. " +
		"One that runs long becomes a background job. Long output is cut and saved to a file."
	if s.options.Simple {
		about += " No pipes, substitutions or &."
	}
	return tool.Set{
		tool.New("run_shell", about, 0, s.runShell, describeRun),
		tool.New("job", "Get a background job's state and new output, or kill it.", 0, s.job, describeJob),
	}
}

func describeRun(args runArgs) effect.Effect {
	label := labelOf(args.Command)
	label.Dir = args.Dir
	if args.Host {
		label.Action += " on the host"
	}
	if args.Background {
		label.Action += " in the background"
	}
	return effect.Effect{Label: label, Kind: effect.Execute, Command: &effect.Command{Script: args.Command, Dir: args.Dir, Host: args.Host}}
}

func describeJob(args jobArgs) effect.Effect {
	e := effect.Effect{Label: effect.Label{Icon: "⏳", Action: "Check job", Target: args.ID}, Kind: effect.Execute, Harmless: true, Waits: true}
	if args.Kill {
		e.Action = "Stop job"
	}
	return e
}

func (s *Shell) runShell(ctx context.Context, args runArgs) (kerf.Output, error) {
	if strings.TrimSpace(args.Command) == "" {
		return kerf.Output{}, errors.New("command is empty")
	}
	script := whole(args.Command)
	if s.options.Simple {
		var err error
		if script, err = split(args.Command); err != nil {
			return kerf.Output{}, err
		}
	}
	command := sandbox.Command{Script: args.Command, Dir: s.dir(args.Dir), Host: args.Host}
	j, err := s.start(command, script, seconds(args.Timeout))
	if err != nil {
		return kerf.Output{}, err
	}
	until := j.exited
	if args.Background {
		until = j.launched
	}
	j.watch(ctx, until, time.After(s.options.BackgroundAfter), progress(ctx))
	if err := j.stopIfCancelled(ctx); err != nil {
		return s.result(j, ""), err
	}
	switch {
	case args.Background:
		s.keep(j)
		return s.result(j, "started as job "+j.id), nil
	case !isClosed(j.exited):
		s.keep(j)
		return s.result(j, fmt.Sprintf("still running after %v, now as job %s: use the job tool to wait for it or kill it", s.options.BackgroundAfter, j.id)), nil
	case s.keepIfRunning(j):
		return s.result(j, "what it started runs on as job "+j.id), nil
	}
	return s.result(j, ""), nil
}

func (s *Shell) job(ctx context.Context, args jobArgs) (kerf.Output, error) {
	j, err := s.find(args.ID)
	if err != nil {
		return kerf.Output{}, err
	}
	killed := args.Kill && !isClosed(j.done)
	if killed {
		j.stop()
	}
	j.watch(ctx, j.done, time.After(seconds(args.Wait)), progress(ctx))
	if !isClosed(j.done) {
		return s.result(j, fmt.Sprintf("job %s is still running, after %v", j.id, time.Since(j.started).Round(time.Second))), ctx.Err()
	}
	<-j.exited
	out := s.result(j, "job "+j.id+" has ended")
	out.IsError = out.IsError && !killed
	return out, j.startErr
}

func progress(ctx context.Context) func(string) {
	return func(text string) { kerf.Progress(ctx, text) }
}

// seconds converts a model's number, which may be negative or enormous.
func seconds(n float64) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(max(n, 0), year) * float64(time.Second))
}
