package policy

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox/home"
)

// Config is what a Planner goes by.
type Config struct {
	Home    string
	Env     []string // the commands'
	Scratch string   // the sandbox's own folder, made on first use
	Temp    string   // the commands' temporary folder, likewise
	// ShortName, if set, returns a short path that leads to Temp.
	ShortName func(temp string) string
	Layers    *home.View       // may be nil
	Copies    []workspace.Copy // of the worktree that the workspace lies in, if any

	// Hidden returns the paths in and around the roots that commands must not read.
	// It is called before each command. An error with a partial list is shown once.
	Hidden func(context.Context) ([]string, error)
	// Denied returns those of them that .agentignore or a deny rule names. It may be nil.
	Denied func(context.Context) []string
	// StandIn returns the text to show for a hidden secret file, or "" for a note; ok is false for any other path. It may be nil.
	StandIn func(path string) (text string, ok bool)
	// Revealed returns, before each command, the files in Unreadable that it may read all the same. It may be nil.
	Revealed   func() []string
	Unreadable []string // credentials, and Kerf's settings and state
	Own        []string // those of Unreadable that are Kerf's, which no grant opens
	Readable   []string // folders that stay readable though inside Unreadable
	Notify     func(string)
	Permit     Permit // may be nil
}

// A View is how a back end shows the host's files to commands. The zero View shows them as they are.
type View struct {
	Container bool             // commands see nothing of the host but what is mounted
	OwnTmp    bool             // /tmp is private
	Layers    bool             // Config.Layers can lie over the home
	Copies    []workspace.Copy // of a worktree, if they are shown at the paths of their originals
}

// A Planner makes the policy for each command from the state of the disk. It is safe for concurrent use.
type Planner struct {
	// View is set by the back end, before the first Plan.
	View View

	config     Config
	secrets    secretLog
	drafts     gitDrafts
	hookDrafts hookDrafts

	mu         sync.Mutex
	roots      []string // the workspace, then the mounts
	repos      []repository
	grants     Grants
	unreadable []string
	fixed      *Policy // the part that only a new root changes
	last       *Policy
	warned     bool
	strays     map[string]bool // files that only an attempt to escape would make
	prepared   bool
	layersFail bool
}

// NewPlanner returns a Planner that has no root yet. The first that it is given is the workspace.
func NewPlanner(config Config) *Planner {
	config.Scratch = ResolveExisting(config.Scratch)
	config.Temp = ResolveExisting(config.Temp)
	config.Own = slices.Clone(config.Own)
	for i, dir := range config.Own {
		config.Own[i] = ResolveExisting(dir)
	}
	pl := &Planner{config: config, unreadable: config.Unreadable, strays: map[string]bool{}}
	pl.drafts.planner = pl
	return pl
}

// Config returns what the Planner was made with, with real paths for Scratch and Temp.
func (pl *Planner) Config() Config { return pl.config }

// Roots returns the real paths of the workspace and then the mounts.
func (pl *Planner) Roots() []string {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return slices.Clone(pl.roots)
}

// Shown returns the path at which confined commands work on a path of the host.
func (pl *Planner) Shown(path string) string {
	for _, c := range pl.View.Copies {
		if workspace.Within(c.Path, path) {
			return filepath.Join(c.ShownAt, path[len(c.Path):])
		}
	}
	return path
}

// AddRoot lets commands write in dir, and commit to the repository that holds it.
func (pl *Planner) AddRoot(dir string) error {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = Resolve(root)
	}
	if err != nil {
		return fmt.Errorf("cannot use the folder %s: %w", dir, err)
	}
	if !isDir(root) {
		return fmt.Errorf("cannot use %s: it is not a folder", dir)
	}
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if slices.Contains(pl.roots, root) {
		return nil
	}
	pl.roots = append(pl.roots, root)
	pl.fixed = nil
	// Found now and not again: later a command may have written the .git file.
	if repo, ok := findRepository(root); ok {
		pl.repos = append(pl.repos, repo)
	}
	return nil
}

// GitFiles returns the folder of what Kerf gives git in the sandbox. Commands must be able to read it.
func (pl *Planner) GitFiles() string { return filepath.Join(pl.config.Scratch, "git") }

// GitPrograms returns the folder in GitFiles that goes at the end of the PATH.
func (pl *Planner) GitPrograms() string { return filepath.Join(pl.GitFiles(), "bin") }

// GitRequests returns the folder in which git in the sandbox leaves its requests.
func (pl *Planner) GitRequests() string { return filepath.Join(pl.config.Scratch, "git-requests") }

// Repository returns the work tree that holds the workspace and its shared git folder, or "" for both.
func (pl *Planner) Repository() (top, common string) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if len(pl.repos) == 0 || !workspace.Within(pl.repos[0].top, pl.roots[0]) {
		return "", ""
	}
	return pl.repos[0].top, pl.repos[0].common
}

func (pl *Planner) draftFolder() string { return filepath.Join(pl.config.Scratch, "git-drafts") }

// Last returns the policy of the latest command, or nil.
func (pl *Planner) Last() *Policy {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return pl.last
}

// prepare makes the folders that rules will name.
func (pl *Planner) prepare() error {
	if pl.prepared {
		return nil
	}
	for _, dir := range append([]string{pl.config.Temp, pl.GitFiles(), pl.GitRequests(), pl.draftFolder()}, pl.config.Readable...) {
		if err := os.MkdirAll(dir, 0o700); err != nil && !exists(dir) { // a readable path may be a file
			return fmt.Errorf("cannot make the sandbox's folder: %w", err)
		}
	}
	pl.prepared = true
	return os.Chmod(pl.config.Temp, fs.ModeSticky|0o777) // as /tmp is; the folder around it is private
}

// allowScratch lets commands on the host's own files write the temporary folder and the build caches.
func (pl *Planner) allowScratch(p *Policy) {
	tmp := pl.config.Temp
	p.Rules[tmp] = Write
	if pl.View.OwnTmp {
		tmp = "/tmp"
		if target, err := Resolve(tmp); err == nil {
			p.Rules[target] = Foreign
		}
		pl.keepVisible(p)
		p.Rules[pl.draftFolder()] = Write
	} else if pl.config.ShortName != nil {
		tmp = pl.config.ShortName(tmp)
	}
	pl.allowCaches(p, tmp)
	p.Env = append(p.Env, "TMPDIR="+tmp)
	if len(pl.repos) > 0 && !strings.Contains(pl.GitPrograms(), ":") {
		p.Env = append(p.Env, "PATH="+environ.Get(pl.config.Env, "PATH")+":"+pl.GitPrograms())
	}
}

func (pl *Planner) fixedPolicy() *Policy {
	p := &Policy{Rules: map[string]Access{}}
	if pl.View.Container {
		p.Base = Foreign
	} else {
		pl.allowScratch(p)
	}
	for _, root := range pl.roots {
		p.Rules[root] = Write
	}
	for _, repo := range pl.repos {
		p.Rules[pl.GitRequests()] = Write
		// In a container the rest of a larger work tree is missing, and git would record it as deleted.
		if p.At(repo.common) != Write && (!pl.View.Container || p.At(repo.top) == Write) {
			p.Rules[repo.common] = Write
		}
	}
	return p
}

// keepVisible shows, read-only, what the user works with and a private /tmp would cover.
func (pl *Planner) keepVisible(p *Policy) {
	dirs := []string{pl.config.Home}
	for _, repo := range pl.repos {
		dirs = append(dirs, repo.top)
	}
	for _, dir := range filepath.SplitList(environ.Get(pl.config.Env, "PATH")) {
		if filepath.Base(dir) == "bin" {
			dirs = append(dirs, filepath.Dir(dir)) // with its lib
		}
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		dir, err := Resolve(dir)
		if err != nil || slices.ContainsFunc(pl.roots, func(root string) bool { return workspace.Within(root, dir) }) {
			continue
		}
		if _, ruled := p.Rules[dir]; !ruled && p.At(dir) == Foreign {
			p.Rules[dir] = Read
		}
	}
}

// findSecrets returns the sorted paths to hide.
func (pl *Planner) findSecrets(ctx context.Context) ([]string, error) {
	if pl.config.Hidden == nil {
		return nil, nil
	}
	found, err := pl.config.Hidden(ctx)
	found = slices.Sorted(slices.Values(pl.withOriginals(found)))
	if ctx.Err() == nil {
		pl.secrets.record(found)
	}
	return found, err
}

// withOriginals adds to paths in a worktree those that they are copies of, where commands can reach both.
func (pl *Planner) withOriginals(paths []string) []string {
	if len(pl.View.Copies) > 0 || pl.View.Container {
		return paths
	}
	all := slices.Clone(paths)
	for _, c := range pl.config.Copies {
		for _, path := range paths {
			if workspace.Within(c.Path, path) {
				all = append(all, filepath.Join(c.ShownAt, path[len(c.Path):]))
			}
		}
	}
	return all
}

// Needs is what one command's policy depends on, beside the disk and the grants.
type Needs struct {
	Secrets  bool // the back end can hide files in a writable folder
	ReadOnly bool // as in process.Command
}

// Plan returns the policy for a command that starts now.
func (pl *Planner) Plan(ctx context.Context, needs Needs) (*Policy, error) {
	var secrets, denied []string
	var partial error
	if needs.Secrets {
		secrets, partial = pl.findSecrets(ctx)
	} else if pl.config.Denied != nil {
		denied = pl.withOriginals(pl.config.Denied(ctx))
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if partial != nil && !pl.warned {
		pl.warned = true
		pl.config.Notify("The sandbox may not hide every secret file: " + partial.Error())
	}
	if err := pl.prepare(); err != nil {
		return nil, err
	}
	pl.removeStrays()
	if pl.fixed == nil {
		pl.fixed = pl.fixedPolicy()
	}
	p := &Policy{Base: pl.fixed.Base, Rules: maps.Clone(pl.fixed.Rules), Env: pl.fixed.Env, caches: pl.fixed.caches, Pins: map[string]bool{}}
	p.Denied = denied
	var spared []string
	if !needs.Secrets {
		spared = pl.config.Own
	}
	if !needs.ReadOnly {
		p.allowWrites(pl.grants.Writable, spared)
	}
	root := pl.roots[0]
	for _, path := range append([]string{pl.config.Scratch}, pl.unreadable...) {
		_, hid := p.Hide(path, root)
		if !hid && p.At(filepath.Dir(path)) == Write {
			p.protect(path)
		}
	}
	if pl.config.Revealed != nil {
		p.reveal(pl.config.Revealed())
	}
	for _, path := range secrets {
		if target, ok := p.Hide(path, root); ok {
			p.secrets = append(p.secrets, target)
		}
	}
	slices.Sort(p.secrets)
	for _, dir := range append([]string{pl.GitFiles()}, pl.config.Readable...) {
		if dir, err := Resolve(dir); err == nil && p.At(dir) != Read {
			p.Rules[dir] = Read
		}
	}
	pl.protectSettings(p)
	p.protectUncovered(pl.grants)
	for _, path := range pl.grants.Locked {
		p.protect(path)
	}
	if needs.ReadOnly {
		pl.makeReadOnly(p)
	}
	if err := pl.layHome(p); err != nil {
		return nil, err
	}
	if !needs.Secrets && !needs.ReadOnly {
		p.Denied = slices.Concat(p.Denied, p.hiddenInGranted())
		p.rememberGit()
	}
	pl.last = p
	return p, nil
}
