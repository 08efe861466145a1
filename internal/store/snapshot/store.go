package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	formatVersion = 1
	versionLine   = "kerf snapshots %d\n"
)

// ErrTooLarge says that the workspace is past the limits of a snapshot.
var ErrTooLarge = errors.New("the folder is too large to snapshot")

// An ID names a snapshot. The empty ID is the snapshot that covers nothing.
type ID string

// A Store keeps the snapshots of one workspace, in a folder that
// other workspaces and processes may share. It is safe for concurrent use.
type Store struct {
	dir string
	ws  *workspace.Workspace
	limits
}

type limits struct {
	maxFile, maxContent, maxPaths, maxStore int64
}

// Open returns the store in dir, which is made when it is first needed.
func Open(dir string, ws *workspace.Workspace) *Store {
	return &Store{dir, ws, limits{maxFile: 32 << 20, maxContent: 1 << 30, maxPaths: 100_000, maxStore: 3 << 30}}
}

func (s *Store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// use readies the store, and keeps it from being pruned until release is called.
func (s *Store) use(ctx context.Context) (release func(), err error) {
	fresh, err := s.checkVersion()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"packs", "trees", "latest", "tmp"} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return nil, err
		}
	}
	lock := flock.New(s.path("lock"))
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	if fresh {
		if err := s.put(fmt.Appendf(nil, versionLine, formatVersion), "version"); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	return func() { _ = lock.Close() }, nil
}

func (s *Store) checkVersion() (fresh bool, err error) {
	line, err := os.ReadFile(s.path("version"))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	var version int
	if _, err := fmt.Sscanf(string(line), versionLine, &version); err != nil {
		return false, fmt.Errorf("%s is damaged; delete its folder to start afresh", s.path("version"))
	}
	if version > formatVersion {
		return false, fmt.Errorf("the snapshots in %s have format version %d, and this Kerf reads up to %d; upgrade Kerf",
			s.dir, version, formatVersion)
	}
	return false, nil
}

// put writes a file of the store, whole or not at all.
func (s *Store) put(data []byte, names ...string) error {
	temp, err := os.CreateTemp(s.path("tmp"), "")
	if err != nil {
		return err
	}
	if _, err := temp.Write(data); err != nil {
		discard(temp)
		return err
	}
	return commit(temp, s.path(names...))
}

func commit(temp *os.File, path string) error {
	err := errors.Join(temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		discard(temp)
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every system can
		_ = dir.Close()
	}
	return nil
}

func discard(temp *os.File) {
	_ = temp.Close()
	_ = os.Remove(temp.Name())
}

func (s *Store) load(id ID) (*tree, error) {
	if id == "" {
		return &tree{}, nil
	}
	if len(id) != 2*sha256.Size || strings.Trim(string(id), "0123456789abcdef") != "" {
		return nil, fmt.Errorf("%.80q is not the ID of a snapshot", id)
	}
	data, err := os.ReadFile(s.path("trees", string(id)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("snapshot %.12s is gone: the oldest are pruned once all of them take over %d MiB", id, s.maxStore>>20)
	} else if err != nil {
		return nil, err
	}
	t, err := decodeTree(data)
	if err != nil {
		return nil, fmt.Errorf("snapshot %.12s: %w", id, err)
	}
	t.id = id
	return t, nil
}

// save stores t, unless it is the same as known, which is stored.
func (s *Store) save(t, known *tree) (ID, error) {
	if now := time.Now(); known.id != "" && t.equal(known) {
		return known.id, os.Chtimes(s.path("trees", string(known.id)), now, now)
	}
	id, data := t.encode()
	return id, s.put(data, "trees", string(id))
}

func (s *Store) latestPath() string {
	sum := sha256.Sum256([]byte(s.ws.Root()))
	return s.path("latest", hex.EncodeToString(sum[:]))
}

// latest returns the workspace's newest snapshot. It only saves work, so any fault gives an empty one.
func (s *Store) latest() *tree {
	id, _ := os.ReadFile(s.latestPath())
	if t, err := s.load(ID(id)); err == nil {
		return t
	}
	return &tree{}
}
