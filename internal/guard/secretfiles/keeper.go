// Package secretfiles looks after the secret files of one folder. It learns their values, so that those are masked, and decides
// what commands see of each: the file as it is, the file with its secrets replaced, or nothing. The sandbox enforces that.
//
// Commands see a file as it is if it holds no secret, if the session wrote it, if git would give them the same bytes, or if a
// secret rule names it.
package secretfiles

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	// maxSize is the size of the largest file that is read. A larger one is hidden whole.
	maxSize = 256 << 10
	// maxKeyLines is how many lines are learnt of files that hold no settings, since each slows all output. Their shape still masks keys.
	maxKeyLines = 500
	// clockTick is the coarsest step of a file system's clock. A file that is younger could change and keep its time.
	clockTick = 2 * time.Second
)

// Options is what a Keeper goes by.
type Options struct {
	Workspace *workspace.Workspace
	Secrets   secret.Set // is taught the values
	Written   *Written   // the session's
	Env       []string   // for git
	// Granted returns the real paths that secret rules name now.
	Granted func() []string
}

// A Keeper is safe for concurrent use.
type Keeper struct {
	Options

	mu       sync.Mutex
	files    map[string]*file // by real path
	present  []string         // the secret files that the last search found
	denied   []string         // likewise
	searched bool             // in this turn
	keyLines int
	writers  []*Call // the calls under way that may change files

	clean atomic.Pointer[cleanFiles]
}

// A file is one version of a secret file.
type file struct {
	secret.File
	info     fs.FileInfo
	readAt   time.Time
	text     string // "" if it is too large
	isOwn    bool   // the session wrote it
	allSeen  bool   // and the model has seen all its values
	isCopy   bool   // of what git's index holds
	askedGit bool
}

// isOpen reports whether nothing in the file is kept from the session.
func (f *file) isOpen() bool { return f.isOwn || f.IsHarmless() }

// New returns a Keeper. It reads no file yet.
func New(o Options) *Keeper { return &Keeper{Options: o, files: map[string]*file{}} }

// Hidden is Workspace.Hidden, less the files that commands see as they are.
func (k *Keeper) Hidden(ctx context.Context) ([]string, error) {
	found, err := k.search(ctx)
	granted := k.Granted()
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.DeleteFunc(found.Hidden, func(path string) bool {
		if slices.Contains(granted, path) {
			return true
		}
		f := k.files[path]
		if _, isSecret := slices.BinarySearch(found.Secret, path); !isSecret || f == nil {
			return false
		}
		if f.Understood && !f.isOpen() && !f.askedGit {
			f.isCopy = k.Workspace.Tracks(path) && git.IndexHolds(ctx, k.Env, path, f.text)
			f.askedGit = true
		}
		return f.isOpen() || f.isCopy
	}), err
}

// search looks for the secret files, and learns what is new in them.
func (k *Keeper) search(ctx context.Context) (workspace.Found, error) {
	found, err := k.Workspace.Search(ctx)
	if ctx.Err() != nil {
		return found, err
	}
	granted := k.Granted()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range slices.Concat(found.Secret, found.Sensitive, granted, workspace.BuildSettings(k.Workspace.Home())) {
		k.look(path)
	}
	k.present = found.Secret
	k.denied = found.Denied
	k.searched = true
	return found, err
}

// Learn makes sure that the values of the secret files are known, as of this turn.
func (k *Keeper) Learn(ctx context.Context) {
	k.mu.Lock()
	searched := k.searched
	k.mu.Unlock()
	if !searched {
		_, _ = k.search(ctx) // the sandbox reports a search that fails
	}
}

// LearnIn learns the values of the secret files directly in some real folders. Unlike Learn, it costs no search.
func (k *Keeper) LearnIn(dirs []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // the sandbox reports a folder that cannot be searched
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && workspace.MayHoldSecrets(path) {
				k.look(path)
			}
		}
	}
}

// Denied returns the paths that .agentignore or a deny rule names, as of the latest call.
func (k *Keeper) Denied(ctx context.Context) []string {
	k.Learn(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.denied
}

// NewTurn says that the user may have changed the files.
func (k *Keeper) NewTurn() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.searched = false
}

// look returns the file at a real path as it is now, or nil if there is none. k.mu is held.
func (k *Keeper) look(path string) *file {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		delete(k.files, path)
		return nil
	}
	old := k.files[path]
	if old != nil && old.isStill(info) {
		return old
	}
	f := &file{info: info, readAt: time.Now()}
	if info.Size() <= maxSize {
		if data, err := os.ReadFile(path); err == nil {
			f.text = string(data)
			f.File = secret.Parse(path, f.text)
		}
	}
	if old != nil && old.text == f.text {
		old.info = info
		old.readAt = f.readAt
		return old
	}
	k.files[path] = f
	unknown := k.attribute(path, old, f)
	if !f.Understood {
		unknown = unknown[:min(len(unknown), maxKeyLines-k.keyLines)]
		k.keyLines += len(unknown)
	}
	k.Secrets.Learn(unknown...)
	return f
}

func (f *file) isStill(now fs.FileInfo) bool {
	wasSettled := f.readAt.Sub(f.info.ModTime()) > clockTick
	isSame := os.SameFile(f.info, now) && f.info.Size() == now.Size() && f.info.ModTime().Equal(now.ModTime())
	return wasSettled && isSame
}

// IsOpen reports whether a file with a secret's name holds no secret, or only what the session wrote.
func (k *Keeper) IsOpen(path string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	f := k.look(path)
	return f != nil && f.isOpen()
}

// StandIn returns what commands read in the place of a hidden file, if a secret rule would give them the real one.
// The text is "" for a file that is hidden whole.
func (k *Keeper) StandIn(path string) (text string, ok bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, isSecret := slices.BinarySearch(k.present, path); !isSecret {
		path = k.buildSettingsAt(path)
	}
	f := k.look(path)
	if f == nil || !f.Understood {
		return "", f != nil
	}
	return f.Replaced(), true
}

// buildSettingsAt returns the name of the file of a build tool's settings that leads to a real path, or "".
func (k *Keeper) buildSettingsAt(path string) string {
	for _, name := range workspace.BuildSettings(k.Workspace.Home()) {
		if target, err := filepath.EvalSymlinks(name); err == nil && target == path && !k.Workspace.Denies(name) {
			return name
		}
	}
	return ""
}

// Revealed returns those of the user's credentials that commands may read as they are:
// what secret rules name, and the settings of build tools that hold no secret.
func (k *Keeper) Revealed() []string {
	paths := slices.DeleteFunc(k.Granted(), func(path string) bool { return !k.Workspace.IsCredential(path) })
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range workspace.BuildSettings(k.Workspace.Home()) {
		if f := k.look(path); f != nil && f.IsHarmless() && !k.Workspace.Denies(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
