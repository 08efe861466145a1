package session

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/tool/shell"
)

// This file lets git replace the files that commands may not change. Git carries on past a read-only file, and
// leaves the work tree half changed. So it finds none, and what it did is judged afterwards.

// mayUnlockFor reports whether a call is a checkout, and nothing else would get at the files meanwhile: commands share their mounts.
func (a *agent) mayUnlockFor(call effect.Effect) bool {
	if call.Command == nil || call.Command.Host || !a.folder.Sandbox.HasLocks() {
		return false
	}
	hasJob := slices.ContainsFunc(a.folder.Shell.Jobs(), func(job shell.Job) bool { return job.Running })
	return !hasJob && a.run.session.gate.Limits(a.folder).OnlyChecksOut(*call.Command)
}

// checkOut is the work and the taking back of change, with no lock on the files that can be taken back.
func (a *agent) checkOut(ctx context.Context, call effect.Effect, work func()) (takenBack string, err error) {
	lock := a.folder.Sandbox.Unlock(a.files.Covers)
	work()
	lock(context.WithoutCancel(ctx)) // one of git's hooks may have left something running
	takenBack, err = a.takeBack(ctx, call, false)
	if takenBack != "" {
		lock(context.WithoutCancel(ctx)) // a file that is put back has lost its mount
	}
	return takenBack, err
}

// judgeCheckout returns those of git's changes to guarded files that stand. One that could
// loosen a guard needs the user's approval. Without that, the error is a clause that says why.
func (s *Session) judgeCheckout(ctx context.Context, replaced []snapshot.Replacement) (stand []snapshot.Replacement, err error) {
	var doubtful []effect.Change
	for _, r := range replaced {
		if r.Origin == snapshot.Fetched || (r.Origin == snapshot.Older && s.isHooksScript(r.Path)) {
			doubtful = append(doubtful, effect.Change{Path: r.Path, Old: r.Old, New: r.New})
		} else {
			stand = append(stand, r)
		}
	}
	if len(doubtful) > 0 {
		err = s.gate.ApproveCheckout(ctx, s.folder, s.redactChanges(doubtful))
	}
	if err == nil {
		stand = replaced
	}
	if len(stand) > 0 {
		if err := s.settings.KeepLostRules(); err != nil {
			slog.Warn("cannot keep the rules that a checkout removed", "error", err)
		}
	}
	return stand, err
}

// isHooksScript reports whether a hook in force may run a file. Settings need no such care, since the session has read them.
func (s *Session) isHooksScript(path string) bool {
	now := s.settings.Now()
	hasHook := slices.ContainsFunc(now.Hooks, func(hook config.Hook) bool { return hook.Foreign != nil })
	ws := s.folder.Workspace()
	isScript := ws.Protects(path) && !config.IsForeignSettings(path)
	isInUse := git.RepositoryAround(filepath.Dir(path)) == git.RepositoryAround(ws.Root()) // and not a copy in another work tree
	return hasHook && isScript && isInUse
}
