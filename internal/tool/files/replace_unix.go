//go:build unix

package files

import (
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func hardLinked(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink > 1
}

func copyOwner(to *os.File, from fs.FileInfo) error {
	stat := from.Sys().(*syscall.Stat_t)
	return to.Chown(int(stat.Uid), int(stat.Gid))
}

// copyAttributes copies what it may of the extended attributes, which hold ACLs and security labels.
func copyAttributes(to *os.File, from string) {
	buf := make([]byte, 64<<10)
	n, err := unix.Listxattr(from, buf)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buf[:n]), "\x00") {
		if n, err := unix.Getxattr(from, name, buf); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, buf[:n], 0)
		}
	}
}
