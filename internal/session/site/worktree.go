package site

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/effect"
)

// Prepare readies a worktree for a call whose tool reads or writes files itself, outside the sandbox.
func (s *Site) Prepare(call effect.Effect) error {
	if s.worktree == nil {
		return nil
	}
	for i, path := range slices.Concat(call.Reads, call.Writes) {
		at, err := s.Workspace.Locate(path)
		if err != nil {
			continue // the tool says why
		}
		if err = s.worktree.Fetch(at.Path); err == nil && i >= len(call.Reads) {
			err = s.worktree.Writing(at.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AsShown returns text with a worktree's path replaced by its project's, if that is where commands find it.
// Attempts at one task so have the same prompt, and share the provider's cache.
func (s *Site) AsShown(text string) string {
	if s.shownAt == "" {
		return text
	}
	return strings.ReplaceAll(text, s.worktree.Copy(), s.shownAt)
}

// IsCopy reports whether the workspace lies in a worktree.
func (s *Site) IsCopy() bool { return s.worktree != nil }
