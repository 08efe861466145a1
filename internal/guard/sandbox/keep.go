package sandbox

import (
	"errors"

	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

// openKeeper prepares for commands that outlive Kerf, if the Config asks for that.
func (s *Sandbox) openKeeper() (err error) {
	switch {
	case !s.config.KeepJobs:
		return nil
	case s.config.Mode != "none":
		return errors.New("--keep-jobs needs --sandbox none, since a sandbox ends with Kerf")
	case s.config.Worktree != nil:
		return errors.New("--keep-jobs does not work in a worktree, which may be removed under a running job; leave out one of the two")
	}
	if s.keeper, err = process.NewKeeper(s.config.Env); err != nil {
		return err
	}
	s.closers = append(s.closers, s.keeper.Close)
	return nil
}

// KeepsJobs reports whether a command with MayOutlive runs on after Close, and after Kerf.
func (s *Sandbox) KeepsJobs() bool { return s.keeper != nil }
