package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kerf/kerf/internal/base/durable"
)

// errKeepFile says that a new file could not stand in for the old one.
var errKeepFile = errors.New("the file cannot be replaced by another")

// replaceFile gives the file at a real path new content. info and old are nil for a new file.
//
// It renames a finished copy over the file, so a crash leaves the old content or the new. Where
// that would cut a hard link or change the owner, or is not allowed, it writes in place instead.
func replaceFile(path string, info fs.FileInfo, old, data []byte) error {
	if info == nil {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		return renameOver(path, nil, data)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0) // a rename would not heed a read-only file
	if err != nil {
		return err
	}
	linked := hardLinked(file)
	if err := file.Close(); err != nil {
		return err
	}
	if !linked {
		err := renameOver(path, info, data)
		if !errors.Is(err, errKeepFile) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EBUSY) {
			return err
		}
	}
	return overwrite(path, old, data)
}

func renameOver(path string, like fs.FileInfo, data []byte) error {
	mode := fs.FileMode(0o666)
	if like != nil {
		mode = 0o600 // until it has the old file's owner
	}
	temp := filepath.Join(filepath.Dir(path), ".kerf-"+rand.Text()[:10]+".tmp")
	fill := func(file *os.File) error {
		if _, err := file.Write(data); err != nil {
			return err
		}
		if like != nil {
			if copyOwner(file, like) != nil || file.Chmod(like.Mode()) != nil {
				return errKeepFile
			}
			copyAttributes(file, path)
		}
		return file.Sync()
	}
	err := createUnseen(temp, mode, fill)
	if errors.Is(err, errors.ErrUnsupported) {
		err = create(temp, mode, fill)
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	durable.Names(filepath.Dir(path))
	return nil
}

func create(path string, mode fs.FileMode, fill func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// overwrite changes a file in place, by one write that starts at the first changed byte.
// The file is never emptied first, and if the write fails, as on a full disk, old is put back.
func overwrite(path string, old, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	same := 0
	for same < min(len(old), len(data)) && old[same] == data[same] {
		same++
	}
	put := func(content []byte) error {
		if _, err := file.WriteAt(content[same:], int64(same)); err != nil {
			return err
		}
		return errors.Join(file.Truncate(int64(len(content))), file.Sync())
	}
	if err = put(data); err != nil && old != nil {
		err = errors.Join(err, put(old))
	}
	return errors.Join(err, file.Close())
}
