// Package apply brings the work of a session's worktree into its folder, as one turn that undo takes back.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/worktree"
)

// Applied is what was brought in.
type Applied struct {
	Session string
	Answer  string   // the session's last
	Paths   []string // as worktree.Work gives them
}

// Begun reports whether history's last turn is an apply, finished or not.
func Begun(history kerf.History) bool {
	turn := history.Current().Turn()
	return len(turn) > 0 && turn[0].Input.Topic == journal.TopicApply
}

// Session applies the worktree of the session id, and removes it. After an error, which may be
// a *worktree.Conflict, the folder is as it was. If it is cut short, doing it again finishes it.
func Session(ctx context.Context, here *project.Folder, id string, onEvent func(kerf.Event)) (Applied, error) {
	events := record.NewEvents(onEvent)
	opened, folder, err := here.Resume(id, true, events.Notify)
	if err != nil {
		return Applied{}, err
	}
	defer opened.Close()
	log := record.New(opened.ID, opened.Dir, &kerf.Agent{Journal: opened.Journal}, record.NewEvents(func(event kerf.Event) {
		if _, stored := event.(kerf.Entry); !stored { // the turn is no reply of the model's
			events.Emit(event)
		}
	}))
	kept, _ := journal.LastNote[sessions.Kept](log.History())
	a := applier{folder: folder, log: log, kept: kept, answer: lastAnswer(log.History())}
	applied := Applied{Session: opened.ID, Answer: a.answer}

	copied, err := folder.OpenCopy(sessions.WorktreeDir(opened.Dir))
	switch {
	case err == nil:
		merged, err := a.merge(ctx, copied)
		if err != nil {
			return applied, err
		}
		merged.Discard()
		applied.Paths = merged.Paths
	case !errors.Is(err, fs.ErrNotExist):
		return applied, err
	case kept.Attempts == 0:
		return applied, &config.UsageError{Err: fmt.Errorf("session %s has no worktree with work to apply; `kerf sessions` shows those that do, "+
			"and `kerf redo` brings back an apply that was undone", opened.ID)}
	default:
		// An attempt may pass with no change, or with changes only to what is rebuildable, which went with its worktree.
	}

	// The files are in, so an error now would tell the user a falsehood.
	if err := a.endAttempts(); err != nil {
		log.Notify("The attempts could not be marked as ended: " + err.Error())
	}
	if err := opened.MakeLatest(); err != nil {
		slog.Warn("cannot date the applied session", "error", err)
	}
	return applied, nil
}

// An applier applies one session, which it holds open.
type applier struct {
	folder *project.Folder
	log    *record.Log
	kept   sessions.Kept
	answer string
}

func (a applier) merge(ctx context.Context, copied *project.Folder) (*project.Merged, error) {
	if err := a.folder.Snapshots().RecoverWrites(ctx, a.log.Notify); err != nil {
		return nil, err
	}
	work, err := copied.Work(ctx)
	if err != nil {
		return nil, err
	}
	var merged *project.Merged
	if _, err = work.Merge(); err == nil { // a conflict that is known now leaves no turn in the conversation
		merged, err = a.mergeInTurn(ctx, copied, work)
	}
	if _, conflict := errors.AsType[*worktree.Conflict](err); conflict {
		return nil, fmt.Errorf("%w\n`kerf apply --resolve %s` has the session resolve that. Or make each the same on both sides, "+
			"or take back one side's change, and run `kerf apply %[2]s` again. The worktree is %s",
			err, a.log.ID, copied.Worktree().Copy())
	}
	return merged, err
}

// mergeInTurn records the merge as a task and its answer, so that the model knows of it and undo finds it.
func (a applier) mergeInTurn(ctx context.Context, copied *project.Folder, work worktree.Work) (*project.Merged, error) {
	for _, mount := range a.kept.Mounts {
		if err := a.folder.Workspace().Mount(mount); err != nil { // the merge says so if it needs that folder
			slog.Warn("cannot mount a folder for undo", "error", err)
		}
	}
	timeline := undo.Timeline{Log: a.log, Store: a.folder}
	files := timeline.Track(ctx, undo.Options{}) // first, as it closes a killed run's changes
	merger := project.Merger{Into: a.folder, Copy: copied, SessionID: a.log.ID, Notify: a.log.Notify}
	merger.Around = func(paths []string, write func() error) error {
		if err := a.beginTurn(len(paths) > 0); err != nil {
			return err
		}
		if err := files.BeforeChange(ctx, paths...); err != nil {
			return err
		}
		defer files.AfterChange(ctx)
		return write()
	}
	merged, err := merger.Merge(ctx, work)
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		_, unrecorded := files.Finish(ctx, journal.Stopped.Entry())
		return nil, cmp.Or(err, unrecorded)
	}
	reply := kerf.Reply{Text: cmp.Or(a.answer, "Applied."), Charge: kerf.Charge{CostUSD: new(0.0)}}
	unanswered := a.log.Record(kerf.Entry{Reply: &reply})
	_, unrecorded := files.Finish(ctx, journal.Done.Entry())
	if err := cmp.Or(unanswered, unrecorded); err != nil {
		a.log.Notify("The files are applied, but the session's record of that is incomplete: " + err.Error())
	}
	return merged, nil
}

// beginTurn records the task, unless this apply only goes on with one that was cut short, or repeats one to no effect.
func (a applier) beginTurn(changesFiles bool) error {
	history := a.log.History()
	if Begun(history) && (!isDone(history) || !changesFiles) {
		return nil
	}
	return a.log.Record(kerf.Entry{Input: &kerf.Input{Topic: journal.TopicApply, Text: "Apply the worktree's changes to the folder."}})
}

// isDone reports whether a history ends with a turn that ended well. For an attempt, that means that it passed.
func isDone(history kerf.History) bool {
	return len(history) > 0 && journal.EndingOf(history[len(history)-1]) == journal.Done
}

func lastAnswer(history kerf.History) string {
	for _, entry := range slices.Backward(history.Current()) {
		if entry.Reply != nil && len(entry.Reply.Calls) == 0 {
			return entry.Reply.Text
		}
	}
	return ""
}

// endAttempts makes ordinary sessions of a group's attempts, once one is applied. That one goes on in the folder
// itself. It is written last, so that a kill leaves the group to be found.
func (a applier) endAttempts() error {
	if a.kept.Attempts == 0 {
		return nil
	}
	for number := 1; number <= a.kept.Attempts; number++ {
		id := sessions.AttemptID(a.log.ID, number)
		if id == a.log.ID || !a.folder.Sessions.Has(id) {
			continue
		}
		if err := a.markNotChosen(id); err != nil {
			return err
		}
	}
	kept := a.kept
	kept.Attempts = 0
	kept.Worktree = false
	return a.log.Record(journal.EntryOf(kept))
}

func (a applier) markNotChosen(id string) error {
	other, _, err := a.folder.Resume(id, true, a.log.Notify)
	if err != nil {
		return err
	}
	kept, _ := journal.LastNote[sessions.Kept](other.Journal.Entries())
	kept.Attempts = 0
	kept.NotChosen = true
	err = (&kerf.Agent{Journal: other.Journal}).Record(journal.EntryOf(kept))
	return errors.Join(err, other.Close())
}
