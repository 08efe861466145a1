//go:build !unix

package tty

import "os"

// guard does nothing: a Windows shell sets the console's modes again itself.
func guard(*os.File) (dismiss func()) { return func() {} }

// Pasting reports false: a console cannot be asked.
func Pasting(*os.File) bool { return false }
