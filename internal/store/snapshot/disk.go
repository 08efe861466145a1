package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var (
	errNoParent = errors.New("its folder is gone, or is no longer a folder")
)

// A disk is the workspace and its mounts, as Restore reads and writes them: by way of real folders only.
type disk struct {
	store *Store
	packs packReader
	flush *flusher
	buf   []byte
	open  []*openFolder // a base, and the folders on the way down to the last path
}

type openFolder struct {
	*os.Root
	name  string
	file  *os.File
	info  fs.FileInfo
	probe prober
}

func (d *disk) close() {
	d.closeBelow(0)
	d.packs.close()
}

func (d *disk) closeBelow(depth int) {
	for _, dir := range d.open[depth:] {
		_, _ = dir.file.Close(), dir.Close()
	}
	d.open = d.open[:depth]
}

// parent returns the folder that holds a path. It stays open for the next path, which is mostly beside it.
func (d *disk) parent(path string) (dir *openFolder, name string, err error) {
	base, rel := d.store.split(path)
	names := append([]string{base}, strings.Split(rel, "/")...)
	names, name = names[:len(names)-1], names[len(names)-1]
	depth := 0
	for depth < min(len(names), len(d.open)) && d.open[depth].name == names[depth] {
		depth++
	}
	for d.closeBelow(depth); depth < len(names); depth++ {
		if err := d.descend(names[depth]); err != nil {
			return nil, "", err
		}
	}
	return d.open[depth-1], name, nil
}

func (d *disk) descend(name string) (err error) {
	dir, path := &openFolder{name: name}, name
	if len(d.open) == 0 {
		dir.Root, err = os.OpenRoot(name)
	} else {
		outer := d.open[len(d.open)-1]
		var st status
		if st, err = outer.probe.stat(name); isGone(err) || err == nil && !st.mode.IsDir() {
			return errNoParent
		} else if path = filepath.Join(outer.probe.dir, name); err == nil {
			dir.Root, err = outer.OpenRoot(name)
		}
	}
	if err != nil {
		return err
	}
	if dir.file, err = dir.Open("."); err != nil {
		return errors.Join(err, dir.Close())
	}
	dir.probe, d.open = proberIn(dir.file, path), append(d.open, dir)
	if dir.info, err = dir.file.Stat(); err != nil {
		d.closeBelow(len(d.open) - 1)
	}
	return err
}

// glance returns a path's present state, but for a file's content.
func (d *disk) glance(path string) (*entry, error) {
	dir, _, err := d.parent(path)
	if errors.Is(err, errNoParent) {
		return &entry{path: path, kind: absent}, nil
	} else if err != nil {
		return nil, err
	}
	e, err := d.store.describe(dir.probe, path, time.Now())
	return &e, err
}

// unmoved reports whether two glances show the same thing, untouched.
func unmoved(a, b *entry) bool {
	return a.same(b) && a.stamp.modified == b.stamp.modified && a.stamp.inode == b.stamp.inode
}

// inspect completes a glance, in the terms of the states that it will be compared with.
func (d *disk) inspect(glance *entry, p pair) (*entry, error) {
	e := *glance
	switch {
	case e.kind.isFolder() && (p.from.kind == sealed || p.to.kind == sealed):
		e = sealAt(d.store.Absolute(e.path), e.path)
	case e.kind != file || e.isLargeObject():
	case e.uncover().same(p.from) || e.same(p.to):
	default:
		e = *glance
		dir, name, err := d.parent(e.path)
		if err != nil {
			return nil, err
		}
		source, err := dir.OpenFile(name, readFlags, 0)
		if errors.Is(err, fs.ErrPermission) {
			return e.uncover(), nil
		} else if err != nil {
			return nil, err
		}
		defer source.Close()
		e.data, err = hashOf(source, d.buf)
		return &e, err
	}
	return &e, nil
}

// change runs do in a path's folder, made writable for the time if it is not.
func (d *disk) change(path string, do func(dir *openFolder, name string) error) error {
	dir, name, err := d.parent(path)
	if err != nil {
		return err
	}
	d.flush.touch(dir.probe.dir)
	if mode := dir.info.Mode(); mode&0o200 == 0 && dir.Chmod(".", mode|0o200) == nil {
		return errors.Join(do(dir, name), dir.Chmod(".", mode))
	}
	return do(dir, name)
}

// remove deletes a path. If it is a folder that is not empty, it returns what is left in it instead, unless it is sealed.
func (d *disk) remove(e *entry) (left []string, err error) {
	err = d.change(e.path, func(dir *openFolder, name string) error {
		if e.kind == sealed {
			return dir.RemoveAll(name)
		}
		if e.kind.isFolder() {
			entries, _ := fs.ReadDir(dir.FS(), name) // if it cannot be read, Remove decides
			for _, entry := range entries {
				left = append(left, entry.Name())
			}
		}
		if len(left) > 0 {
			return nil
		}
		if err := dir.Remove(name); !isGone(err) {
			return err
		}
		return nil
	})
	if errors.Is(err, errNoParent) {
		return nil, nil
	}
	return left, err
}

// stagingName is where a path is written before it takes its name. It is fixed so that a second run clears away what a killed one left.
func stagingName(name string) string {
	return fmt.Sprintf(".kerf-%.5x.tmp", sha256.Sum256([]byte(name)))
}

// unstage removes what stage wrote.
func (d *disk) unstage(path string) {
	if d.staged(path) {
		_ = d.change(path, func(dir *openFolder, name string) error { return dir.RemoveAll(stagingName(name)) })
	}
}

// stage writes e beside its path. Its content comes from a pack, or else from the file or folder at kept.
func (d *disk) stage(e *entry, kept string, replaces bool) error {
	return d.change(e.path, func(dir *openFolder, name string) (err error) {
		owner, temp := dir.info, stagingName(name)
		if replaces {
			if owner, err = dir.Lstat(name); err != nil {
				return err
			}
		}
		if err = d.create(dir.Root, temp, e, kept); errors.Is(err, fs.ErrExist) {
			_ = dir.RemoveAll(temp)
			err = d.create(dir.Root, temp, e, kept)
		}
		if err == nil && (replaces || !ownedByUs(owner)) {
			if adopt(dir.Root, temp, owner); e.mode&^fs.ModePerm != 0 { // a change of owner clears these bits
				err = dir.Chmod(temp, e.mode)
			}
		}
		if err != nil {
			_ = dir.RemoveAll(temp)
		}
		return err
	})
}

func (d *disk) create(dir *os.Root, name string, e *entry, kept string) error {
	switch {
	case kept != "":
		from, err := os.OpenRoot(filepath.Dir(kept))
		if err != nil {
			return err
		}
		defer from.Close()
		if err := copyAll(from, filepath.Base(kept), dir, name, d.flush); err != nil || e.kind == sealed {
			return err
		}
		return dir.Chmod(name, e.mode)
	case e.kind == link:
		return dir.Symlink(e.data, name)
	case e.kind == file:
		out, err := dir.OpenFile(name, os.O_CREATE|os.O_EXCL|writeFlags, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(d.packs.copyContent(out, e), out.Chmod(e.mode), d.flush.close(out))
	}
	if err := dir.Mkdir(name, 0o700); err != nil {
		return err
	}
	return dir.Chmod(name, e.mode)
}

// publish gives what was staged its name, in the place of any file or link.
func (d *disk) publish(path string) error {
	return d.change(path, func(dir *openFolder, name string) error { return dir.Rename(stagingName(name), name) })
}

func (d *disk) chmod(e *entry) error {
	return d.change(e.path, func(dir *openFolder, name string) error { return dir.Chmod(name, e.mode) })
}

func (d *disk) verify(e *entry) error { return d.packs.copyContent(io.Discard, e) }

// rewrite restores in place the very file that was recorded, so that its other hard links follow.
// What was staged stays until that is done, to show a second run that a mixture of the two is no one's work.
func (d *disk) rewrite(e *entry) error {
	return d.change(e.path, func(dir *openFolder, name string) error {
		_ = dir.Chmod(name, e.mode|0o200) // if this fails and matters, so does the open
		out, err := dir.OpenFile(name, writeFlags, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(d.packs.copyContent(out, e), out.Truncate(e.size), out.Chmod(e.mode), out.Sync(), out.Close()); err != nil {
			return err
		}
		return dir.Remove(stagingName(name))
	})
}

// staged reports whether an earlier run left something staged for a path.
func (d *disk) staged(path string) bool {
	dir, name, err := d.parent(path)
	if err == nil {
		_, err = dir.probe.stat(stagingName(name))
	}
	return err == nil
}
