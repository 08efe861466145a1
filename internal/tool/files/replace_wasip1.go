package files

import (
	"io/fs"
	"os"
)

// hardLinked has every file written in place. In a-Shell a new file cannot
// be given the old one's mode, and a rename first deletes what it replaces.
func hardLinked(*os.File) bool { return true }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

func copyAttributes(*os.File, string) {}
