// Package sandbox runs a session's commands, confined as well as this machine allows. Whatever a command
// starts ends with Kerf. docs/security.md says what each mode enforces. The packages below this one share the work:
//
//	policy       decides, before each command, which paths it may write and read
//	network      holds how much of the network it has, and the proxy
//	backend      says what a back end is; namespaces, landlock, seatbelt and docker each enforce the two above
//	process      starts a command, and follows its output
//	supervisor   is the small process that confines commands on Linux, and ends them when Kerf goes
//	home         lays the project's own layer over the tools' folders in the home
//	gitrelay     lets git push and sign, with one step on the host
//	bridge       joins a network of the commands' own to the host
//	ports        finds the servers that commands have started
//
// This package chooses the back end, and explains to the model what the sandbox has blocked.
// It does not decide whether a command may run, and does not bound or keep its output.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/sandbox/backend"
	"github.com/kerf/kerf/internal/guard/sandbox/gitrelay"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
	"github.com/kerf/kerf/internal/store/worktree"
)

var errWholeDisk = errors.New("a sandbox cannot have / as a writable folder")

// Config describes a session's sandbox.
type Config struct {
	Mode      string // auto (or ""), os, docker or none
	Workspace string
	Worktree  *worktree.Tree // that the workspace lies in, if any
	Mounts    []string       // more folders that commands may write
	Net       network.Config
	Image     string // for Docker; "" is python:slim
	Container string // for Docker: a name from docker.NewContainerName, the same after a resume
	KeepJobs  bool   // commands with MayOutlive do so; for the mode "none" only
	Scratch   string // a folder of this session's alone, made on first use
	// Parent, if set, is a Sandbox that this one works for, and that outlives it. They share its temporary folder and what it has in the home.
	Parent *Sandbox
	Layers Layers
	Permit policy.Permit // if nil, every request is refused
	Home   string
	Env    []string // the commands' environment; a sandbox leaves out the variables that hold credentials
	Pass   []string // NAME=value of variables that every command gets all the same

	// Hidden returns the paths in and around the workspace and mounts that commands must not read.
	// It is called before each command. An error with a partial list is shown once.
	Hidden func(context.Context) ([]string, error)
	// Denied returns those of them that .agentignore or a deny rule names. It may be nil.
	Denied func(context.Context) []string
	// StandIn returns the text to show for a hidden secret file, or "" for a note; ok is false for any other path. It may be nil.
	StandIn func(path string) (text string, ok bool)
	// FoldersOf returns the folders in which the parts of a script that starts in dir may run. It may be nil.
	FoldersOf func(script, dir string) []string
	// Revealed returns, before each command, the files in Unreadable that it may read all the same. It may be nil.
	Revealed   func() []string
	Unreadable []string     // credentials, and Kerf's settings and state
	Own        []string     // those of Unreadable that are Kerf's, which no grant opens
	Readable   []string     // folders that stay readable though inside Unreadable
	Notify     func(string) // progress and warnings, from any goroutine

	observes bool // as in OpenObserver
}

// A Sandbox runs a session's commands. It is safe for concurrent use.
type Sandbox struct {
	config   Config
	info     backend.Info // as it was at the start
	planner  *policy.Planner
	network  *network.Network
	git      *gitrelay.Relay
	lifeline process.Lifeline
	shell    process.Shell
	host     *process.Launcher
	keeper   *process.Launcher // nil unless it keeps jobs
	confined backend.Backend   // nil without a sandbox
	temp     tempNews
	closers  []func() error // run last to first

	tryingLayers    sync.Once
	refusedRules    sync.Map // those that ask has had a no to
	hiddenVariables []string // the names that confined commands lack
}

// Open returns the sandbox that config asks for. It waits only to learn which kind
// works here; the rest starts in the background. ctx does not limit the sandbox's life.
func Open(ctx context.Context, config Config) (*Sandbox, error) {
	return open(ctx, config, limits{})
}

func open(ctx context.Context, config Config, l limits) (*Sandbox, error) {
	config.Mode = cmp.Or(config.Mode, "auto")
	if !slices.Contains([]string{"auto", "os", "docker", "none"}, config.Mode) {
		return nil, fmt.Errorf("unknown sandbox %q; use auto, os, docker or none", config.Mode)
	}
	if config.Notify == nil {
		config.Notify = func(string) {}
	}
	if config.Permit == nil {
		config.Permit = func(context.Context, policy.Request) error { return egress.ErrNoOneToAsk }
	}
	config.Env = environ.Merge(config.Env, config.Pass)
	reach, err := network.New(config.Net, config.Notify)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{config: config, network: reach, lifeline: process.NewLifeline(), shell: process.FindShell(config.Env)}
	s.host = process.NewLauncher(config.Env, s.lifeline)
	s.closers = append(s.closers, s.lifeline.Close)
	scratch := s.claimScratch()
	temp := TempDir(scratch)
	if config.Parent != nil {
		temp = config.Parent.planner.Config().Temp
	}
	s.closers = append(s.closers, s.removeShortName)
	s.planner = policy.NewPlanner(policy.Config{
		Home:       config.Home,
		Env:        config.Env,
		Scratch:    scratch,
		Temp:       temp,
		Permit:     config.Permit,
		ShortName:  s.shortName,
		Layers:     s.newHomeView(scratch),
		Copies:     config.copies(),
		Hidden:     config.Hidden,
		Denied:     config.Denied,
		StandIn:    config.StandIn,
		Revealed:   config.Revealed,
		Unreadable: config.Unreadable,
		Own:        config.Own,
		Readable:   slices.Concat(config.Readable, config.readableForWorktree()),
		Notify:     config.Notify,
	})
	s.git = gitrelay.New(s.planner, s.network, s.host, config.Permit)
	s.closers = append(s.closers, s.planner.Close, s.network.Close, s.host.Close)

	for _, dir := range append([]string{config.Workspace}, config.Mounts...) {
		if err := s.planner.AddRoot(dir); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	if err := s.openKeeper(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.choose(ctx, l); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (c Config) copies() []workspace.Copy {
	if c.Worktree == nil {
		return nil
	}
	return c.Worktree.Copies()
}

// readableForWorktree returns what commands in a worktree must read beside their workspace: the rest of the copy, and git's older objects.
func (c Config) readableForWorktree() []string {
	if c.Worktree == nil {
		return nil
	}
	if c.Worktree.Copy() == c.Workspace {
		return c.Worktree.Objects()
	}
	return append(c.Worktree.Objects(), c.Worktree.Copy())
}

// Info says what s enforces.
func (s *Sandbox) Info() backend.Info {
	info := s.info
	if s.confined != nil {
		info = s.confined.Info() // a new mount may have added a gap
	}
	info.Gaps = slices.Concat(info.Gaps, s.network.Gaps)
	return info
}

// A Process is a command that a Sandbox has started.
type Process struct {
	*process.Process
	review  func() policy.Review // nil if it is not confined
	refused func() bool          // likewise
}

// Start starts a command. ctx covers only the start: end the command with Process.Kill.
func (s *Sandbox) Start(ctx context.Context, c process.Command) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	inContainer := s.info.Container != "" && !c.Host
	if c.AwaitChildren && (inContainer || s.shell.IsPOSIX()) {
		c.Script = process.HoldOutput + c.Script
	}
	if err := c.Prepare(); err != nil {
		return nil, err
	}
	if s.config.observes {
		c.ReadOnly = true
		c.Script = observerPrelude + c.Script
	}
	dir, err := filepath.Abs(cmp.Or(c.Dir, s.config.Workspace))
	if err != nil {
		return nil, err
	}
	c.Dir = dir
	if resolved, err := policy.Resolve(dir); err == nil { // otherwise it may exist only inside
		c.Dir = resolved
	}
	if err := s.prepareWorktree(c.Host); err != nil {
		return nil, err
	}
	s.planner.AdoptGitSettings(ctx) // of a command in the background
	if s.confined != nil && !c.Host {
		return s.startConfined(ctx, c)
	}
	launcher := s.host
	if c.MayOutlive && s.KeepsJobs() {
		launcher = s.keeper
	}
	started, err := launcher.LaunchFor(ctx, c, s.shell.Request(c, git.WithoutMonitor(s.config.Env)), c.Output)
	if err != nil {
		return nil, err
	}
	return &Process{Process: started}, nil
}

func (s *Sandbox) startConfined(ctx context.Context, c process.Command) (*Process, error) {
	p, err := s.plan(ctx, policy.Needs{Secrets: s.info.HidesSecrets, ReadOnly: c.ReadOnly})
	if err != nil {
		return nil, err
	}
	c.Dir = s.planner.Shown(c.Dir)
	s.temp.commandStarts()
	line, err := s.git.Open(p)
	if err != nil { // it then pushes and signs as it can without credentials
		slog.Warn("cannot relay git's requests", "error", err)
	}
	c.Env = slices.Concat(c.Env, line.Env)
	refusals := s.network.Refusals()
	ended := s.network.Gate.CommandStarts()
	started, err := s.confined.Start(ctx, c, p)
	if err != nil {
		ended()
		line.Close()
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	go line.Serve(life)
	go func() {
		started.Wait()
		ended()
		<-started.Done()
		end()
		line.Close()
	}()
	isHook := c.Stdin != nil // the model seldom sees a hook's result
	review := func() policy.Review { return s.planner.Review(context.WithoutCancel(ctx), p, !isHook) }
	return &Process{Process: started, review: review, refused: func() bool { return s.network.Refusals() > refusals }}, nil
}

// WasRefused reports whether the sandbox has refused a connection since the command started.
func (p *Process) WasRefused() bool { return p.refused != nil && p.refused() }

// Revert moves away protected files that have come into being since the command started, keeps the harmless
// changes to git's settings, and returns a note for the model on them, or "". Call it
// after Wait, and not for a command that ran in the background: by then such a file may be the user's.
func (p *Process) Revert() string {
	if p.review == nil {
		return ""
	}
	review := p.review()
	note := strings.Join(slices.Concat(review.News, review.Refused, review.TakenBack), "; ")
	if len(review.TakenBack) > 0 {
		note += ". " + askForHost
	}
	return note
}

// prepareWorktree returns once a command, on the host or not, may change the worktree, and finds its dependencies there.
func (s *Sandbox) prepareWorktree(onHost bool) error {
	tree := s.config.Worktree
	if tree == nil {
		return nil
	}
	if onHost || !s.info.ShowsCopies {
		if err := tree.Fill(); err != nil {
			return err
		}
	}
	return tree.Ready()
}

// Mount lets later commands write in dir.
func (s *Sandbox) Mount(_ context.Context, dir string) error {
	if resolved, _ := policy.Resolve(dir); s.confined != nil && policy.IsDiskRoot(resolved) {
		return errWholeDisk
	}
	return s.planner.AddRoot(dir)
}

// AsksAboutPushesIn reports whether a confined git push in a folder is put to Config.Permit as it is made.
func (s *Sandbox) AsksAboutPushesIn(dir string) bool {
	return s.confined != nil && s.git.AsksAboutPushesIn(dir)
}

// SecretsOpened returns the secret files in whose place commands have opened a stand-in, since the last call.
func (s *Sandbox) SecretsOpened() []string { return s.planner.SecretsOpened() }

// SetGrants puts grants in force from the next command on.
func (s *Sandbox) SetGrants(grants policy.Grants) { s.planner.SetGrants(grants) }

// Withhold adds to Config.Unreadable, from the next command on.
func (s *Sandbox) Withhold(paths []string) { s.planner.Withhold(paths) }

// Lifeline returns the reading end of a pipe that ends once Kerf has gone and the last command is dead, or nil.
// A command in a container may take a moment longer to die.
func (s *Sandbox) Lifeline() *os.File { return s.lifeline.Reader() }

// LookPath returns where commands on this machine find a program, or "".
func (s *Sandbox) LookPath(name string) string { return environ.LookPath(s.config.Env, name) }

// Running reports whether a process is left of the commands that had variable in their Env, though it
// closed its output and left its session. It sees none on Windows, or in a Docker engine on another kernel.
func (s *Sandbox) Running(variable string) bool { return supervisor.AnyHas(variable) }

// Close ends every process that s started. What they left in the temporary folder stays, and the user is told.
func (s *Sandbox) Close() error {
	var failure error
	for _, closer := range slices.Backward(s.closers) {
		err := closer()
		failure = errors.Join(failure, err)
	}
	return failure
}
