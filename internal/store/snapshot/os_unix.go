//go:build unix

package snapshot

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// These keep an open from following a link, or waiting on a FIFO, that has taken a file's place.
const (
	readFlags  = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK
	writeFlags = os.O_WRONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK
)

// A prober examines names in one folder. It holds the folder open, which spares the kernel
// the whole path each time: most of a snapshot's time goes here.
type prober struct {
	dir string
	fd  int
}

func newProber(dir string) prober {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		fd = unix.AT_FDCWD
	}
	return prober{dir, fd}
}

func (p prober) close() {
	if p.fd != unix.AT_FDCWD {
		_ = unix.Close(p.fd)
	}
}

// proberIn returns a prober of an open folder, which must stay open for it.
func proberIn(dir *os.File, path string) prober { return prober{path, int(dir.Fd())} }

func (p prober) at(name string) string {
	if p.fd == unix.AT_FDCWD {
		return p.dir + "/" + name
	}
	return name
}

func (p prober) stat(name string) (status, error) {
	path := p.at(name)
	var raw unix.Stat_t
	err := unix.Fstatat(p.fd, path, &raw, unix.AT_SYMLINK_NOFOLLOW)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(p.fd, path, &raw, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return status{}, &fs.PathError{Op: "lstat", Path: p.dir + "/" + name, Err: err}
	}
	mode := fs.FileMode(raw.Mode) & fs.ModePerm
	for i, bit := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if raw.Mode&(unix.S_ISVTX<<i) != 0 {
			mode |= bit
		}
	}
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return status{mode, raw.Size, raw.Nlink > 1, stamp{raw.Mtim.Nano(), raw.Ctim.Nano(), int64(raw.Ino)}}, nil
}

// moveOut renames a name in the folder to a path.
func (p prober) moveOut(name, path string) error {
	return unix.Renameat(p.fd, p.at(name), unix.AT_FDCWD, path)
}

// linkOut gives a file in the folder a second name.
func (p prober) linkOut(name, path string) error {
	return unix.Linkat(p.fd, p.at(name), unix.AT_FDCWD, path, 0)
}

// openFile opens a file to read. Going round os.OpenFile spares four system calls, as it does not try to poll the file.
func openFile(path string) (io.ReadCloser, error) {
	for {
		fd, err := unix.Open(path, readFlags|unix.O_CLOEXEC, 0)
		if err == nil {
			return descriptor(fd), nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

type descriptor int

func (d descriptor) Close() error { return unix.Close(int(d)) }

func (d descriptor) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), p)
		if n == 0 && err == nil {
			return 0, io.EOF
		} else if !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
	}
}

// ownSize is the room that deleting a file would free.
func ownSize(info fs.FileInfo) int64 {
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return 0
	}
	return info.Size()
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func ownedByUs(info fs.FileInfo) bool {
	owner := info.Sys().(*syscall.Stat_t)
	return int(owner.Uid) == os.Geteuid() && int(owner.Gid) == os.Getegid()
}

// adopt gives a restored path the owner of like, where that is allowed.
func adopt(root *os.Root, name string, like fs.FileInfo) {
	owner := like.Sys().(*syscall.Stat_t)
	_ = root.Lchown(name, int(owner.Uid), int(owner.Gid))
}
