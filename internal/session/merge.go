package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/worktree"
)

// mergedNote is the note, in a sub-agent's journal, of the result that its call gave once its work was brought in.
type mergedNote struct {
	Result string `json:"result"`
}

// Topic implements journal.Note.
func (mergedNote) Topic() string { return "merged" }

// A mergeNote is the note, in the parent's journal, of the paths that a sub-agent's work changed.
type mergeNote struct {
	Paths []string `json:"paths"`
}

// Topic implements journal.Note.
func (mergeNote) Topic() string { return "merge" }

// delegateInCopy runs a sub-agent in a worktree of a's folder, and merges its work into that folder.
func (a *agent) delegateInCopy(ctx context.Context, spec agentSpec, log *record.Log, task string) (string, error) {
	if done, ok := journal.LastNote[mergedNote](log.History()); ok {
		return done.Result, nil
	}
	a.run.mergeLock.Lock()
	copied, err := a.folder.Copy(ctx, sessions.WorktreeDir(log.Folder), project.CopyOptions{CopyMounts: true, Warn: a.log.WarnOnce})
	a.run.mergeLock.Unlock()
	if err != nil {
		return "", err
	}
	answer, err := a.run.answerIn(ctx, copied, spec, log, task)
	var merged *project.Merged
	if err == nil {
		merged, err = a.merge(ctx, copied)
	}
	if err != nil && (ctx.Err() != nil || a.run.budget.Exceeded() != nil) {
		a.nameStoppedWork(context.WithoutCancel(ctx), copied)
		return "", err
	}
	if err != nil {
		left := a.run.session.abandon(ctx, copied)
		return answer, errors.Join(err, left)
	}
	answer += "\n" + mergeReport(merged)
	if err := log.Record(journal.EntryOf(mergedNote{answer})); err != nil {
		return answer, err
	}
	merged.Discard()
	return answer, nil
}

// merge brings a sub-agent's work into a's folder, as a change of a's own that undo takes back.
func (a *agent) merge(ctx context.Context, copied *project.Folder) (*project.Merged, error) {
	work, err := copied.Work(ctx)
	if err != nil {
		return nil, err
	}
	a.run.mergeLock.Lock()
	defer a.run.mergeLock.Unlock()
	if a.run.session.settings.Now().Plan {
		return nil, errors.New("nothing was changed, since plan mode is now on")
	}
	merger := project.Merger{Into: a.folder, Copy: copied, SessionID: a.log.ID, Notify: a.log.Notify}
	var changed []string
	merger.Around = func(paths []string, write func() error) error {
		if err := a.files.BeforeChange(ctx, paths...); err != nil {
			return err
		}
		changed = append([]string{}, paths...)
		return write()
	}
	merged, err := merger.Merge(ctx, work)
	if changed == nil {
		return merged, err
	}
	defer a.files.AfterChange(ctx)
	if err != nil {
		return nil, err
	}

	// The files are in, so nothing from here on is a failure of the merge.
	takenBack, err := a.takeBack(ctx, effect.Effect{Writes: changed}, false) // only now, since it needs the writer too
	if err != nil {
		takenBack = err.Error()
		a.log.Notify(takenBack)
	}
	if takenBack != "" {
		merged.Notes = append(merged.Notes, takenBack)
	}
	if err := a.log.Record(journal.EntryOf(mergeNote{merged.Paths})); err != nil {
		slog.Warn("cannot record a merge", "error", err)
	}
	return merged, nil
}

// changeForSubAgent is the main agent's change, for a call by which a sub-agent may change the session's folder with no merge.
func (r *run) changeForSubAgent(ctx context.Context, call effect.Effect, work func()) (takenBack string, err error) {
	r.mergeLock.Lock()
	defer r.mergeLock.Unlock()
	if err := r.main.log.Record(journal.EntryOf(mergeNote{})); err != nil { // an earlier check then proves nothing
		return "", err
	}
	return r.main.change(ctx, call, work)
}

func mergeReport(merged *project.Merged) string {
	report := "The sub-agent changed no file."
	if len(merged.Paths) > 0 {
		report = "Its changes are now in the workspace: " + display.Line(strings.Join(merged.Paths, ", "), 2000) + "."
	}
	return "[" + strings.Join(append([]string{report}, merged.Notes...), " ") + "]"
}

// nameStoppedWork keeps the commits of a sub-agent that goes on when the run does, and tells the user where its work is.
func (a *agent) nameStoppedWork(ctx context.Context, copied *project.Folder) {
	kept, err := copied.KeepCommits(ctx, a.log.ID)
	if err != nil {
		slog.Warn("cannot keep a stopped sub-agent's commits yet", "error", err)
	}
	if kept != "" {
		a.log.Notify(kept)
	}
	if work, err := copied.Work(ctx); err != nil || !work.Empty() {
		a.log.Notify("A sub-agent was stopped. Its changes so far are in " + copied.Root() + ", and it goes on if you resume the turn.")
	}
}

// abandon ends the worktree of a sub-agent whose work will not be merged. It keeps the commits, and the worktree too if
// that holds other work. It returns what the parent needs to do that work itself, or nil if there is none.
func (s *Session) abandon(ctx context.Context, copied *project.Folder) error {
	var kept string
	holdsWork, err := copied.Settle(ctx, s.log.ID, func(sentence string) {
		kept = sentence
		s.log.Notify(sentence)
	})
	if err != nil {
		s.log.Notify("A sub-agent's changes were not merged. They are in " + copied.Root() + ".")
		return err
	}
	if !holdsWork {
		if kept == "" {
			return nil
		}
		return errors.New(kept)
	}
	s.log.Notify("A sub-agent's changes were not merged. They are in " + copied.Root() + ". " + worktree.Retention)
	if err := copied.Worktree().Expire(); err != nil {
		return err
	}
	s.folder.RemoveExpired()
	work, err := copied.Work(ctx)
	if err != nil {
		return err
	}
	diff, err := work.Diff()
	if err != nil {
		return err
	}
	path, err := s.log.SaveResult(s.Redact(diff))
	if err != nil {
		return err
	}
	return fmt.Errorf("none of the sub-agent's changes is in the workspace; make those that you want yourself. The user was told that they are in %s. %s\n"+
		"Its whole diff is in %s:\n%s", copied.Root(), kept, path, truncate.Head(diff, s.models.MaxResult()/2))
}

// abandonStoppedSubAgents comes before a new turn. A sub-agent that was stopped in the last one will now never
// go on, so its call is given a result that says what became of its work.
func (s *Session) abandonStoppedSubAgents(ctx context.Context) error {
	for _, call := range openCalls(s.log.History().Current()) {
		dir, ok := sessions.SubAgentDir(s.log.Folder, call)
		if !ok {
			continue
		}
		copied, err := s.folder.OpenCopy(sessions.WorktreeDir(dir))
		if err != nil {
			continue // it had none
		}
		left := s.abandon(ctx, copied)
		if left == nil {
			continue
		}
		out := kerf.Output{Text: s.Redact("The user stopped the sub-agent before it had finished.\n" + left.Error()), IsError: true}
		if err := s.log.Record(kerf.Entry{Result: &kerf.Result{CallID: call.ID, Output: out}}); err != nil {
			return err
		}
	}
	return nil
}

// openCalls returns the calls of the last reply that have no result, if no message has followed them.
func openCalls(history kerf.History) []kerf.Call {
	var open []kerf.Call
	for _, entry := range history.Turn() {
		switch {
		case entry.Reply != nil:
			open = slices.Clone(entry.Reply.Calls)
		case entry.Result != nil:
			open = slices.DeleteFunc(open, func(call kerf.Call) bool { return call.ID == entry.Result.CallID })
		case entry.Input != nil:
			open = nil
		}
	}
	return open
}
