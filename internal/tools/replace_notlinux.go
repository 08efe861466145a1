//go:build !linux

package tools

import (
	"errors"
	"io/fs"
	"os"
)

func createUnseen(string, fs.FileMode, func(*os.File) error) error { return errors.ErrUnsupported }
