package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/prompt"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// ErrRefused reports that the provider would not let the model answer.
var ErrRefused = errors.New("the provider refused to answer; reword the task, or try another model")

// Outcome is what one run of a turn came to, whether or not it ended well.
type Outcome struct {
	Text    string            // the answer, if there is one
	Spend   kerf.Spend        // of this run
	Changes []snapshot.Change // to files, by this run
}

// turn is the state of the work in progress.
type turn struct {
	start    int // the length of the history when it began
	steps    atomic.Int64
	files    *tracker
	check    string
	rounds   int  // of feedback from the check and from hooks
	finished bool // it had ended well before this run

	tasks atomic.Int64            // sub-agents at work
	limit atomic.Pointer[error]   // the limit of steps or cost that refused a request
	halt  context.CancelCauseFunc // stops the run, and leaves open the calls that only read
}

// What the model is told of how the last run ended.
const (
	wasCancelled = "The user cancelled their previous request before it was finished. Go on with it only if they ask."
	wasCutShort  = "Your last answer was cut short. Go on from where it stopped."
)

// Chat starts a turn, and returns when it ends. After an error or a cancel, Resume goes on with it.
func (s *Session) Chat(ctx context.Context, p Prompt) (outcome Outcome, err error) {
	err = s.exclusive(func() error {
		inputs, err := s.expand(ctx, p, kerf.Task)
		if err != nil {
			return err
		}
		if s.LastTurn() == Cancelled {
			inputs = append(inputs, kerf.Input{Kind: kerf.Background, Topic: "ending", Text: wasCancelled})
		}
		outcome, err = s.run(ctx, &turn{check: *s.config.Check}, inputs)
		return err
	})
	return outcome, err
}

// Resume finishes the last turn. If it is finished, Resume gives its answer again, after any check.
func (s *Session) Resume(ctx context.Context) (outcome Outcome, err error) {
	err = s.exclusive(func() error {
		last := s.History().Current().Turn()
		if len(last) == 0 {
			return &config.UsageError{Err: errors.New("this session has no turn to finish; give a prompt")}
		}
		t := &turn{check: *s.config.Check, finished: s.LastTurn() == Finished}
		switch was, _ := lastNote[kept](s.History()); {
		case t.finished && t.check == "":
			outcome = Outcome{Text: lastAnswer(last), Spend: kerf.History{}.Spend()}
			return nil
		case !t.finished:
			if s.options.Flags.Check == nil {
				t.check = cmp.Or(t.check, was.Check)
			}
			if was.Plan && !s.options.Yolo {
				s.SetPlan(true)
			}
		}
		var inputs []kerf.Input
		if answer := finalReply(last); !t.finished && answer != nil && (answer.Stop == kerf.StopLength || answer.Stop == kerf.StopRefusal) {
			inputs = []kerf.Input{{Kind: kerf.Background, Topic: "ending", Text: wasCutShort}}
		}
		outcome, err = s.run(ctx, t, inputs)
		return err
	})
	return outcome, err
}

func lastAnswer(turn kerf.History) string {
	for _, entry := range slices.Backward(turn) {
		if entry.Reply != nil {
			return entry.Reply.Text
		}
	}
	return ""
}

// finalReply returns the answer with which turn ends, or nil if something is still due.
func finalReply(turn kerf.History) *kerf.Reply {
	for _, entry := range slices.Backward(turn) {
		if entry.Input != nil || entry.Reply != nil && len(entry.Reply.Calls) > 0 {
			return nil
		} else if entry.Reply != nil {
			return entry.Reply
		}
	}
	return nil
}

// CutOff reports whether the conversation ends with an answer that reached the model's output limit.
func (s *Session) CutOff() bool {
	answer := finalReply(s.History())
	return answer != nil && answer.Stop == kerf.StopLength
}

// TurnState is how far the last turn got.
type TurnState int

// The states of the last turn.
const (
	Finished   TurnState = iota // or there is none
	Cancelled                   // by the user, who may not want it to go on
	Unfinished                  // by a crash, a signal, a failure or a limit
)

// ErrInterrupted as the cause of a cancelled context marks a turn as Unfinished rather than Cancelled.
var ErrInterrupted = errors.New("interrupted")

// LastTurn says how far the last turn got.
func (s *Session) LastTurn() TurnState {
	turn := s.History().Current().Turn()
	for i, entry := range slices.Backward(turn) {
		switch end := journal.EndingOf(entry); {
		case end == journal.Done && finalReply(turn[:i]) != nil: // a damaged line may have cost the answer
			return Finished
		case end == journal.Cancelled:
			return Cancelled
		case end != "" || entry.Reply != nil || journal.IsTask(entry) || entry.Input != nil && entry.Input.Topic == TopicCheck:
			return Unfinished
		}
	}
	return Finished
}

func (s *Session) run(ctx context.Context, t *turn, inputs []kerf.Input) (Outcome, error) {
	t.start, t.files = len(s.History()), s.track(ctx)
	s.turn = t
	s.prepare(ctx)
	var reply kerf.Reply
	err := s.keep(func(k *kept) { k.Plan, k.Check = s.policy.Plan, t.check })
	if err == nil {
		var haltable context.Context
		haltable, t.halt = context.WithCancelCause(ctx)
		defer t.halt(nil)
		reply, err = s.agent.Run(haltable, inputs...)
	}
	end := journal.Stopped
	switch {
	case err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), ErrInterrupted):
		end = journal.Cancelled
	case err != nil:
	case reply.Stop == kerf.StopLength:
		err = fmt.Errorf("%w: the answer reached the model's output limit; resume it, or raise max_tokens", kerf.ErrLimit)
	case reply.Stop == kerf.StopRefusal:
		err = ErrRefused
	default:
		if end = journal.Done; reply.Text == "" {
			s.notify("The model ended its turn without an answer.")
		}
	}
	changes, notes := t.files.finish(context.WithoutCancel(ctx))
	err = cmp.Or(err, s.agent.Record(append(notes, end.Entry())...))
	return Outcome{Text: reply.Text, Spend: s.History()[t.start:].Spend(), Changes: changes}, err
}

// prepare gives the agent its prompt and tools as they are now. Only the
// first turn waits for MCP servers; slower ones join at a later turn.
func (s *Session) prepare(ctx context.Context) {
	if !s.mcpWaited {
		s.mcpWaited = true
		patience, cancel := context.WithTimeout(ctx, s.config.MCPWait.Duration())
		s.mcp.Wait(patience)
		cancel()
		for _, server := range s.mcp.Status() {
			if server.State == "starting" {
				s.notify("MCP server " + server.Name + " is slow to start; going on without it until it is ready.")
			}
		}
	}
	s.agent.System, s.agent.Tools = prompt.System(s.base, s.facts()), nil
	for _, tool := range slices.Concat(s.tools, s.mcp.Tools()) {
		s.agent.Tools = append(s.agent.Tools, s.equip(tool))
	}
	s.warnOfIdleHooks()
}

// Compact summarises the conversation now, giving weight to focus if it is not empty.
func (s *Session) Compact(ctx context.Context, focus string) error {
	return s.exclusive(func() error {
		s.turn = &turn{start: len(s.History())}
		return s.agent.Compact(ctx, focus)
	})
}
