package snapshot

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const canSyncAll = true

// syncAll writes out the whole file system that holds a folder.
func syncAll(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}

func device(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Dev }
