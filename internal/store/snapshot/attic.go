package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// localAttic is where, in the workspace, an Attic goes when its own disk has no room. No snapshot holds it.
const localAttic = ".kerf-undone"

// An Attic keeps whatever one undo or redo replaces or removes, as plain files under their own paths.
// Nothing ever deletes from it. It is not safe for concurrent use.
type Attic struct {
	homes [2]string // each holds a folder for each undo: in the state folder, and in the workspace
	rooms [2]string // this undo's, once made
	made  map[string]bool
	used  [2]bool
}

// Attic returns a new attic, which makes a folder in home when it is first needed.
func (s *Store) Attic(home string) *Attic {
	return &Attic{homes: [2]string{home, s.Absolute(localAttic)}, made: map[string]bool{}}
}

// Folders returns the folders in which something was kept.
func (a *Attic) Folders() (folders []string) {
	for i, room := range a.rooms {
		if a.used[i] {
			folders = append(folders, room)
		}
	}
	return folders
}

func (a *Attic) room(i int) (_ string, err error) {
	if a.rooms[i] != "" {
		return a.rooms[i], nil
	}
	if err := os.MkdirAll(a.homes[i], 0o700); err != nil {
		return "", err
	}
	if i > 0 {
		if err := hide(a.homes[i]); err != nil {
			return "", err
		}
	}
	a.rooms[i], err = os.MkdirTemp(a.homes[i], time.Now().Format("2006-01-02-150405-"))
	return a.rooms[i], err
}

// hide keeps a folder in the workspace from git and from the model. It refuses a link that a command planted in its place.
func hide(dir string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	for _, name := range []string{".gitignore", ".agentignore"} {
		if file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, _ = file.WriteString("*\n") // on a full disk, keeping the files matters more
			_ = file.Close()
		}
	}
	return nil
}

// shelf returns where below a room an entry's path is kept.
func shelf(path string) string {
	if isAbs(path) {
		path = "mounts/" + strings.ReplaceAll(path, ":", "")
	}
	return filepath.FromSlash(path)
}

// vacancy returns a free place for an entry's path, with its folders made. A turn may have had several
// versions of one path, so a later one gets a new room rather than another name.
func (a *Attic) vacancy(i int, path string, flush *flusher) (string, error) {
	room, err := a.room(i)
	if err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		place := filepath.Join(room, shelf(path))
		if n > 1 {
			place = filepath.Join(room, fmt.Sprintf("version~%d", n), shelf(path))
		}
		if _, err := os.Lstat(place); err == nil {
			continue
		}
		if err := a.makeFolder(room, filepath.Dir(place), flush); !errors.Is(err, errNotFolder) {
			return place, err
		}
	}
}

// errNotFolder is not ENOTDIR, which on Windows is also the error for a folder that is merely missing.
var errNotFolder = errors.New("something else has the folder's name")

// makeFolder is os.MkdirAll, but it never goes through a link that was kept earlier.
func (a *Attic) makeFolder(room, dir string, flush *flusher) error {
	if flush.touch(dir); a.made[dir] {
		return nil
	}
	if dir == room {
		flush.touch(filepath.Dir(room))
	} else if err := a.makeFolder(room, filepath.Dir(dir), flush); err != nil {
		return err
	} else if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return errNotFolder // it was kept itself, and stays as it was
	} else if err != nil {
		return err
	}
	a.made[dir] = true
	return nil
}

// keep saves what is at a path. If that is to go, keep may take it away, and says whether it did.
// Where the disk is tight, it copies nothing into the state folder, since the journal needs that room.
func (a *Attic) keep(d *disk, now *entry, goes, tight bool) (gone bool, err error) {
	for i := range a.homes {
		var place string
		if place, err = a.vacancy(i, now.path, d.flush); err != nil {
			continue
		}
		// A move or a link takes no room, and keeps even a write that comes at this very moment. But
		// a file with other links would go on changing with them.
		err = d.change(now.path, func(dir *openFolder, name string) error {
			switch st, err := dir.probe.stat(name); {
			case err != nil:
				return err
			case st.mode.IsRegular() && st.linked && !isObject(now.path):
			case goes && dir.probe.moveOut(name, place) == nil:
				gone = true
				return nil
			case !goes && st.mode.IsRegular() && dir.probe.linkOut(name, place) == nil:
				return nil
			}
			if tight && i == 0 {
				return errNoRoom
			}
			return copyOut(dir.Root, name, place, d.flush)
		})
		if err == nil {
			a.used[i] = true
			return gone, nil
		}
	}
	return false, fmt.Errorf("there is nowhere to keep what it would replace: %w", err)
}

// keepEmpty makes a folder that git needs for a kept repository to be one, although nothing is in it.
func (a *Attic) keepEmpty(path string, flush *flusher) {
	for i, room := range a.rooms {
		if a.used[i] {
			_ = a.makeFolder(room, filepath.Join(room, shelf(path)), flush) // it holds no data
		}
	}
}

var errNoRoom = errors.New("the disk is full")

func copyOut(from *os.Root, name, place string, flush *flusher) error {
	to, err := os.OpenRoot(filepath.Dir(place))
	if err != nil {
		return err
	}
	defer to.Close()
	if err = copyAll(from, name, to, filepath.Base(place), flush); err != nil {
		_ = to.RemoveAll(filepath.Base(place))
	}
	return err
}

// copyAll copies a file, link or folder, with modes and the times of files.
func copyAll(from *os.Root, name string, to *os.Root, as string, flush *flusher) error {
	info, err := from.Lstat(name)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, as)
	case info.IsDir():
		return errors.Join(copyFolder(from, name, to, as, flush), to.Chmod(as, info.Mode()))
	case !info.Mode().IsRegular():
		return nil // a pipe or a socket holds nothing
	}
	source, err := from.OpenFile(name, readFlags, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	out, err := to.OpenFile(as, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, source)
	return errors.Join(err, out.Chmod(info.Mode()), flush.close(out), to.Chtimes(as, time.Time{}, info.ModTime()))
}

func copyFolder(from *os.Root, name string, to *os.Root, as string, flush *flusher) error {
	if err := to.Mkdir(as, 0o700); err != nil {
		return err
	}
	source, err := from.OpenRoot(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenRoot(as)
	if err != nil {
		return err
	}
	defer target.Close()
	flush.touch(target.Name())
	items, err := fs.ReadDir(source.FS(), ".")
	for i := 0; i < len(items) && err == nil; i++ {
		err = copyAll(source, items[i].Name(), target, items[i].Name(), flush)
	}
	return err
}

// find returns where an earlier undo kept the state e, whose content no snapshot holds, or "".
func (a *Attic) find(e *entry) string {
	for _, home := range a.homes {
		rooms, _ := fs.Glob(os.DirFS(home), "*") // the patterns are well formed
		versions, _ := fs.Glob(os.DirFS(home), "*/version~*")
		for _, room := range slices.Backward(append(versions, rooms...)) {
			if place := filepath.Join(home, room, shelf(e.path)); isReal(home, place) && matches(place, e) {
				return place
			}
		}
	}
	return ""
}

// isReal reports whether place is reached from home by way of no link, so that it cannot lead to a secret elsewhere.
func isReal(home, place string) bool {
	for ; len(place) >= len(home); place = filepath.Dir(place) {
		if info, err := os.Lstat(place); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return false
		}
	}
	return true
}

func matches(place string, e *entry) bool {
	info, err := os.Lstat(place)
	switch {
	case err != nil:
		return false
	case e.kind == sealed:
		return sealAt(place, e.path).data == e.data
	case !info.Mode().IsRegular() || info.Size() != e.size:
		return false
	case e.kind == uncovered:
		return fmt.Sprint(info.ModTime().UnixNano()) == e.data
	case e.isLargeObject():
		return true
	}
	source, err := openFile(place)
	if err != nil {
		return false
	}
	defer source.Close()
	sum, err := hashOf(source, nil)
	return err == nil && sum == e.data
}

func hashOf(source io.Reader, buf []byte) (string, error) {
	hash := sha256.New()
	_, err := io.CopyBuffer(hash, struct{ io.Reader }{source}, buf) // a file's own WriteTo would allocate a buffer
	return string(hash.Sum(nil)), err
}
