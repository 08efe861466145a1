package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kerf/kerf/internal/base/workspace"
)

// Take records the workspace, and also some paths even if they are ignored, absent or in a mount.
// The snapshot that ends a turn needs as also each path that Extend was given during it.
func (s *Store) Take(ctx context.Context, also []string) (ID, error) {
	release, err := s.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	loaded := make(chan *tree, 1)
	go func() { loaded <- s.latest() }()
	t, err := s.walk(ctx)
	latest := <-loaded
	if err != nil {
		return "", err
	}
	id, err := s.complete(ctx, t, also, latest)
	if err == nil && id != latest.id {
		_ = os.WriteFile(s.latestPath(), []byte(id), 0o600) // see latest
	}
	return id, err
}

// TakeOnly records some paths and nothing else.
func (s *Store) TakeOnly(ctx context.Context, paths []string) (ID, error) {
	return s.extend(ctx, "", paths)
}

// Extend returns snapshot id plus the present state of path, or id itself if that covers path.
func (s *Store) Extend(ctx context.Context, id ID, path string) (ID, error) {
	return s.extend(ctx, id, []string{path})
}

// Without returns the snapshot after, with some of its Changes from before left out.
func (s *Store) Without(ctx context.Context, before, after ID, paths []string) (ID, error) {
	release, err := s.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	was, t, err := s.loadBoth(before, after)
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		t.set(was.at(path))
	}
	return s.save(t, was)
}

func (s *Store) extend(ctx context.Context, id ID, paths []string) (ID, error) {
	release, err := s.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	base, err := s.load(id)
	if err != nil {
		return "", err
	}
	return s.complete(ctx, &tree{whole: base.whole, entries: slices.Clone(base.entries)}, paths, base)
}

// complete adds paths to t, stores the content that known lacks, and then t itself.
func (s *Store) complete(ctx context.Context, t *tree, paths []string, known *tree) (ID, error) {
	for _, path := range paths {
		if err := s.add(t, path); err != nil {
			return "", err
		}
	}
	if err := s.pack(ctx, t, known); err != nil {
		return "", err
	}
	return s.save(t, known)
}

// walk lists the workspace. It reads no content, so a folder that is too large fails quickly.
func (s *Store) walk(ctx context.Context) (*tree, error) {
	self, err := s.ws.Locate(s.dir)
	if err != nil {
		return nil, err
	}
	var (
		mu             sync.Mutex
		listings       = map[string][]entry{}
		paths, content int64
	)
	root, now := s.ws.Root(), time.Now()
	prefix := len(strings.TrimSuffix(root, string(filepath.Separator))) + 1
	err = s.ws.Walk(ctx, root, func(dir *workspace.Dir) error {
		if dir.Err != nil && dir.Path != root && (errors.Is(dir.Err, fs.ErrPermission) || isGone(dir.Err)) {
			dir.Entries = nil
			return nil
		} else if dir.Err != nil {
			return dir.Err
		}
		probe := newProber(dir.Path)
		defer probe.close()
		listing, size := make([]entry, 0, len(dir.Entries)), int64(0)
		for i := range dir.Entries {
			item := &dir.Entries[i]
			e := entry{kind: ignored}
			if !item.Ignored && !item.Private && item.Path != self.Path {
				var err error
				if e, err = s.describe(probe, item.Name, now); err != nil {
					return err
				}
			}
			if e.path, item.Enter = filepath.ToSlash(item.Path[prefix:]), e.kind.isFolder(); e.kind == file {
				size += e.size
			}
			if e.kind != absent {
				listing = append(listing, e)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		listings[filepath.ToSlash(dir.Path[min(prefix, len(dir.Path)):])] = listing
		if paths, content = paths+int64(len(listing)), content+size; paths > s.maxPaths || content > s.maxContent {
			return fmt.Errorf("%w: it has over %d files or %d MiB that are not git-ignored", ErrTooLarge, s.maxPaths, s.maxContent>>20)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t := &tree{whole: true, entries: make([]*entry, 0, paths)}
	t.gather(listings, "")
	t.sort()
	return t, nil
}

// gather adds the entries below dir, nearly in order.
func (t *tree) gather(listings map[string][]entry, dir string) {
	listing := listings[dir]
	for i := range listing {
		e := &listing[i]
		t.entries = append(t.entries, e)
		if _, ok := listings[e.path]; ok {
			e.kind = folder
			t.gather(listings, e.path)
		}
	}
}

// add records a path and its parents in t, unless t already covers them.
func (s *Store) add(t *tree, given string) error {
	loc, err := s.ws.Locate(given)
	if err != nil {
		return nil //nolint:nilerr // it leads nowhere, so nothing was written through it
	}
	path := filepath.ToSlash(s.ws.Rel(loc.Path))
	base, rel := s.split(path)
	steps := []string{path}
	for i := len(path) - 1; base != "" && i > len(path)-len(rel); i-- {
		if path[i] == '/' {
			steps = append(steps, path[:i])
		}
	}
	for _, step := range slices.Backward(steps) {
		if kind := t.at(step).kind; step == "." || kind != unknown && kind != ignored {
			continue
		}
		e, err := s.describeFile(s.Absolute(step))
		if err != nil {
			return err
		}
		if e.path = step; base == "" && e.kind == file {
			e.uncover()
		}
		t.set(&e)
	}
	return nil
}

// describeFile is describe for one path by itself.
func (s *Store) describeFile(path string) (entry, error) {
	dir, name := filepath.Split(path)
	probe := newProber(dir)
	defer probe.close()
	return s.describe(probe, name, time.Now())
}

// describe returns the entry for a name in a folder, but for its path and a file's content.
func (s *Store) describe(probe prober, name string, now time.Time) (entry, error) {
	st, err := probe.stat(name)
	e := entry{kind: ignored}
	switch {
	case err != nil:
	case st.mode.IsDir():
		e = entry{kind: partlyListed, mode: st.mode & modeBits}
	case st.mode&fs.ModeSymlink != 0:
		e.kind = link
		e.data, err = os.Readlink(filepath.Join(probe.dir, name))
	case st.mode.IsRegular():
		e = entry{kind: file, mode: st.mode & modeBits, size: st.size, stamp: st.stamp}
		if st.linked {
			e.shared = st.inode
		}
		if e.size > s.maxFile {
			e.uncover()
		} else if st.fresh(now) {
			e.stamp.changed = 0
		}
	}
	switch {
	case isGone(err):
		return entry{kind: absent}, nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENAMETOOLONG):
		return entry{kind: ignored}, nil
	}
	return e, err
}

// uncover keeps of a file only enough to tell that it changed.
func (e *entry) uncover() {
	*e = entry{path: e.path, kind: uncovered, mode: e.mode, size: e.size, data: strconv.FormatInt(e.stamp.modified, 10)}
}

// status is what the file system says of a name.
type status struct {
	mode   fs.FileMode
	size   int64
	linked bool
	stamp
}

// fresh reports whether the file could change again within the same tick of the file system's clock.
func (s stamp) fresh(now time.Time) bool {
	tick := 100 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 3 * time.Second
	}
	return s.changed > now.Add(-tick).UnixNano()
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func isAbs(path string) bool { return filepath.IsAbs(filepath.FromSlash(path)) }

// Absolute returns the file that the path of a Change names.
func (s *Store) Absolute(path string) string {
	if isAbs(path) {
		return filepath.FromSlash(path)
	}
	return filepath.Join(s.ws.Root(), path)
}

// split returns the root or mount that holds an entry's path, and the path within it.
// base is empty for a path that Restore may not write.
func (s *Store) split(path string) (base, rel string) {
	if !isAbs(path) {
		base, rel = s.ws.Root(), path
	}
	for _, mount := range s.ws.Mounts() {
		if rest, ok := strings.CutPrefix(path, strings.TrimSuffix(filepath.ToSlash(mount), "/")+"/"); ok && base == "" {
			base, rel = mount, rest
		}
	}
	if !filepath.IsLocal(rel) || strings.Contains("/"+strings.ToLower(rel)+"/", "/.git/") {
		return "", ""
	}
	return base, rel
}
