package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/tool/terminal"
)

const (
	// liveInterval is the least time between two pieces of live output.
	liveInterval = 50 * time.Millisecond
	// killTimeout is how long to wait for what was killed. It may not die, as under sudo.
	killTimeout = 10 * time.Second
)

var errKilled = errors.New("killed")

// A job is one command, in the foreground or not.
type job struct {
	id            string // once in the background
	command       process.Command
	output        *capture
	started       time.Time
	timeout       time.Duration
	background    atomic.Bool
	isService     atomic.Bool            // as in Job
	hasResult     atomic.Bool            // the model has had its first
	endUnreported atomic.Bool            // the model last saw it running, so its end is yet to be reported
	firstOutput   atomic.Pointer[string] // what it said as it started, until the model waits for a pattern
	process       atomic.Pointer[sandbox.Process]
	lastOutput    lastOutput

	screen     *terminal.Screen              // nil unless it has a terminal
	transcript lastOutput                    // of the screen
	masked     atomic.Pointer[secret.Writer] // into output, from the screen or else from the part that runs

	lifetime context.Context // its end kills the command
	kill     context.CancelCauseFunc

	launched chan struct{} // closed when the command has started, or could not
	exited   chan struct{} // closed when it has exited; the three below are then set
	exit     process.Exit
	startErr error
	reverted []string
	done     chan struct{} // closed when the children that it left have gone too
}

func newJob(lifetime context.Context, command process.Command, output *capture, timeout time.Duration, secrets secret.Set) *job {
	j := &job{
		command:  command,
		output:   output,
		started:  time.Now(),
		timeout:  timeout,
		launched: make(chan struct{}),
		exited:   make(chan struct{}),
		done:     make(chan struct{}),
	}
	j.lifetime, j.kill = context.WithCancelCause(lifetime)
	if command.Terminal {
		j.masked.Store(secrets.Writer(io.MultiWriter(output, &j.transcript)))
		j.screen = terminal.New(process.TerminalColumns, process.TerminalRows, j.masked.Load(), func(answer string) { _ = j.send(answer) })
	}
	return j
}

// run runs each part of script that is due, and waits for what they leave behind.
func (j *job) run(sandbox *sandbox.Sandbox, script chain, secrets secret.Set) {
	defer j.kill(nil)
	var timer *time.Timer
	launched := sync.OnceFunc(func() {
		if j.timeout > 0 { // from now, because pulling an image is not the command's time
			timer = time.AfterFunc(j.timeout, func() { j.kill(fmt.Errorf("timed out after %v, and was killed", j.timeout)) })
		}
		close(j.launched)
	})
	var cleanups []func()
	script.run(func(part string) (code int, proceed bool) {
		defer errlog.Recover("running the command", &j.startErr)
		command := j.command
		output := secrets.Writer(io.MultiWriter(j.output, &j.lastOutput))
		command.Script = part
		command.Output = output
		if j.screen != nil {
			command.Output = io.MultiWriter(j.screen, &j.lastOutput)
		} else {
			j.masked.Store(output)
		}
		process, err := sandbox.Start(j.lifetime, command)
		if err != nil {
			j.startErr = err
			return 0, false
		}
		_, _ = j.lastOutput.Write(nil) // silence is timed from here
		j.process.Store(process)
		launched()
		cancelKill := context.AfterFunc(j.lifetime, process.Kill)
		j.exit = process.Wait()
		if !j.background.Load() {
			j.reverted = append(j.reverted, process.Revert())
		}
		finish := func() {
			select {
			case <-process.Done():
				cancelKill()
			case <-j.lifetime.Done():
				if !waitFor(process.Done(), killTimeout) {
					return
				}
			}
			output.Close()
		}
		if isClosed(process.Done()) {
			finish()
		} else {
			cleanups = append(cleanups, finish)
		}
		return j.exit.Code, j.exit.Err == nil && j.lifetime.Err() == nil
	})
	defer launched() // last, so that a failure to start is known by then
	if timer != nil {
		timer.Stop()
	}
	if j.lifetime.Err() != nil {
		j.exit.Err = context.Cause(j.lifetime)
		j.startErr = nil
	}
	if len(cleanups) > 0 {
		close(j.exited)
	} else {
		defer close(j.exited) // after done, so that nobody sees children that are not there
	}
	for _, finish := range cleanups {
		finish()
	}
	if j.screen != nil {
		j.screen.Close()
		j.masked.Load().Close()
	}
	j.output.close()
	close(j.done)
}

// flush brings output up to what a person would see now.
func (j *job) flush() {
	if j.screen != nil {
		j.screen.Flush()
	}
	if masked := j.masked.Load(); masked != nil {
		masked.Release()
	}
}

// watch shows j's output through live until the first of three things happens.
func (j *job) watch(ctx context.Context, until <-chan struct{}, limit <-chan time.Time, live func(string)) {
	show := func() {
		if text := j.output.takeLive(); text != "" && live != nil {
			live(text)
		}
	}
	defer show()
	written := j.output.written
	var pause <-chan time.Time
	for {
		select {
		case <-written:
			show()
			written = nil
			pause = time.After(liveInterval)
		case <-pause:
			written = j.output.written
		case <-until:
			return
		case <-limit:
			return
		case <-ctx.Done():
			return
		}
	}
}

// stopIfCancelled kills j if ctx has ended. It returns why j did not run, or not to its end.
func (j *job) stopIfCancelled(ctx context.Context) error {
	if ctx.Err() != nil && !isClosed(j.done) {
		j.stop()
		return ctx.Err()
	}
	if isClosed(j.exited) {
		return j.startErr
	}
	return nil
}

func (j *job) stop() {
	j.kill(errKilled)
	if waitFor(j.done, killTimeout) {
		<-j.exited
	}
}

func waitFor(c <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(timeout):
		return false
	}
}
