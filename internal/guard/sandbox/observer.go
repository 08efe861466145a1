package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
)

// observerPrelude keeps what an observer's program leaves in the temporary folder among the caches, which are
// removed at the end and not shown to the user. Cargo would otherwise need to write in the workspace.
const observerPrelude = `export TMPDIR="${TMPDIR:-/tmp}/` + policy.CachesFolder + `/tmp"; mkdir -p "$TMPDIR"; export CARGO_TARGET_DIR="$TMPDIR/target"; `

// CanObserve reports whether OpenObserver can work: s is confined, and runs this machine's programs.
func (s *Sandbox) CanObserve() bool { return s.confined != nil && s.info.Container == "" }

// OpenObserver returns a second sandbox, which sees what s does, changes nothing and has no network. It is for a
// program that runs beside the commands. Command.ReadOnly will not do for that, since the commands of one sandbox
// share their mounts, and the next makes them writable again. The caller closes it before s.
func (s *Sandbox) OpenObserver(ctx context.Context) (*Sandbox, error) {
	if !s.CanObserve() {
		return nil, errors.New("that needs the OS sandbox")
	}
	config := s.config
	config.observes = true
	config.Mode = "os"
	config.Mounts = s.planner.Roots()[1:]
	config.Unreadable = s.planner.Unreadable()
	config.Net = network.Config{Reach: network.Off}
	config.Parent = s
	config.Layers.Apart = true
	config.Permit = nil
	config.Notify = func(text string) { slog.Info("the read-only sandbox: " + text) }
	config.Scratch = filepath.Join(s.planner.Config().Scratch, "observer")
	observer, err := Open(ctx, config)
	if err != nil {
		return nil, err
	}
	observer.closers = slices.Insert(observer.closers, 0, func() error { return fsx.RemoveAll(config.Scratch) })
	return observer, nil
}
