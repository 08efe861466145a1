//go:build !linux

package durable

// HasAll says whether All does anything on this system.
const HasAll = false

// All does nothing: this system has no call that writes out one file system.
func All(string) error { return nil }
