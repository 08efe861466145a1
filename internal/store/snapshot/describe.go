package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// describePath is describe for one path by itself.
func (s *Store) describePath(path string) (entry, error) {
	probe := newProber(filepath.Dir(s.Absolute(path)))
	defer probe.close()
	return s.describe(probe, path, time.Now())
}

// describe returns the entry for a path in the prober's folder, but for a file's content.
func (s *Store) describe(probe prober, path string, now time.Time) (entry, error) {
	_, name := splitPath(path)
	st, err := probe.stat(name)
	e := entry{path: path, kind: ignored}
	switch {
	case err != nil:
	case st.mode.IsDir():
		e.kind, e.mode = partlyListed, st.mode&modeBits
	case st.mode&fs.ModeSymlink != 0:
		e.kind = link
		e.data, err = os.Readlink(filepath.Join(probe.dir, name))
	case st.mode.IsRegular():
		e.kind, e.mode, e.size = file, st.mode&modeBits, st.size
		if isObject(path) {
			break // its name tells its content, and its times and links change without that
		}
		if e.stamp = st.stamp; st.linked {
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
		return entry{path: path, kind: absent}, nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENAMETOOLONG):
		return entry{path: path, kind: ignored}, nil
	}
	return e, err
}

// uncover keeps of a file only enough to tell that it changed.
func (e *entry) uncover() *entry {
	*e = entry{path: e.path, kind: uncovered, mode: e.mode, size: e.size, data: strconv.FormatInt(e.stamp.modified, 10)}
	return e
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
	if !filepath.IsLocal(rel) || inAnyCaseGit(rel) && (isAbs(path) || !inRepository(rel)) {
		return "", ""
	}
	return base, rel
}
