package sandbox

import (
	"context"
	"log/slog"
	"os"
	"slices"

	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

// HasLocks reports whether the next command would find the files of policy.Grants.Locked read-only.
func (s *Sandbox) HasLocks() bool { return s.info.HidesSecrets && len(s.planner.Grants().Locked) > 0 }

// Locks reports whether the latest confined command had a file as one of policy.Grants.Locked, and so could not change it.
func (s *Sandbox) Locks(path string) bool {
	p := s.planner.Last()
	if !s.info.HidesSecrets || p == nil {
		return false
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && fsx.HasOtherLinks(path, info) {
		return false
	}
	return slices.ContainsFunc(p.Grants.Locked, func(locked string) bool { return workspace.Within(locked, path) })
}

// Unlock lets the next commands change those of the locked files for which may is true.
// The function that it returns locks them again, for what is still running too.
func (s *Sandbox) Unlock(may func(path string) bool) (lock func(context.Context)) {
	locked := s.planner.Grants()
	unlocked := locked
	unlocked.Locked = slices.DeleteFunc(slices.Clone(locked.Locked), may)
	s.planner.SetGrants(unlocked)
	return func(ctx context.Context) {
		s.planner.SetGrants(locked)
		started, err := s.Start(ctx, process.Command{Script: ":"}) // the mounts change only as a command starts
		if err != nil {
			slog.Warn("cannot make files read-only again before the next command", "error", err)
			return
		}
		started.Wait()
	}
}
