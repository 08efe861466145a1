package undo

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/flock"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// Three files in the session's folder tell a killed run's changes from those that the user made since.
const (
	lifeFile = "alive" // written at each pulse, so that even a power cut leaves a time
	pulse    = time.Second

	deathFile   = "died"    // written by the witness, at once
	remainsFile = "remains" // and then this: the workspace's paths as find -print0 gives them, and then endMark
	endMark     = "end"
)

// showLife keeps up the signs of life until stop. root is the folder that a witness is to list, or "".
func showLife(folder, root string) (stop func()) {
	dropTestimony(folder)
	beat(folder)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		defer dropTestimony(folder)
		defer startWitness(folder, root)()
		for ticks := time.Tick(pulse); ; beat(folder) {
			select {
			case <-ticks:
			case <-stopping:
				return
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

func beat(folder string) { _ = os.WriteFile(filepath.Join(folder, lifeFile), []byte{'\n'}, 0o600) } // see deathOf

func dropTestimony(folder string) {
	_, _ = os.Remove(filepath.Join(folder, deathFile)), os.Remove(filepath.Join(folder, remainsFile))
}

// A death is what is known of the end of a killed run.
type death struct {
	at      time.Time       // after which no change is its own; zero if that is unknown
	remains map[string]bool // the paths that it left, if a witness listed them
}

// awaitWitness returns once the witness of a killed run has finished.
func awaitWitness(ctx context.Context, folder string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(folder, remainsFile), flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryRLockContext(ctx, 5*time.Millisecond) // without it, the pulse serves
	_ = lock.Close()
}

func deathOf(folder string) (d death) {
	info, err := os.Stat(filepath.Join(folder, lifeFile))
	if err != nil {
		return d
	}
	d.at = info.ModTime().Add(3 * pulse)
	if info, err := os.Stat(filepath.Join(folder, deathFile)); err == nil && info.Size() > 0 {
		d.at = info.ModTime()
	}
	data, _ := os.ReadFile(filepath.Join(folder, remainsFile))
	if listing, whole := strings.CutSuffix(string(data), "\x00"+endMark); whole {
		d.remains = map[string]bool{}
		for name := range strings.SplitSeq(listing, "\x00") {
			d.remains[strings.TrimPrefix(name, "./")] = true
		}
	}
	return d
}

// since returns a test of whether a change was made after the death, by a run that began at a time.
// It goes by the time of a file's last change of any kind, as a file that is moved keeps its other times.
func (d death) since(store *snapshot.Store, began time.Time) func(snapshot.Difference) bool {
	arrived := map[string]bool{} // folders
	return func(c snapshot.Difference) bool {
		if d.at.IsZero() {
			return false
		}
		path := store.Absolute(c.Path)
		changed := snapshot.ChangedAt(path)
		there, listed := !changed.IsZero(), d.remains != nil && !filepath.IsAbs(filepath.FromSlash(c.Path))
		switch {
		case listed && d.remains[c.Path] != there:
			return true
		case c.Sealed:
			return changedWithin(path, d.at)
		case !there:
			return false
		}
		info, err := os.Lstat(path)
		late := changed.After(d.at) || err == nil && info.ModTime().After(d.at) || arrived[filepath.Dir(path)] && changed.Before(began)
		if late && c.Folder && c.Kind == snapshot.Added {
			arrived[path] = true
			return !listed // its time may be only that of a name that came or went in it
		}
		return late
	}
}

func changedWithin(dir string, since time.Time) (changed bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if changed = snapshot.ChangedAt(path).After(since); changed {
			return fs.SkipAll
		}
		return nil
	})
	return changed
}
