package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/store/writer"
	"github.com/kerf/kerf/internal/tool"
)

// change runs work, which does what call describes, so that undo can take it back. It then takes
// back what the deny rules or the scope forbid, and returns a note on that for the model, or "".
func (a *agent) change(ctx context.Context, call effect.Effect, work func()) (takenBack string, err error) {
	if err := a.files.BeforeChange(ctx, call.Writes...); err != nil {
		return "", err
	}
	defer a.files.AfterChange(ctx)
	work()
	isConfined := call.Command != nil && !call.Command.Host
	return a.takeBack(ctx, call, isConfined)
}

// takeBack is the part of change that follows the work. underLocks says that the call could not change what the sandbox locks.
func (a *agent) takeBack(ctx context.Context, call effect.Effect, underLocks bool) (note string, err error) {
	return a.run.session.takeBack(ctx, endedCall{
		couldNotChange: func(path string) bool { return underLocks && a.folder.Sandbox.Locks(path) },
		wasApproved:    func(path string) bool { return call.Kind == effect.Edit && a.writes(call, path) },
		wasGitAlone:    func() bool { return a.isCheckout(call) },
		restore: func(limits snapshot.Limits) (snapshot.Report, error) {
			return a.files.TakeBack(context.WithoutCancel(ctx), limits)
		},
	})
}

// withTakenBack fails a result with the note of takeBack, unless that is "".
func withTakenBack(out kerf.Output, note string) kerf.Output {
	if note != "" {
		out = tool.Fail(out, "["+note+"]")
		out.Digest = "" // the files are not as the tool left them
		out.Digests = nil
	}
	return out
}

// writes reports whether a call names a real path, or a file below it, as one that it writes.
func (a *agent) writes(call effect.Effect, path string) bool {
	return slices.ContainsFunc(call.Writes, func(written string) bool {
		at, err := a.folder.Workspace().Place(written)
		return err == nil && workspace.Within(path, at.Path)
	})
}

// takeBackAfterKill takes back what the call that was running at a kill was not to change. It returns the messages for the model.
func (s *Session) takeBackAfterKill(ctx context.Context) ([]kerf.Input, error) {
	if !wasKilledInCall(s.log.History().Current().Turn()) {
		return nil, nil
	}
	none := func(string) bool { return false }
	note, err := s.takeBack(ctx, endedCall{
		couldNotChange: none,
		wasApproved:    none,
		wasGitAlone:    func() bool { return false },
		restore: func(limits snapshot.Limits) (snapshot.Report, error) {
			return s.timeline().TakeBackLastCall(ctx, limits)
		},
	})
	if note == "" {
		return nil, err
	}
	return []kerf.Input{{Kind: kerf.Background, Topic: "taken back", Text: note}}, err
}

func wasKilledInCall(turn kerf.History) bool {
	for _, entry := range slices.Backward(turn) {
		if entry.Started != nil {
			return true
		}
		if entry.Result != nil || entry.Reply != nil || journal.EndingOf(entry) != "" {
			return false
		}
	}
	return false
}

// An endedCall is what is known of the call whose changes are judged.
type endedCall struct {
	couldNotChange func(path string) bool // so that a change there is the user's
	wasApproved    func(path string) bool // to change that protected file
	wasGitAlone    func() bool
	restore        func(snapshot.Limits) (snapshot.Report, error)
}

// takeBack holds a call's changes to the session's limits. It tells the user what came of it, and returns the same for the model.
func (s *Session) takeBack(ctx context.Context, call endedCall) (note string, err error) {
	limits := s.gate.Limits(s.folder)
	if !limits.LimitsChanges() && !limits.Workspace.HasProtected() {
		return "", nil
	}
	rules := limits.ChangeLimits()
	var reasons []string
	forbids := func(touched snapshot.Touched) bool {
		reason := rules.Forbids(permit.Change(touched))
		if reason == "" && limits.Workspace.Protects(touched.Path) && !call.wasApproved(touched.Path) {
			reason = workspace.WhyGuarding
		}
		if reason == "" || call.couldNotChange(touched.Path) {
			return false
		}
		reasons = append(reasons, reason)
		return true
	}
	var unkept error
	var differsFromGit bool
	spares := func(replaced []snapshot.Replacement) (spared []snapshot.Replacement) {
		spared, unkept = s.judgeCheckout(ctx, replaced, call.wasGitAlone())
		differsFromGit = len(spared) < len(replaced)
		return spared
	}
	report, err := call.restore(snapshot.Limits{Forbids: forbids, Spares: spares})
	if err != nil {
		return "", fmt.Errorf("a change that a deny rule or the scope forbids may still stand, since it could not be taken back: %w", err)
	}
	slices.Sort(reasons)
	why := strings.Join(slices.Compact(reasons), ", and ")

	var sentences []string
	if paths := slices.Concat(report.Restored, report.Removed); len(paths) > 0 {
		sentences = append(sentences, fmt.Sprintf("The change to %s was taken back: %s.", display.List(paths), why))
	}
	if paths := slices.Concat(report.Skipped, report.InUse, report.Spared, report.Uncovered); len(paths) > 0 {
		sentences = append(sentences, fmt.Sprintf("The change to %s could not be taken back, though %s.", display.List(paths), why))
	}
	if unkept != nil {
		sentences = append(sentences, fmt.Sprintf("Git's version needs the user's approval, and %v.", unkept))
	}
	if differsFromGit {
		sentences = append(sentences, "Git still has its version, and so shows a change there: tell the user, and do not commit it.")
	}
	note = strings.Join(sentences, " ")
	if note == "" {
		return "", nil
	}
	if len(report.Kept) > 0 {
		sentences = append(sentences, fmt.Sprintf("What was replaced or removed is kept in %s. %s", strings.Join(report.Kept, " and "), writer.Retention))
	}
	s.log.Notify(strings.Join(sentences, " "))
	return note, s.recordRefusal(note)
}
