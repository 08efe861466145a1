package worktree

import "golang.org/x/sys/unix"

// isOpaque reports whether an overlay has marked dir as made anew, in place of the lower folder.
func isOpaque(dir string) bool {
	var mark [1]byte
	_, err := unix.Lgetxattr(dir, "user.overlay.opaque", mark[:])
	return err == nil && mark[0] == 'y'
}
