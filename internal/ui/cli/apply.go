package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/host/apply"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/undo"
)

func (a *app) applyCommand() *cobra.Command {
	var resolve bool
	command := &cobra.Command{
		Use: "apply [ID]", Short: "Bring the changes of a session's worktree into its folder", Args: cobra.MaximumNArgs(1),
		RunE: a.withStore(func(store *project.Folder, ids []string) error {
			ctx := context.Background()
			if len(ids) == 0 {
				latest, err := apply.Latest(ctx, store, warn)
				if err != nil {
					return err
				}
				ids = []string{latest}
			}
			applied, err := a.host().Apply(ctx, ids[0], warn)
			if _, conflict := errors.AsType[*host.Conflict](err); conflict && resolve {
				applied, err = a.resolveAndApply(applied.Session)
			}
			if err != nil {
				return err
			}
			_, err = fmt.Println(display.Printable("Applied session " + applied.Session + ". It " + changed(applied.Paths)))
			return err
		}),
	}
	command.Flags().BoolVar(&resolve, "resolve", false, "on a conflict, have that session resolve it first")
	return command
}

func (a *app) resolveAndApply(id string) (host.Applied, error) {
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM)
	defer stop()
	h := a.host()
	if err := h.Resolve(ctx, id, warn); err != nil {
		return host.Applied{}, err
	}
	warn("session " + id + " is resolving the conflict")
	if _, err := a.awaitTurn(ctx, id); err != nil {
		return host.Applied{}, fmt.Errorf("%w\nNothing was applied. `kerf attach %s` shows how far the session got", err, id)
	}
	return h.Apply(context.Background(), id, warn)
}

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diff [ID]", Short: "Show the file changes of this folder's last turn, or of a session's worktree", Args: cobra.MaximumNArgs(1),
		RunE: a.withStore(func(store *project.Folder, ids []string) error {
			diff, err := a.diff(context.Background(), store, ids)
			if err != nil {
				return err
			}
			if diff == "" {
				warn("the last turn changed no file")
			}
			return printExactly(diff)
		}),
	}
}

// diff returns a named session's worktree against its folder or, if it has none, the changes of its last turn.
func (a *app) diff(ctx context.Context, store *project.Folder, ids []string) (string, error) {
	if len(ids) == 0 {
		return undo.Folder{Store: store}.Diff(ctx)
	}
	diff, err := a.host().WorktreeDiff(ctx, ids[0])
	if errors.Is(err, host.ErrNoWorktree) {
		return a.host().TurnDiff(ctx, ids[0], 0, host.ToApply)
	}
	return diff, err
}
