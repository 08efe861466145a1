package supervisor

import (
	"golang.org/x/sys/unix"
)

// changeAttributes makes a call to chmod or chown, in any of their forms, if the file is one that commands may write.
func changeAttributes(c *call, writable []string) error {
	dir := unix.AT_FDCWD
	pathAt := 0 // the argument that names the file; the mode or owner follows it
	flags := 0  // of the forms that take a folder
	byName := true
	if c.is(unix.SYS_FCHMOD, unix.SYS_FCHOWN) {
		dir = c.integer(0)
		byName = false
	} else if c.is(unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWNAT) {
		dir = c.integer(0)
		pathAt = 1
	}
	switch c.number {
	case sysLchown:
		flags = unix.AT_SYMLINK_NOFOLLOW
	case unix.SYS_FCHMODAT2:
		flags = c.integer(3)
	case unix.SYS_FCHOWNAT:
		flags = c.integer(4)
	}

	var name string
	if byName {
		var err error
		if name, err = c.path(pathAt); err != nil {
			return err
		}
		if name == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return unix.ENOENT
		}
	}
	openFlags := 0
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		openFlags = unix.O_NOFOLLOW
	}
	file, err := c.open(dir, name, openFlags)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	if !liesIn(file, writable) && !liesIn(file, []string{"/dev/shm", "/dev/pts"}) && hasName(file) {
		return unix.EPERM
	}

	if c.is(sysChown, sysLchown, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT) {
		return unix.Fchownat(file, "", c.integer(pathAt+1), c.integer(pathAt+2), unix.AT_EMPTY_PATH)
	}
	return unix.Chmod(pathOf(file), uint32(c.args[pathAt+1]))
}

// hasName reports whether an open file is in some folder, as one in memory is not.
func hasName(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) != nil || stat.Nlink > 0
}
