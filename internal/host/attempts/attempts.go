// Package attempts gives one task to several sessions at once, each in a worktree, and applies the first that passes the check.
// One that passes only with its own changes to the tests is applied only if no other passes.
//
// It stores nothing of its own. Each attempt is a session that knows how many there are, and their ids differ only in
// the last letter. So any one of them leads to all, and going on after a kill is resuming each.
package attempts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/host/apply"
	"github.com/kerf/kerf/internal/host/socket"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

// Options says what to attempt.
type Options struct {
	// Session is for each attempt. Its Resume, if set, is the whole id of any one of a group.
	Session session.Options
	Count   int             // of a new group
	Prompt  protocol.Prompt // may be empty for a group that is resumed
	Watcher Watcher
}

// A Watcher is told, from any goroutine, what the attempts do. They are numbered from 1, and 0 is none of them.
type Watcher interface {
	Opened(number int, status protocol.Status)
	Event(number int, event protocol.Event)
	Ended(try Try)
}

// A Try is how one attempt ended.
type Try struct {
	Number   int
	ID       string
	Worktree string // where its work is, if it has any and was not applied
	Outcome  protocol.Outcome
	Err      error // nil if it passed, and ErrOvertaken if another did first
}

// ErrOvertaken stops an attempt once another has passed.
var ErrOvertaken = fmt.Errorf("%w, as another passed first", protocol.ErrInterrupted)

// A Result is how all ended.
type Result struct {
	Tries   []Try
	Winner  int             // the one that passed, or 0
	Applied apply.Applied   // its Session is "" unless the winner was applied
	Spend   kerf.Spend      // of this run
	Receipt receipt.Receipt // the winner's, with the check as it ended in the folder
	// Expiring are the ids of the others that hold work, which is now under worktree.Retention. Tell the user.
	Expiring []string
}

// Run works until an attempt has passed and is applied, or all have failed; that error wraps kerf.ErrLimit.
// So does the error for a winner that is applied, and then fails the check in the folder.
func Run(ctx context.Context, o Options) (Result, error) {
	result := Result{Spend: kerf.History{}.Spend()}
	folder, err := project.Open(o.Session.Env, o.Session.Dir)
	if err != nil {
		return result, err
	}
	folder.RemoveExpired()
	g := &group{Options: o, folder: folder, first: sessions.NewAttemptID()}
	if o.Session.Resume != "" {
		if result.Winner, err = g.recall(); err != nil {
			return result, err
		}
	}
	if result.Winner == 0 {
		if err := g.race(ctx, &result); err != nil {
			return result, err
		}
	}
	result.Expiring = g.expireLosers(result.Winner)
	if result.Winner == 0 {
		if ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
		return result, failure(result.Tries)
	}

	// Once the race is decided, an interrupt would leave only more to do.
	applied, err := apply.Session(context.WithoutCancel(ctx), g.folder, g.id(result.Winner), g.announce)
	if err != nil {
		return result, fmt.Errorf("attempt %d passed, as session %s, but is not applied: %w", result.Winner, g.id(result.Winner), err)
	}
	result.Applied = applied
	if len(result.Tries) > 0 {
		result.Tries[result.Winner-1].Worktree = ""
	}
	result.Receipt, err = g.checkInFolder(ctx, applied.Session)
	if len(result.Tries) > 0 {
		result.Receipt.Refused = result.Tries[result.Winner-1].Outcome.Receipt.Refused
	}
	return result, err
}

// failure is a limit, unless no attempt got as far as one.
func failure(tries []Try) error {
	if !slices.ContainsFunc(tries, func(try Try) bool { return errors.Is(try.Err, kerf.ErrLimit) || try.Outcome.Spend.Requests > 0 }) {
		return tries[0].Err
	}
	return fmt.Errorf("%w: none of the %d attempts passed the check, so the folder is as it was", kerf.ErrLimit, len(tries))
}

// A group is the attempts at one task.
type group struct {
	Options
	folder *project.Folder
	first  string // the id of any attempt
}

func (g *group) id(number int) string { return sessions.AttemptID(g.first, number) }

// announce passes on an event that is of no one attempt.
func (g *group) announce(event kerf.Event) { g.Watcher.Event(0, protocol.FromCore(event)) }

// recall finds a stored group, and returns the attempt that had won before it was cut short, or 0.
func (g *group) recall() (winner int, err error) {
	g.first = g.Session.Resume
	known, err := g.folder.Sessions.Load(g.first)
	if err != nil {
		return 0, err
	}
	g.folder = g.folder.At(known.Header.Workspace)
	kept, _ := journal.LastNote[sessions.Kept](known.Entries)
	g.Count = kept.Attempts
	sameTask := g.Prompt.IsEmpty() && (g.Session.Flags.Check == nil || *g.Session.Flags.Check == kept.TurnCheck)
	g.Session.Flags.Check = cmp.Or(g.Session.Flags.Check, &kept.TurnCheck)
	for number := 1; number <= g.Count; number++ {
		if g.folder.Sessions.Has(g.id(number)) {
			continue
		}
		if err := g.folder.Sessions.Seed(g.id(number), known.Entries); err != nil { // the kill came before its first entry
			return 0, err
		}
	}
	winner = apply.Winner(g.folder, g.first, g.Count)
	if winner == 0 || sameTask {
		return winner, nil
	}
	contents, err := g.folder.Sessions.Load(g.id(winner))
	if err != nil || !apply.Begun(contents.Entries) { // it passed what is no longer the task
		return 0, err
	}
	return winner, nil
}

// race runs the attempts, and closes them.
func (g *group) race(ctx context.Context, result *Result) error {
	common := new(shared)
	attempts, err := g.openAll(ctx, common)
	if err != nil {
		return err
	}
	g.Session.Flags.Check = new(statusOf(attempts[0]).Check)
	common.begin(attempts)
	racing, decide := context.WithCancelCause(ctx)
	defer decide(nil)
	var running sync.WaitGroup
	var winning sync.Once
	result.Tries = make([]Try, g.Count)
	for i, client := range attempts {
		g.Watcher.Opened(i+1, statusOf(client))
		running.Go(func() {
			try := Try{Number: i + 1, ID: g.id(i + 1)}
			try.Outcome, try.Err = client.RunTurn(racing, protocol.SubmitOrResume(g.Prompt))
			if try.Err == nil {
				winning.Do(func() {
					result.Winner = try.Number
					decide(ErrOvertaken)
				})
			}
			closed, err := client.Do(ctx, protocol.Command{Op: protocol.OpClose})
			if err != nil {
				g.Watcher.Event(try.Number, protocol.Event{Kind: protocol.EventNotice, Text: err.Error()})
			}
			try.Worktree = closed.Unapplied
			result.Tries[i] = try
			g.Watcher.Ended(try)
		})
	}
	running.Wait()
	if result.Winner == 0 && ctx.Err() == nil {
		result.Winner = 1 + slices.IndexFunc(result.Tries, func(try Try) bool { return errors.Is(try.Err, protocol.ErrTestsChanged) })
	}
	result.Spend = common.limits.Spend()
	return nil
}

// openAll starts every attempt's session, or none.
func (g *group) openAll(ctx context.Context, common *shared) ([]*protocol.Client, error) {
	attempts := make([]*protocol.Client, g.Count)
	var opening errgroup.Group
	for i := range attempts {
		show := func(event protocol.Event) { g.Watcher.Event(i+1, event) }
		attempts[i] = protocol.Connect(socket.NewServer(g.optionsOf(i+1, common)), protocol.OnlyNew, show)
		opening.Go(func() error {
			_, err := attempts[i].Do(ctx, protocol.Command{Op: protocol.OpStart})
			return err
		})
	}
	err := opening.Wait()
	if err == nil && statusOf(attempts[0]).Check == "" {
		err = &config.UsageError{Err: errors.New("--attempts needs --check COMMAND, which tells the attempt that is right")}
	}
	if err == nil {
		return attempts, nil
	}
	for _, client := range attempts {
		_, closing := client.Do(ctx, protocol.Command{Op: protocol.OpClose})
		err = errors.Join(err, closing)
	}
	return nil, err
}

func statusOf(client *protocol.Client) protocol.Status { return client.Query(protocol.OpStatus).Status }

func (g *group) optionsOf(number int, common *shared) session.Options {
	o := g.Session
	o.Worktree = true
	o.Attempt = &session.Attempt{ID: g.id(number), Of: g.Count, Group: common, Checks: &common.checks}
	if o.Resume != "" {
		o.Resume = g.id(number)
	}
	return o
}

// expireLosers bounds the life of every worktree but the winner's, and returns the ids of their sessions.
// Of what the attempts wrote in the home, it keeps the winner's.
func (g *group) expireLosers(winner int) []string {
	var ids []string
	for number := 1; number <= g.Count; number++ {
		if err := g.folder.SettleHome(g.id(number), number == winner); err != nil {
			slog.Warn("cannot settle what an attempt wrote in the home", "error", err)
		}
		if number == winner {
			continue
		}
		hasWorktree, err := g.folder.ExpireWorktree(g.id(number))
		if err != nil {
			slog.Warn("cannot give an attempt's worktree an expiry", "error", err)
		} else if hasWorktree {
			ids = append(ids, g.id(number))
		}
	}
	return ids
}

// checkInFolder runs the check once more, since the folder may differ from the worktree that passed. A failure does not go
// back to the model, which would then change the user's own folder; resuming the session does that.
func (g *group) checkInFolder(ctx context.Context, id string) (receipt.Receipt, error) {
	o := g.Session
	o.Resume = id
	o.Worktree = false
	o.Flags.CheckRounds = new(0)
	client := protocol.Connect(socket.NewServer(o), protocol.OnlyNew, func(event protocol.Event) {
		if event.Kind == protocol.EventNotice {
			g.Watcher.Event(0, event)
		}
	})
	var outcome protocol.Outcome
	_, err := client.Do(ctx, protocol.Command{Op: protocol.OpStart})
	if err == nil {
		outcome, err = client.RunTurn(ctx, protocol.Command{Op: protocol.OpResume})
		_, closing := client.Do(ctx, protocol.Command{Op: protocol.OpClose})
		err = errors.Join(err, closing)
	}
	if err != nil {
		err = fmt.Errorf("the attempt is applied, but has not passed in the folder; `kerf -c` goes on there, and `kerf undo` takes it back: %w", err)
	}
	return outcome.Receipt, err
}
