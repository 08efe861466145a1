package worktree

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// A quickCopier copies the small, plain files of one folder, with a third fewer system calls than
// package os needs and no path to walk. Whatever it cannot do is left undone, for the general code.
type quickCopier struct {
	from, to int         // folders
	unmasked fs.FileMode // the permissions that a new file keeps
	buffer   []byte
}

func newQuickCopier(from, to string, unmasked fs.FileMode) *quickCopier {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	q := &quickCopier{unmasked: unmasked}
	q.from, _ = unix.Open(from, flags, 0) // with -1, each copy fails
	q.to, _ = unix.Open(to, flags, 0)
	return q
}

func (q *quickCopier) close() {
	unix.Close(q.from)
	unix.Close(q.to)
}

// copy returns the file's state, whose content lasts until the next call.
func (q *quickCopier) copy(name string) (_ state, done bool) {
	var stat unix.Stat_t
	content, ok := q.read(name, &stat)
	mode := fs.FileMode(stat.Mode).Perm()
	if !ok {
		return state{}, false
	}
	fd, err := unix.Openat(q.to, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return state{}, false
	}
	n, err := unix.Write(fd, content)
	if err == nil && mode&^q.unmasked != 0 {
		err = unix.Fchmod(fd, uint32(mode))
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, stat.Mtim}
	if unix.Close(fd) != nil || err != nil || n < len(content) || unix.UtimesNanoAt(q.to, name, times, 0) != nil {
		_ = unix.Unlinkat(q.to, name, 0) // if it stays, the next try says so
		return state{}, false
	}
	return contentState(mode, content), true
}

func (q *quickCopier) read(name string, stat *unix.Stat_t) (content []byte, ok bool) {
	fd, err := unix.Openat(q.from, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer unix.Close(fd)
	if unix.Fstat(fd, stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size > maxMerged {
		return nil, false
	}
	size := int(stat.Size)
	if len(q.buffer) <= size {
		q.buffer = make([]byte, 2*size+1)
	}
	n, err := unix.Read(fd, q.buffer)
	return q.buffer[:size], err == nil && n == size
}
