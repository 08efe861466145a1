package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/host/apply"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/store/worktree"
)

// ErrNoWorktree says that a session has no worktree, or no longer has one.
var ErrNoWorktree = errors.New("the session has no worktree")

// A Conflict names the files that keep a worktree from being applied.
type Conflict = worktree.Conflict

// Applied is what was brought into a folder.
type Applied = apply.Applied

// A DiffStyle says whom a diff is for.
type DiffStyle = snapshot.DiffStyle

// The styles.
const (
	ToRead  = snapshot.ToRead
	ToApply = snapshot.ToApply
)

const resolvePrompt = `The user's folder has changed since this worktree was copied from it, and both have changed these files:

%s

The folder's changes are now in those files. Where they clash with yours, "<<<<<<< worktree" starts your side, and ">>>>>>> folder" ` +
	`ends the folder's; an empty side may be a file that was deleted. Resolve each conflict so that the intent of both sides is kept, and remove the markers.`

func (h *Host) work(ctx context.Context, name string) (worktree.Work, error) {
	folder, err := h.here()
	if err != nil {
		return worktree.Work{}, err
	}
	dir, err := folder.Sessions.FilesDir(name)
	if err != nil {
		return worktree.Work{}, err
	}
	copied, err := folder.OpenCopy(sessions.WorktreeDir(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return worktree.Work{}, ErrNoWorktree
	}
	if err != nil {
		return worktree.Work{}, err
	}
	return copied.Work(ctx)
}

// WorktreeDiff returns all the work in a session's worktree, as a unified diff. The session may be running.
func (h *Host) WorktreeDiff(ctx context.Context, name string) (string, error) {
	work, err := h.work(ctx, name)
	if err != nil {
		return "", err
	}
	return work.Diff()
}

// TurnDiff returns the changes to files of one turn of a session, which may be running.
// seq is that of any entry of the turn, or 0 for the last turn.
func (h *Host) TurnDiff(ctx context.Context, name string, seq int, style DiffStyle) (string, error) {
	folder, err := h.here()
	if err != nil {
		return "", err
	}
	return undo.Folder{Store: folder}.DiffOf(ctx, name, seq, style)
}

// CheckApply returns the *Conflict that Apply would meet now, or any other error in working that out. The session may be running.
func (h *Host) CheckApply(ctx context.Context, name string) error {
	work, err := h.work(ctx, name)
	if err != nil {
		return err
	}
	if work.Empty() {
		return errors.New("the worktree holds no change to apply")
	}
	_, err = work.Merge()
	return err
}

// Apply brings the work of a session's worktree into its folder, as apply.Session does.
// The session must be closed, or idle in the background.
func (h *Host) Apply(ctx context.Context, name string, notify func(string)) (applied Applied, err error) {
	folder, err := h.here()
	if err != nil {
		return applied, err
	}
	err = h.Releasing(ctx, func() (err error) {
		applied, err = apply.Session(ctx, folder, name, func(event kerf.Event) {
			if notice, ok := event.(kerf.Notice); ok {
				notify(notice.Text)
			}
		})
		return err
	})
	return applied, err
}

// MarkConflicts brings the folder's side of each conflict into a session's worktree, and returns the prompt that has
// the session resolve them. That is empty if there is no conflict. The session must be as for Apply.
func (h *Host) MarkConflicts(ctx context.Context, name string) (prompt protocol.Prompt, err error) {
	folder, err := h.here()
	if err != nil {
		return prompt, err
	}
	var paths []string
	err = h.Releasing(ctx, func() error {
		opened, err := folder.Sessions.Resume(name, func(string) {}) // so that nothing works in the worktree meanwhile
		if err != nil {
			return err
		}
		defer opened.Close()
		work, err := h.work(ctx, filepath.Base(opened.Dir))
		if err != nil {
			return err
		}
		paths, err = work.MarkConflicts()
		return err
	})
	if len(paths) > 0 {
		prompt.Text = "Resolve the conflicts with the folder."
		prompt.Data = fmt.Sprintf(resolvePrompt, strings.Join(paths, "\n")) // as data, an @ in a name attaches nothing
	}
	return prompt, err
}

// Resolve marks the conflicts, and starts the turn that resolves them. It does not wait for that turn.
func (h *Host) Resolve(ctx context.Context, name string, notify func(string)) error {
	prompt, err := h.MarkConflicts(ctx, name)
	if err != nil || prompt.IsEmpty() {
		return err
	}
	if _, err := h.Send(ctx, name, prompt, notify); err != nil {
		return fmt.Errorf("the conflicts are marked in the worktree, but the session could not be asked to resolve them: %w", err)
	}
	return nil
}
