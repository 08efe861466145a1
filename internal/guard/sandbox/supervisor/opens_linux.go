package supervisor

import (
	"bytes"
	"os"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// The numbers of more calls that amd64 has, and arm64 has not.
const (
	sysOpen   = 2
	sysRename = 82
	sysLink   = 86
)

// watchOpens has the calls that read or rename a file wait for answerOpen.
func (f *filter) watchOpens() {
	const readsNothing = unix.O_WRONLY | unix.O_PATH
	f.onArgument(allow, unix.SYS_OPENAT, 2, unix.BPF_JSET, readsNothing)
	f.on(notify, unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT)
	if runtime.GOARCH == "amd64" {
		f.on(notify, sysOpen, sysRename, sysLink)
	}
}

func (c *call) is(numbers ...uint32) bool { return slices.Contains(numbers, c.number) }

func (c *call) opens() bool {
	return c.is(unix.SYS_OPENAT, unix.SYS_OPENAT2) || (runtime.GOARCH == "amd64" && c.is(sysOpen))
}

func (c *call) renames() bool {
	return c.is(unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT) || (runtime.GOARCH == "amd64" && c.is(sysRename, sysLink))
}

// answerOpen does what Landlock cannot for the Target of each cover: it keeps a call from reading at or below it, and from
// giving it another name. The kernel makes any other call, and reads its path again, so a program that sets out to can get past.
func (j *jail) answerOpen(c *call) result {
	dir := c.integer(0)
	pathAt := 1
	if runtime.GOARCH == "amd64" && c.is(sysOpen, sysRename, sysLink) {
		dir = unix.AT_FDCWD
		pathAt = 0
	}
	flags := unix.O_NOFOLLOW // a link is renamed, and not what it leads to
	switch {
	case c.is(unix.SYS_OPENAT2):
		flags = 0
	case c.opens():
		flags = c.integer(pathAt + 1)
	}
	name, err := c.path(pathAt)
	if err != nil {
		return proceed()
	}
	file, err := c.open(dir, name, flags&unix.O_NOFOLLOW)
	if err != nil {
		return proceed()
	}
	target, _ := os.Readlink(pathOf(file))
	_ = unix.Close(file)

	onlyReads := c.opens() && flags&unix.O_ACCMODE == unix.O_RDONLY
	for _, cover := range *j.covers.Load() {
		switch {
		case onlyReads && target == cover.Target && cover.Source != "":
			return giveStandIn(c, cover.Source, flags)
		case c.opens() && within(cover.Target, target) && isGitComparing(c):
			if answer := j.kerf.ask(Question{GitReads: target}); answer.Errno != 0 {
				return outcome(unix.EACCES)
			}
		case within(cover.Target, target), c.renames() && within(target, cover.Target):
			return outcome(unix.EACCES)
		}
	}
	return proceed()
}

// isGitComparing reports whether the caller is git, which reads a file to learn whether it has changed, and is not searching.
func isGitComparing(c *call) bool {
	program, _ := os.Readlink(c.proc("exe"))
	arguments, _ := os.ReadFile(c.proc("cmdline"))
	return path.Base(program) == "git" && !bytes.Contains(arguments, []byte("\x00grep\x00"))
}

func giveStandIn(c *call, standIn string, flags int) result {
	file, err := unix.Open(standIn, unix.O_RDONLY|unix.O_CLOEXEC|flags&unix.O_DIRECTORY, 0)
	if err != nil {
		return outcome(err)
	}
	defer unix.Close(file)
	return c.give(file, flags&unix.O_CLOEXEC != 0)
}
