package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// createUnseen is like create, but the file gets its name only once it is whole,
// so a crash while it is written leaves nothing in the workspace.
func createUnseen(path string, mode fs.FileMode, fill func(*os.File) error) error {
	file, err := os.OpenFile(filepath.Dir(path), os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return errors.ErrUnsupported
	}
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	self := fmt.Sprintf("/proc/self/fd/%d", file.Fd())
	if unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW) != nil {
		return errors.ErrUnsupported
	}
	return nil
}
