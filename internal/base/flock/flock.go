//go:build !wasip1

// Package flock locks files, where the system can.
package flock

import "github.com/gofrs/flock"

// A Flock is one holder's lock on a file.
type Flock = flock.Flock

// New returns a lock that is not yet held.
func New(path string, options ...flock.Option) *Flock { return flock.New(path, options...) }

// SetFlag says how to open the file, which is otherwise created.
func SetFlag(flag int) flock.Option { return flock.SetFlag(flag) }
