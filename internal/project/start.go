package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/guard/sandbox/docker"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/secretfiles"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/tool/ask"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/shell"
)

// Options is what a Folder needs of its session, to run commands and tools.
type Options struct {
	Config     *config.Config
	Secrets    secret.Set
	Written    *secretfiles.Written
	Services   *Services
	Network    *egress.Gate
	Rules      func() permit.Policy // those in force, for this Folder; nil for none
	OfflineNet bool                 // the sandbox has no network unless the settings give it one
	Permit     policy.Permit

	SessionDir string   // for the files of the agent that works here, and of no other
	ParentDirs []string // of the sessions that it was forked from or works for, whose saved output it may read
	Parent     *Folder  // that this one works for, if any
	HomeApart  bool     // what its commands write in the home does not join the project's layer
	Container  string   // the one that it had before, if any
	KeepJobs   bool     // what the model's commands start outlives Kerf

	History   func() kerf.History // of the agent that works here
	MaxResult func() int          // the size limit of a tool's result, in bytes
	Notify    func(string)
	ReadOnly  func() bool // whether the model's commands may change nothing

	OwnTools []kerf.Tool  // a program's, each of which replaces its namesake
	User     ask.User     // nil if nobody can answer the model's questions
	Editor   files.Editor // may be nil
}

// A StartError says why commands cannot run in a folder. It wraps a *config.UsageError.
type StartError struct{ cause *config.UsageError }

func (e *StartError) Error() string { return e.cause.Error() }
func (e *StartError) Unwrap() error { return e.cause }

// Start opens the sandbox and the shell, and makes the tools. It may be called once. Its error is a *StartError.
func (f *Folder) Start(ctx context.Context, o Options) error {
	if err := f.openSandbox(ctx, o); err != nil {
		return &StartError{&config.UsageError{Err: err}}
	}
	f.Services = o.Services
	if o.Config.UndoBudget > 0 {
		f.snapshots.SetBudget(int64(o.Config.UndoBudget) << 20)
	}
	f.Shell = shell.New(f.Sandbox, shell.Options{
		Dir:             f.Root(),
		SpillDir:        sessions.OutputDir(o.SessionDir),
		MaxResult:       o.MaxResult,
		Secrets:         o.Secrets,
		Simple:          *o.Config.SimpleShell,
		BackgroundAfter: o.Config.BackgroundAfter.Duration(),
		ReadOnly:        o.ReadOnly,
	})
	f.tools = f.makeTools(o)
	return nil
}

func (f *Folder) openSandbox(ctx context.Context, o Options) error {
	c := o.Config
	ws := f.workspace
	for _, dir := range c.Mounts {
		if !f.mayWriteMount(dir) {
			f.readOnlyMounts = append(f.readOnlyMounts, dir)
			ws.AllowRead(dir)
			continue
		}
		if err := ws.Mount(dir); err != nil {
			return err
		}
	}
	if o.Rules == nil {
		o.Rules = func() permit.Policy { return permit.Policy{Workspace: ws} }
	}
	rules := o.Rules()
	ws.Deny(rules.Unreadable())
	ws.Protect(c.Protected)
	f.SecretFiles = secretfiles.New(secretfiles.Options{
		Workspace: ws,
		Secrets:   o.Secrets,
		Written:   o.Written,
		Env:       c.CommandEnv(),
		Granted:   func() []string { return o.Rules().GrantedSecrets() },
	})
	ws.Open(f.SecretFiles.IsOpen)
	readable := c.OwnScripts()
	for _, dir := range append([]string{o.SessionDir}, o.ParentDirs...) {
		readable = append(readable, sessions.OutputDir(dir))
		ws.AllowRead(sessions.OutputDir(dir))
	}
	net := network.Config{Reach: network.Reach(c.Net), Gate: o.Network, Upstream: c.Env.Proxy()}
	if o.OfflineNet {
		net.Usual = network.Off
	}
	container := cmp.Or(o.Container, docker.NewContainerName())
	layer := f.HomeLayer()
	var parent *sandbox.Sandbox
	if o.Parent != nil {
		parent = o.Parent.Sandbox
		layer = o.Parent.HomeLayer()
	}
	box, err := sandbox.Open(ctx, sandbox.Config{
		Mode:       c.Sandbox,
		Workspace:  ws.Root(),
		Worktree:   f.tree,
		Mounts:     ws.Mounts(),
		Net:        net,
		Pass:       c.PassedEnv(),
		Image:      c.DockerImage,
		Container:  container,
		KeepJobs:   o.KeepJobs,
		Scratch:    sessions.SandboxDir(o.SessionDir),
		Permit:     o.Permit,
		Parent:     parent,
		Layers:     sandbox.Layers{Project: layer, Apart: o.HomeApart},
		Home:       c.Dirs.Home,
		Env:        c.CommandEnv(),
		Notify:     o.Notify,
		Hidden:     f.SecretFiles.Hidden,
		Denied:     f.SecretFiles.Denied,
		StandIn:    f.SecretFiles.StandIn,
		Revealed:   f.SecretFiles.Revealed,
		FoldersOf:  func(script, dir string) []string { return permit.FoldersOf(script, dir, c.Dirs.Home) },
		Readable:   readable,
		Own:        c.Dirs.Private(),
		Unreadable: slices.Concat(workspace.Credentials(c.Dirs.Home), c.Dirs.Private(), rules.UnreadableElsewhere()),
	})
	if err != nil {
		return err
	}
	if c.Policy.Confines() && !box.Info().Confined {
		closing := box.Close()
		return errors.Join(fmt.Errorf("the policy %s needs a sandbox, and there is none here; try --sandbox os or --sandbox docker", c.Policy.Path), closing)
	}
	f.Sandbox = box
	ws.ShareLayers(box.HomeLayers)
	info := box.Info()
	f.showsCopies = info.ShowsCopies
	if info.Kind == "docker" {
		f.Container = container
	}
	if info.Temp != "" {
		ws.ShareTemp(info.Temp, info.TempShownAt)
	}
	return nil
}

// Mount lets commands and file tools work in another folder too.
func (f *Folder) Mount(ctx context.Context, dir string) error {
	at, err := f.workspace.Locate(dir)
	if err != nil {
		return err
	}
	if !f.mayWriteMount(dir) {
		return errors.New("an attempt works on copies of the mounts that it began with, and can take no other")
	}
	if err := f.Sandbox.Mount(ctx, at.Path); err != nil { // first, since it refuses more
		return err
	}
	return f.workspace.Mount(at.Path)
}

func (f *Folder) mayWriteMount(dir string) bool {
	if f.tree == nil {
		return true
	}
	at, err := f.workspace.Locate(dir)
	return err != nil || f.tree.MayWrite(at.Path) // mounting it reports the error
}

// Mounts returns the real paths of the mounted folders: the user's own, also where the Folder works on copies of them.
func (f *Folder) Mounts() []string {
	var mounts []string
	for _, mount := range f.workspace.Mounts() {
		mounts = append(mounts, f.withOriginals(mount))
	}
	return append(mounts, f.readOnlyMounts...)
}

// TempNotice returns what to tell the user of the files that commands have newly left in their temporary folder, or "".
// As the user is told of the bound on such folders, it holds those of other sessions to it.
func (f *Folder) TempNotice(ctx context.Context) string {
	notice := f.Sandbox.TempNotice(ctx)
	if notice != "" {
		f.RemoveExpired()
	}
	return notice
}

// Stop ends every process that was started in the folder. Its container stays, for a resumed session.
func (f *Folder) Stop() error {
	shellErr := f.Shell.Close()
	serversErr := f.LanguageServers().Close()
	return errors.Join(shellErr, serversErr, f.Sandbox.Close())
}

// RemoveContainer removes the Docker container of a stopped Folder, if it had one.
func (f *Folder) RemoveContainer(ctx context.Context) error {
	if f.Container == "" {
		return nil
	}
	return docker.RemoveContainer(ctx, f.env, f.Container)
}
