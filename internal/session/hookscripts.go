package session

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
)

// restoreHookScripts follows a call in a sub-agent's copy. Nothing else there is judged before the merge, but the
// copy's hooks run its scripts at once. So where no sandbox locks those, they are made as the session's are.
// It returns a note for the model, or "".
func (a *agent) restoreHookScripts(call effect.Effect) (takenBack string, err error) {
	s := a.run.session
	if a.folder == s.folder || call.Command == nil || a.folder.Sandbox.HasLocks() {
		return "", nil
	}
	copied, err := os.OpenRoot(a.folder.Root()) // a command may have left a link that leads out
	if err != nil {
		return "", err
	}
	defer copied.Close()

	var restored []string
	for _, path := range s.folder.Workspace().Protected() {
		name, err := filepath.Rel(s.folder.Root(), path)
		if err != nil || !filepath.IsLocal(name) || !s.isHooksScript(s.folder, path) {
			continue
		}
		differed, err := restoreFile(copied, name, path)
		if err != nil {
			return "", fmt.Errorf("cannot put back %s, which a hook runs: %w", name, err)
		}
		if differed {
			restored = append(restored, name)
		}
	}
	if len(restored) == 0 {
		return "", nil
	}
	note := fmt.Sprintf("The change to %s was taken back: %s.", display.List(restored), workspace.WhyGuarding)
	s.log.Notify(note)
	return note, s.recordRefusal(note)
}

// restoreFile gives the file name in dir the content of original, if that is a regular file, and reports whether they differed.
func restoreFile(dir *os.Root, name, original string) (differed bool, err error) {
	info, err := os.Lstat(original)
	if err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	want, err := os.ReadFile(original)
	if err != nil {
		return false, err
	}
	if now, err := dir.Lstat(name); err == nil && now.Mode().IsRegular() && now.Size() == info.Size() {
		if got, err := dir.ReadFile(name); err == nil && bytes.Equal(got, want) {
			return false, nil
		}
	}
	if err := dir.RemoveAll(name); err != nil {
		return false, err
	}
	if err := dir.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return false, err
	}
	return true, dir.WriteFile(name, want, info.Mode().Perm())
}
