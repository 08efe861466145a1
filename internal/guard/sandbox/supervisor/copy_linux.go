package supervisor

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// overlay returns a new mount of the host's b.Target over lower.
func (v *view) overlay(lower int, b Bind, attributes uint64) (int, error) {
	upper, err := openIn(v.host, b.Target)
	if err != nil {
		return -1, err
	}
	defer unix.Close(upper)
	work, err := openIn(v.host, b.Work)
	if err != nil {
		return -1, err
	}
	defer unix.Close(work)
	fs, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, fmt.Errorf("overlay: %w", err)
	}
	defer unix.Close(fs)
	if err := errors.Join(
		unix.FsconfigSetString(fs, "lowerdir", pathOf(lower)), unix.FsconfigSetString(fs, "upperdir", pathOf(upper)),
		unix.FsconfigSetString(fs, "workdir", pathOf(work)), unix.FsconfigSetFlag(fs, "userxattr"), unix.FsconfigCreate(fs),
	); err != nil {
		return -1, fmt.Errorf("overlay: %w", err)
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, int(attributes))
}

func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// reflect shows what commands see at b.Source, with every mount below it, at b.Target too.
// The reflection is a copy of those mounts, so it is made again when any has changed.
func (v *view) reflect(b Bind) error {
	if b == (Bind{}) || v.mirror != nil && !v.remounted && mountID(v.top, b.Target[1:]) == v.mirror.id {
		return nil
	}
	if v.mirror != nil {
		v.mirror.release()
		v.mirror = nil
	}
	source, err := openIn(v.top, b.Source)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	target, err := openIn(v.top, b.Target)
	if errors.Is(err, unix.ENOENT) && makeLike(source, b.Target) == nil { // it lies in a private folder
		target, err = openIn(v.top, b.Target)
	}
	if err != nil {
		return fmt.Errorf("mounting %s: %w", b.Target, err)
	}
	defer unix.Close(target)
	fd, err := clone(source, 0)
	if err != nil {
		return err
	}
	v.mirror, v.remounted = &mount{fd, mountID(fd, "")}, false
	return attach(fd, target)
}
