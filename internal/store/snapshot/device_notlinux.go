//go:build !linux

package snapshot

import (
	"io/fs"
)

func device(fs.FileInfo) uint64 { return 0 }
