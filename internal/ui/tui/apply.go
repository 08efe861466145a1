package tui

import (
	"context"
	"errors"
	"fmt"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// An applier is /apply. A worktree is changed only while nothing works in it, so it closes the session, and opens it again.
type applier struct{ *switcher }

func (a applier) command(argument string) error {
	if argument != "" && argument != "--resolve" {
		return errors.New("write /apply, or /apply --resolve to have the model resolve a conflict first")
	}
	status := a.session.status()
	if status.Worktree == "" || !status.Saved {
		return errors.New("this session has no worktree with work to apply; kerf --worktree starts one")
	}
	a.work.start("Comparing", func(ctx context.Context) func() {
		err := a.host.CheckApply(ctx, status.ID)
		_, conflict := errors.AsType[*host.Conflict](err)
		switch {
		case conflict && argument != "":
			return a.resolve
		case conflict:
			return func() { a.report(fmt.Errorf("%w; /apply --resolve has the model resolve that", err)) }
		case err != nil:
			return func() { a.report(err) }
		}
		return a.apply
	})
	return nil
}

func (a applier) apply() {
	a.whileClosed("Applying", func(ctx context.Context, id string) (func(), error) {
		var notices []string
		applied, err := a.host.Apply(ctx, id, func(notice string) { notices = append(notices, notice) })
		return func() {
			for _, notice := range notices {
				a.Notice(notice)
			}
			a.Gap()
			a.Say(ink.Green, "✓ Applied to the folder: "+display.List(applied.Paths))
			a.Say(ink.Faint, "/undo takes that back. The session goes on in a new copy of the folder.")
		}, err
	})
}

// resolve has the model resolve the conflicts, and applies the work if its turn ends well.
func (a applier) resolve() {
	a.whileClosed("Marking the conflicts", func(ctx context.Context, id string) (func(), error) {
		prompt, err := a.host.MarkConflicts(ctx, id)
		return func() {
			a.Echo(prompt.Text)
			a.turns.submit(prompt)
			a.turns.afterSuccess = func() { a.outbox.dispatch("/apply") }
		}, err
	})
}

// whileClosed runs change with the session closed, opens the session again, and then calls what change returned, or reports its error.
func (a applier) whileClosed(label string, change func(ctx context.Context, id string) (then func(), err error)) {
	id := a.session.status().ID
	request := a.successor(id)
	old := a.session.client
	wasGuest := a.session.guest
	a.session.leavesOnPurpose = true
	a.quiet = true // about the work that is left in the worktree
	a.work.start(label, func(ctx context.Context) func() {
		afterwards := a.closeOld(ctx, old)
		var then func()
		err := a.host.ReleaseWithJobs(ctx, id) // a session that was only joined is still open
		if err == nil {
			then, err = change(context.WithoutCancel(ctx), id)
		}
		if host.IsInUse(err) {
			err = errors.New("another terminal or an editor has this session open, or it is at work; /apply needs it alone and idle")
		}
		return func() {
			a.quiet = false
			a.session.client = nil
			afterwards()
			if err != nil {
				then = func() { a.report(err) }
			}
			a.reopening = true
			reopened := func() {
				a.reopening = false
				then()
			}
			if wasGuest {
				a.attach(id, reopened)
			} else {
				a.open(request, reopened)
			}
		}
	})
}
