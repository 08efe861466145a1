package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

var errNoParent = errors.New("its folder is gone, or is no longer a folder")

// disk is one path of the workspace or a mount, as Restore reads and writes it.
type disk struct {
	*Store
	base, rel string
}

func (d disk) file() string { return filepath.Join(d.base, d.rel) }

// parent opens the folder that holds the path, by way of real folders only.
func (d disk) parent() (dir *os.Root, name string, err error) {
	if dir, err = os.OpenRoot(d.base); err != nil {
		return nil, "", err
	}
	names := strings.Split(d.rel, "/")
	for _, name := range names[:len(names)-1] {
		var inner *os.Root
		info, err := dir.Lstat(name)
		if isGone(err) || err == nil && !info.IsDir() {
			err = errNoParent
		} else if err == nil {
			inner, err = dir.OpenRoot(name)
		}
		if _ = dir.Close(); err != nil {
			return nil, "", err
		}
		dir = inner
	}
	return dir, path.Base(d.rel), nil
}

// look returns the path's present state.
func (d disk) look() (*entry, error) {
	dir, name, err := d.parent()
	if errors.Is(err, errNoParent) {
		return &entry{kind: absent}, nil
	} else if err != nil {
		return &entry{kind: unknown}, err
	}
	defer dir.Close()
	e, err := d.describeFile(d.file())
	if err != nil || e.kind != file {
		return &e, err
	}
	source, err := dir.OpenFile(name, readFlags, 0)
	if errors.Is(err, fs.ErrPermission) {
		e.uncover()
		return &e, nil
	} else if err != nil {
		return &e, err
	}
	defer source.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, source)
	e.data = string(hash.Sum(nil))
	return &e, err
}

// change runs do in the path's folder, made writable for the time if it is not.
func (d disk) change(do func(dir *os.Root, name string) error) error {
	dir, name, err := d.parent()
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat(".")
	if err != nil {
		return err
	}
	if err = do(dir, name); !errors.Is(err, fs.ErrPermission) || info.Mode()&0o200 != 0 || dir.Chmod(".", info.Mode()|0o200) != nil {
		return err
	}
	return errors.Join(do(dir, name), dir.Chmod(".", info.Mode()))
}

// remove deletes the path. If it is a folder that is not empty, it returns what is left in it instead.
func (d disk) remove() (left []string, err error) {
	err = d.change(func(dir *os.Root, name string) error {
		if info, err := dir.Lstat(name); err == nil && info.IsDir() {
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

func (d disk) verify(e *entry) error { return d.copyContent(io.Discard, e) }

// make puts e at the path, in the place of any file or link.
func (d disk) make(e *entry) error {
	if e.kind == absent {
		return nil
	}
	return d.change(func(dir *os.Root, name string) error {
		owner, err := dir.Lstat(name)
		exists := err == nil
		if exists && e.kind.isFolder() && owner.IsDir() {
			return dir.Chmod(name, e.mode)
		}
		if !exists {
			if owner, err = dir.Stat("."); err != nil {
				return err
			}
		}
		if now, _ := d.describeFile(d.file()); e.shared != 0 && now.shared == e.shared {
			return d.rewrite(dir, name, e)
		}
		// The name is fixed so that a second run clears away what a killed one left.
		sum := sha256.Sum256([]byte(name))
		temp := fmt.Sprintf(".kerf-%x.tmp", sum[:5])
		_ = dir.Remove(temp)
		if err = d.create(dir, temp, e); err == nil {
			if adopt(dir, temp, owner); e.kind != link {
				err = dir.Chmod(temp, e.mode)
			}
		}
		if err == nil {
			err = dir.Rename(temp, name)
		}
		if err != nil {
			_ = dir.Remove(temp)
		}
		return err
	})
}

func (d disk) create(dir *os.Root, name string, e *entry) error {
	switch e.kind {
	case link:
		return dir.Symlink(e.data, name)
	case file:
		out, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(d.copyContent(out, e), out.Sync(), out.Close())
	}
	return dir.Mkdir(name, 0o700)
}

// rewrite restores in place the very file that was recorded, so that its other hard links follow.
func (d disk) rewrite(dir *os.Root, name string, e *entry) error {
	if err := d.verify(e); err != nil {
		return err
	}
	_ = dir.Chmod(name, e.mode|0o200) // if this fails and matters, so does the open
	out, err := dir.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(d.copyContent(out, e), out.Truncate(e.size), out.Chmod(e.mode), out.Sync(), out.Close())
}
