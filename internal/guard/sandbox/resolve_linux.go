//go:build !android

package sandbox

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// lookWithoutLinks reports whether an absolute path exists and holds no link, in one call. It fails only if the path is surely missing.
func lookWithoutLinks(path string) (bool, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOENT) {
		return false, fs.ErrNotExist
	}
	return err == nil && unix.Close(fd) == nil, nil
}
