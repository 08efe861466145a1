//go:build !linux || android

package sandbox

// lookWithoutLinks has no quick way here. Android kills an app that calls openat2.
func lookWithoutLinks(string) (bool, error) { return false, nil }
