package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

const maxName = 80 // characters

// dispatch carries out the commands that can come before the session has started, and passes on the others.
func (s *Session) dispatch(ctx context.Context, c protocol.Command) (protocol.Result, error) {
	switch c.Op {
	case protocol.OpStart:
		return s.start(ctx)
	case protocol.OpClose:
		return s.close(c.Interrupt)
	case protocol.OpAnswer:
		return protocol.Result{}, s.questions.answer(c.Answer)
	case protocol.OpCancel:
		cause := context.Canceled
		if c.Interrupt {
			cause = protocol.ErrInterrupted
		}
		s.scheduler.cancel(cause)
		return protocol.Result{}, nil
	}
	if !s.started.Load() {
		return protocol.Result{}, errors.New("the session has not started; send it the command start")
	}
	return s.command(ctx, c)
}

func (s *Session) command(ctx context.Context, c protocol.Command) (result protocol.Result, err error) {
	defer errlog.Recover("the command "+string(c.Op), &err)
	switch c.Op {
	case protocol.OpSubmit:
		result.Turn, err = s.submit(ctx, c.Prompt)
	case protocol.OpResume:
		result.Turn, err = s.scheduler.startTurn(ctx, s.leftOverTask(), s.turnOf(s.resume))
	case protocol.OpAcceptPlan:
		result.Turn, err = s.acceptPlan(ctx)
	case protocol.OpReview:
		result.Turn, err = s.scheduler.startTurn(ctx, nil, s.reviewTurn(c.Review))
	case protocol.OpSend:
		return s.send(ctx, c.Prompt)
	case protocol.OpSteer:
		return s.enqueue(ctx, message{Prompt: c.Prompt})
	case protocol.OpWithdraw:
		result.Prompt = s.scheduler.withdraw()

	case protocol.OpBackground:
		s.folder.Shell.Detach()
	case protocol.OpSetPlan:
		if !c.On {
			s.dropPlan()
		}
		result.Event = s.setPlan(c.On)
	case protocol.OpAllow:
		err = s.gate.Allow(c.Text)
	case protocol.OpRevoke:
		err = s.gate.Revoke(c.Text)
	case protocol.OpMount:
		err = s.gate.Mount(ctx, s.folder, c.Path)
		result.Event = s.events.Publish(protocol.Event{Kind: protocol.EventChanged})

	case protocol.OpSetModel, protocol.OpSetEffort, protocol.OpSetThinking, protocol.OpSetCheck, protocol.OpRename, protocol.OpCompact,
		protocol.OpShell, protocol.OpUndo, protocol.OpRedo, protocol.OpRewind, protocol.OpPreviewRewind, protocol.OpFork:
		return s.exclusive(ctx, c)

	default:
		return s.query(ctx, c)
	}
	return result, err
}

// exclusive carries out a command that needs the session to itself.
func (s *Session) exclusive(ctx context.Context, c protocol.Command) (result protocol.Result, err error) {
	work, err := s.scheduler.begin(ctx)
	if err != nil {
		return result, err
	}
	defer func() { result.Event = s.scheduler.end(work) }()

	ctx = work.ctx
	switch c.Op {
	case protocol.OpSetModel:
		err = s.switchModel(ctx, c.Text)
	case protocol.OpSetEffort:
		err = s.tuneModel(ctx, config.Settings{Effort: c.Text})
	case protocol.OpSetThinking:
		err = s.tuneModel(ctx, config.Settings{Thinking: &c.On})
	case protocol.OpSetCheck:
		s.settings.Change(func(v *settings.Values) { v.Check = &c.Text })
	case protocol.OpRename:
		err = s.log.Record(journal.EntryOf(sessions.Name{Text: display.Line(s.Redact(c.Text), maxName)}))
	case protocol.OpCompact:
		err = s.compact(ctx, c.Text)
	case protocol.OpShell:
		result.Output, err = s.shell(ctx, c.Text)
	case protocol.OpUndo:
		return undoneResult(s.timeline().Undo(ctx))
	case protocol.OpRedo:
		return undoneResult(s.timeline().Redo(ctx))
	case protocol.OpRewind:
		if c.KeepFiles {
			return undoneResult(s.timeline().RewindConversation(ctx, c.Seq))
		}
		return undoneResult(s.timeline().Rewind(ctx, c.Seq))
	case protocol.OpPreviewRewind:
		return s.previewRewind(ctx, c.Seq)
	case protocol.OpFork:
		result.Text, err = s.fork()
	}
	return result, err
}

// shell runs the user's own command on the host. The model is shown it, and its output, with the next message.
func (s *Session) shell(ctx context.Context, command string) (kerf.Output, error) {
	s.folder.SecretFiles.NewTurn()
	s.folder.SecretFiles.Learn(ctx)
	live := func(more string) { s.log.Emit(kerf.ToolDelta{CallID: protocol.ShellCallID, Text: more}) }
	out, err := s.folder.Shell.Exec(ctx, inUsersShell(command, s.options.Env.Get("SHELL"), live))
	if err != nil {
		return out, err
	}
	shown := s.Redact(fmt.Sprintf("The user ran this command:\n$ %s\n%s", command, out.Text))
	return out, s.log.Record(kerf.Entry{Input: &kerf.Input{Kind: kerf.Background, Topic: protocol.TopicShell, Text: shown}})
}

func (s *Session) fork() (id string, err error) {
	if s.settings.Now().Worktree {
		return "", errors.New("a session in a worktree cannot be forked, since the two could not share its files")
	}
	return s.origin.Sessions.Fork(s.stored, s.settings.Kept())
}
