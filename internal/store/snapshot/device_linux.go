package snapshot

import (
	"io/fs"
	"syscall"
)

func device(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Dev }
