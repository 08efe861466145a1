package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/flock"
	"github.com/kerf/kerf/internal/base/fsx"
)

// Folder returns the folder beside a journal that holds the session's other files.
func Folder(path string) string {
	if ext := filepath.Ext(path); ext != "" && ext != filepath.Base(path) {
		return strings.TrimSuffix(path, ext)
	}
	return path + ".files"
}

// An InUseError says that another process has a journal open.
type InUseError struct {
	Folder string // the session's
	holder string
}

func (e *InUseError) Error() string {
	return fmt.Sprintf("session %s is in use by another Kerf (%s); `kerf attach %[1]s` joins it, and `kerf stop %[1]s` ends it",
		filepath.Base(e.Folder), e.holder)
}

// InUse reports whether some process has a journal open.
func InUse(path string) bool {
	probe := flock.New(filepath.Join(Folder(path), "lock"), flock.SetFlag(os.O_RDONLY))
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience/50)
	defer cancel()
	free, err := probe.TryRLockContext(ctx, lockPatience) // shared, so that two who look do not see each other
	if !free {
		return err == nil || errors.Is(err, context.DeadlineExceeded)
	}
	if err := probe.Unlock(); err != nil {
		slog.Warn("cannot unlock a session", "error", err)
	}
	return false
}

// Holder returns the id of the process that last opened the journal with this Folder, or 0 if that is not known.
func Holder(folder string) (process int) {
	holder, _ := os.ReadFile(filepath.Join(folder, holderName))
	_, _ = fmt.Sscanf(string(holder), "process %d", &process)
	return process
}

// holderName is the file that says who has the lock. It is apart, since Windows lets no one read a locked file.
const holderName = "holder"

// lockPatience is how long a lock is waited for. A child that a killed Kerf was just starting holds it until its exec.
const lockPatience = 250 * time.Millisecond

// lock makes this process the journal's only writer. The system
// drops the lock when the process dies, so there is never a stale one.
func lock(path string) (unlock func(), err error) {
	folder := Folder(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	held := flock.New(filepath.Join(folder, "lock"))
	holderPath := filepath.Join(folder, holderName)
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	locked, err := held.TryLockContext(ctx, lockPatience/50)
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	if !locked {
		holder, _ := os.ReadFile(holderPath)
		return nil, &InUseError{Folder: folder, holder: string(holder)}
	}
	holder := fmt.Appendf(nil, "process %d, since %s", os.Getpid(), time.Now().Format(time.DateTime))
	if err := os.WriteFile(holderPath, holder, 0o600); err != nil {
		return nil, errors.Join(err, held.Unlock())
	}
	return sync.OnceFunc(func() {
		if err := held.Unlock(); err != nil {
			slog.Warn("cannot unlock a session", "error", err)
		}
	}), nil
}

// Remove deletes a journal and its folder, unless it is in use.
func Remove(path string) error {
	unlock, err := lock(path)
	if err != nil {
		return err
	}
	unlock() // Windows deletes no open file
	if err := os.Remove(path); err != nil {
		return err
	}
	return fsx.RemoveAll(Folder(path))
}
