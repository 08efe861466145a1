//go:build !linux

package worktree

import "io/fs"

// A quickCopier leaves every file to the general code on this system.
type quickCopier struct{}

func newQuickCopier(string, string, fs.FileMode) *quickCopier { return nil }

func (*quickCopier) close() {}

func (*quickCopier) copy(string) (_ state, done bool) { return state{}, false }
