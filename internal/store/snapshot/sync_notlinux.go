//go:build !linux

package snapshot

import (
	"errors"
	"io/fs"
)

const canSyncAll = false

func syncAll(string) error { return errors.ErrUnsupported }

func device(fs.FileInfo) uint64 { return 0 }
