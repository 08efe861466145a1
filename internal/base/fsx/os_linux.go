package fsx

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CanSyncAll says whether SyncAll does anything on this system.
const CanSyncAll = true

// SyncAll writes out the whole file system that holds a folder.
func SyncAll(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}

// Clone makes the empty file dst share the content of src, at no cost in time or room. It fails where the
// file system cannot, or the two are on different ones. Only Linux clones into an open file; see ClonePath.
func Clone(dst, src *os.File) error {
	source, err := src.SyscallConn() // unlike Fd, it is safe while src is being closed
	if err != nil {
		return err
	}
	var failure error
	if err := source.Control(func(fd uintptr) { failure = unix.IoctlFileClone(int(dst.Fd()), int(fd)) }); err != nil {
		return err
	}
	return failure
}

// ClonePath makes a new file at dst that is a clone of src, on Linux and macOS. If it fails, it leaves no file.
// The new file's mode is unspecified.
func ClonePath(dst string, src *os.File) error {
	err := create(dst, 0o600, func(file *os.File) error { return Clone(file, src) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		_ = os.Remove(dst)
	}
	return err
}

// createWhole is like create, but the file gets its name only once it is whole,
// so a kill while it is written leaves nothing behind.
func createWhole(path string, perm fs.FileMode, fill func(*os.File) error) error {
	const descriptors = "/proc/self/fd"
	if unix.Access(descriptors, unix.X_OK) != nil {
		return create(path, perm, fill)
	}
	file, err := os.OpenFile(filepath.Dir(path), os.O_WRONLY|unix.O_TMPFILE, perm)
	if err != nil {
		return create(path, perm, fill)
	}
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	self := fmt.Sprintf("%s/%d", descriptors, file.Fd())
	if err := unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	return nil
}
