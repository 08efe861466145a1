package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/flock"
)

const lockPatience = 30 * time.Second

// lock keeps other Kerfs from changing some files between this one's reading and writing them. It locks their folders,
// as the files themselves are replaced, and that leaves nothing behind. Where folders cannot be locked, it goes on without.
func (f files) lock(ctx context.Context, paths ...string) (unlock func(), err error) {
	folders := func() (dirs []string) {
		for _, path := range paths {
			if loc, err := f.ws.Locate(path); err == nil { // the tool reports one that leads nowhere
				dirs = append(dirs, nearestFolder(loc.Path))
			}
		}
		slices.Sort(dirs) // so that no two wait for each other
		return slices.Compact(dirs)
	}
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	var held []*flock.Flock
	unlock = func() {
		for _, lock := range held {
			_ = lock.Close()
		}
		held = nil
	}
	for ; ; unlock() {
		dirs := folders()
		for _, dir := range dirs {
			lock := folderLock(dir)
			held = append(held, lock)
			if _, err := lock.TryLockContext(patience, 2*time.Millisecond); err != nil && patience.Err() != nil {
				unlock()
				return nil, cmp.Or(ctx.Err(), fmt.Errorf("nothing was written: another program has kept %s locked for %s; try again when it has finished", dir, lockPatience))
			}
		}
		if slices.Equal(folders(), dirs) { // or else the last holder made a folder, which others now lock
			return unlock, nil
		}
	}
}

func nearestFolder(path string) string {
	dir := filepath.Dir(path)
	if info, err := os.Stat(dir); dir != path && (err != nil || !info.IsDir()) {
		return nearestFolder(dir)
	}
	return dir
}

func folderLock(dir string) *flock.Flock {
	if runtime.GOOS == "windows" { // it locks only files
		return flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("kerf-%.8x.lock", sha256.Sum256([]byte(strings.ToLower(dir))))))
	}
	return flock.New(dir, flock.SetFlag(os.O_RDONLY))
}
