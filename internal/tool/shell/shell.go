// Package shell is the run_shell and job tools. It keeps a command from hanging a turn or
// flooding it: a slow one becomes a job, and long output is cut, with the whole in a file.
//
// Where a command runs is package sandbox's business, and whether it may run is decided before.
package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

const (
	defaultBackgroundAfter = 2 * time.Minute
	defaultMaxResult       = 30_000
)

// Options configure a Shell.
type Options struct {
	Dir             string        // where commands start
	SpillDir        string        // for output too long for a result; made on first use
	MaxResult       func() int    // the most bytes in a result
	Secrets         secret.Set    // masked in all output
	Simple          bool          // for fragile shells: no pipes, substitutions or &, and chains run part by part
	BackgroundAfter time.Duration // when a command becomes a job; 0 is two minutes
	ReadOnly        func() bool   // whether the model's next command may change nothing; may be nil
}

// A Shell runs commands and keeps track of those still running. It is safe for concurrent use.
type Shell struct {
	sandbox *sandbox.Sandbox
	options Options
	prefix  string // of job ids, so that none from before a resume names a new job
	mark    string // a variable that its commands and their children have

	lifetime context.Context
	end      context.CancelFunc
	running  sync.WaitGroup

	mu     sync.Mutex
	jobs   []*job
	detach context.CancelFunc // ends the wait for the model's latest command
}

// New returns a Shell that runs commands in sandbox, which the caller closes after the Shell.
func New(sandbox *sandbox.Sandbox, options Options) *Shell {
	options.BackgroundAfter = cmp.Or(options.BackgroundAfter, defaultBackgroundAfter)
	if options.MaxResult == nil {
		options.MaxResult = func() int { return defaultMaxResult }
	}
	s := &Shell{sandbox: sandbox, options: options, prefix: strings.ToLower(rand.Text()[:4]), mark: "KERF_SHELL=" + rand.Text()}
	s.lifetime, s.end = context.WithCancel(context.Background())
	return s
}

// A Request is a command from the user or the settings, not from the model.
type Request struct {
	Command string
	Dir     string // "" is the workspace
	Host    bool
	Stdin   []byte
	Timeout time.Duration // 0 is none
	Env     []string      // added to the sandbox's
	Live    func(string)  // shows output as it comes; never called after Exec returns
}

// Exec runs a command to its end. A failure or a timeout is an Output with IsError set;
// the error is for a command that could not start, or that ctx stopped.
func (s *Shell) Exec(ctx context.Context, r Request) (kerf.Output, error) {
	command := process.Command{Script: r.Command, Dir: s.dir(r.Dir), Env: r.Env, Stdin: r.Stdin, Host: r.Host}
	j, err := s.start(command, whole(r.Command), r.Timeout, nil)
	if err != nil {
		return kerf.Output{}, err
	}
	j.watch(ctx, j.exited, nil, r.Live)
	err = j.stopIfCancelled(ctx)
	s.addJobIfRunning(j)
	return s.result(j, ""), err
}

// Job is a command that went to the background.
type Job struct {
	ID, Command string
	Running     bool
	ExitCode    int
	Started     time.Time
	// IsService says that the model started it to go on running, and not to finish.
	IsService bool
}

// Jobs returns the background jobs, oldest first.
func (s *Shell) Jobs() []Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	jobs := make([]Job, len(s.jobs))
	for i, j := range s.jobs {
		jobs[i] = Job{ID: j.id, Command: j.command.Script, Running: !isClosed(j.done), Started: j.started, IsService: j.isService.Load()}
		if isClosed(j.exited) {
			jobs[i].ExitCode = j.exit.Code
		}
	}
	return jobs
}

// Detach makes a job of the command that the model is waiting for, if there is one.
func (s *Shell) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.detach != nil {
		s.detach()
	}
}

// Close kills the commands that are running, but for those that the sandbox keeps, and returns when they have ended.
func (s *Shell) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

func (s *Shell) start(command process.Command, script chain, timeout time.Duration, until *regexp.Regexp) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return nil, errors.New("the shell is closed")
	}
	command.Env = append(slices.Clip(command.Env), s.mark)
	output := newCapture(s.options.SpillDir, s.options.MaxResult())
	output.searchFor(until) // before it can write
	if command.MayOutlive && s.sandbox.KeepsJobs() {
		j := newJob(context.Background(), command, output, timeout, s.options.Secrets)
		go j.run(s.sandbox, script, s.options.Secrets)
		return j, nil
	}
	j := newJob(s.lifetime, command, output, timeout, s.options.Secrets)
	s.running.Go(func() { j.run(s.sandbox, script, s.options.Secrets) })
	return j, nil
}

// addJobIfRunning gives j an id if it, or a child of it, is still running, and reports whether it did.
func (s *Shell) addJobIfRunning(j *job) bool {
	if isClosed(j.done) {
		return false
	}
	s.addJob(j)
	return true
}

func (s *Shell) addJob(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.id = fmt.Sprintf("%s-%d", s.prefix, len(s.jobs)+1)
	j.background.Store(true)
	s.jobs = append(s.jobs, j)
}

func (s *Shell) find(id string) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var known []string
	for _, j := range s.jobs {
		if j.id == id {
			return j, nil
		}
		known = append(known, j.id)
	}
	return nil, fmt.Errorf("no job %q; those from before a resume are gone from the list, and the jobs now are: %s", id, cmp.Or(strings.Join(known, ", "), "none"))
}

// result reports the output of j that is new, how j ended if it has, and then note.
func (s *Shell) result(j *job, note string) kerf.Output {
	var out kerf.Output
	var notes []string
	ended := isClosed(j.exited) // before the output is taken, so that none is missed
	output := j.output.take()
	var exit process.Exit
	if ended {
		exit = j.exit
		switch {
		case j.exit.Err != nil:
			notes = append(notes, j.exit.Err.Error())
		case j.startErr != nil: // the caller returns it
		default:
			if j.exit.Code != 0 {
				notes = append(notes, fmt.Sprintf("exit code %d", j.exit.Code))
			}
			out.ExitCode = new(j.exit.Code) // a copy, or the history would keep every job in memory
		}
		out.IsError = len(notes) > 0
		notes = append(notes, j.reverted...)
	}
	if !j.hasResult.Swap(true) {
		notes = append(notes, s.detachNote(j.command))
	}
	if !j.command.Host {
		notes = append(notes, s.sandbox.Explain(j.command, output.String(), out.IsError))
		if j.command.Stdin == nil { // a command with input is a hook, whose result the model seldom sees
			notes = append(notes, s.sandbox.News(exit)...)
		}
	}
	var trailer string
	for _, note := range append(notes, note) {
		if note != "" {
			trailer += "\n[" + s.options.Secrets.Redact(note) + "]"
		}
	}
	out.Text = j.output.render(output, s.options.MaxResult()-len(trailer))
	if output.altered { // an escape code may have stood inside a secret, as when grep colours a match
		out.Text = s.options.Secrets.Redact(out.Text)
	}
	switch {
	case out.Text == "":
		out.Text = strings.TrimPrefix(trailer, "\n")
	case trailer != "":
		out.Text = strings.TrimSuffix(out.Text, "\n") + trailer
	}
	return out
}

var detachPattern = regexp.MustCompile(`(^|[\s;&|(])(nohup|setsid|disown)($|[\s;)])`)

// detachNote corrects a model whose command shows that it expects a program to outlive Kerf.
func (s *Shell) detachNote(command process.Command) string {
	if !command.MayOutlive || s.sandbox.KeepsJobs() || !detachPattern.MatchString(command.Script) {
		return ""
	}
	return "what this started still ends when Kerf exits; if it must run on, tell the user to start it, or Kerf with --sandbox none --keep-jobs"
}

func (s *Shell) dir(dir string) string {
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(s.options.Dir, dir)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
