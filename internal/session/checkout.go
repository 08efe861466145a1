package session

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/shell"
)

// This file lets git replace the files that commands may not change. Git carries on past a read-only file, and
// leaves the work tree half changed. So it finds none, and what it did is judged afterwards.

// isCheckout reports whether a call is a command that has git replace files, and does little else.
func (a *agent) isCheckout(call effect.Effect) bool {
	return call.Command != nil && a.run.session.gate.Limits(a.folder).OnlyChecksOut(*call.Command)
}

// mayUnlockFor reports whether a call is a checkout, and no job would get at the files meanwhile: commands share their mounts.
func (a *agent) mayUnlockFor(call effect.Effect) bool {
	isConfined := call.Command != nil && !call.Command.Host
	if !isConfined || !a.folder.Sandbox.HasLocks() || !a.isCheckout(call) {
		return false
	}
	if a.folder.Container != "" { // other mounts need a new container, which would end a detached server too
		return !a.folder.Shell.Busy()
	}
	return !slices.ContainsFunc(a.folder.Shell.Jobs(), func(job shell.Job) bool { return job.Running })
}

// runHooked runs a call between its hooks. A checkout is judged before the later ones run, so that none runs a script that may not stay.
func (a *agent) runHooked(ctx context.Context, call tool.Invocation) (kerf.Output, error) {
	var takenBack string
	out, err := a.hooks.RunCall(ctx, call, func() (out kerf.Output, err error) {
		var unjudged error
		if !a.mayUnlockFor(call.Effect) {
			out, err = call.Tool.Run(ctx, call.Call)
			takenBack, unjudged = a.restoreHookScripts(call.Effect)
			return out, errors.Join(err, unjudged)
		}
		takenBack, unjudged = a.checkOut(ctx, call.Effect, func() { out, err = call.Tool.Run(ctx, call.Call) })
		return out, errors.Join(err, unjudged)
	})
	return withTakenBack(out, takenBack), err
}

// checkOut does work with no lock on the files, and takes back what may not stand. It is a part of change.
func (a *agent) checkOut(ctx context.Context, call effect.Effect, work func()) (takenBack string, err error) {
	uncancelled := context.WithoutCancel(ctx)
	lock := a.folder.Sandbox.Unlock(a.canJudgeLater)
	work()
	lock(uncancelled) // one of git's hooks may have left something running
	takenBack, err = a.takeBack(ctx, call, false)
	if takenBack != "" {
		lock(uncancelled) // a file that is put back has lost its mount
	}
	a.files.AfterChange(ctx)
	unrecorded := a.files.BeforeChange(uncancelled) // what the hooks do next is judged apart
	return takenBack, errors.Join(err, unrecorded)
}

// canJudgeLater reports whether a change to a file can do no harm before it is judged.
func (a *agent) canJudgeLater(path string) bool {
	if a.folder == a.run.session.folder {
		return a.files.Covers(path)
	}
	return !a.run.session.isHooksScript(a.folder, path) // a sub-agent's copy is judged only as it is merged
}

// judgeCheckout returns those of git's changes to guarded files that stand. One that could loosen a guard needs the user's
// approval; without that, the error is a clause that says why. byGitAlone says that no other program can have made a version.
func (s *Session) judgeCheckout(ctx context.Context, replaced []snapshot.Replacement, byGitAlone bool) (stand []snapshot.Replacement, err error) {
	var doubtful []snapshot.Replacement
	for _, r := range replaced {
		switch {
		case r.Origin == snapshot.Committed && !byGitAlone:
		case r.Origin == snapshot.AsFound, r.Origin == snapshot.Older && !s.isHooksScript(s.folder, r.Path):
			stand = append(stand, r)
		default:
			doubtful = append(doubtful, r)
		}
	}
	if len(doubtful) > 0 {
		err = s.gate.ApproveCheckout(ctx, s.folder, s.redactChanges(changesOf(doubtful)))
	}
	if err == nil {
		stand = append(stand, doubtful...)
	}
	if len(stand) > 0 {
		if err := s.settings.KeepLostRules(); err != nil {
			slog.Warn("cannot keep the rules that a checkout removed", "error", err)
		}
	}
	return stand, err
}

func changesOf(replaced []snapshot.Replacement) (changes []effect.Change) {
	for _, r := range replaced {
		changes = append(changes, effect.Change{Path: r.Path, Old: r.Old, New: r.New})
	}
	return changes
}

// isHooksScript reports whether a hook in force may run a folder's file. Settings need no such care, since the session has read them.
func (s *Session) isHooksScript(folder *project.Folder, path string) bool {
	now := s.settings.Now()
	hasHook := slices.ContainsFunc(now.Hooks, func(hook config.Hook) bool { return hook.Foreign != nil })
	ws := folder.Workspace()
	isScript := ws.Protects(path) && !config.IsForeignSettings(path)
	isInUse := git.RepositoryAround(filepath.Dir(path)) == git.RepositoryAround(ws.Root()) // and not a copy in another work tree
	return hasHook && isScript && isInUse
}
