//go:build !linux

package worktree

func isOpaque(string) bool { return false }
