package durable

import (
	"os"

	"golang.org/x/sys/unix"
)

// HasAll says whether All does anything on this system.
const HasAll = true

// All writes out the whole file system that holds a folder.
func All(folder string) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}
