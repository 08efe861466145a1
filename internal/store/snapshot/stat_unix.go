//go:build unix

package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// readFlags keep an open from following a link, or waiting on a FIFO, that has taken a file's place.
const readFlags = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK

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

func (p prober) stat(name string) (status, error) {
	path := name
	if p.fd == unix.AT_FDCWD {
		path = p.dir + "/" + name
	}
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

// adopt gives a restored path the owner of like, where that is allowed.
func adopt(root *os.Root, name string, like fs.FileInfo) {
	owner := like.Sys().(*syscall.Stat_t)
	_ = root.Lchown(name, int(owner.Uid), int(owner.Gid))
}
