//go:build !linux

package files

import (
	"errors"
	"io/fs"
	"os"
)

func createUnseen(string, fs.FileMode, func(*os.File) error) error { return errors.ErrUnsupported }
