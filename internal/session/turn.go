package session

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/attach"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool"
)

// What the model is told of how the last run ended.
const (
	wasCancelled = "The user cancelled their previous request before it was finished. Go on with it only if they ask."
	wasCutShort  = "Your last answer was cut short. Go on from where it stopped."
)

// maxDiffedFiles is how many files a turn may change, and still have their diff in its outcome.
const maxDiffedFiles = 200

// newTurn returns the work on a prompt.
func (s *Session) newTurn(prompt protocol.Prompt) turnFunc {
	return s.turnOf(func(ctx context.Context) (protocol.Outcome, error) { return s.chat(ctx, prompt) })
}

// lateTurn returns the work on a message that came too late to steer. Its hooks have passed it, and do not run again.
func (s *Session) lateTurn(inputs []kerf.Input) turnFunc {
	return s.turnOf(func(ctx context.Context) (protocol.Outcome, error) {
		if _, err := s.prepareTurn(ctx); err != nil {
			return protocol.Outcome{}, err
		}
		task := slices.Clone(inputs)
		task[0].Kind = kerf.Task
		return s.openTurn(ctx, *s.settings.Now().Check, s.options.OutputSchema, task)
	})
}

// submit starts a turn with a prompt.
func (s *Session) submit(ctx context.Context, prompt protocol.Prompt) (turn int, err error) {
	if !s.isAttended() { // its caller has the prompt, and is told nothing until the turn has ended
		return s.scheduler.startTurn(ctx, &prompt, s.newTurn(prompt))
	}
	// After a kill the prompt must meet the same limits. None is lifted yet, since it may be refused.
	err = s.settings.Keep(func(v *settings.Values) {
		v.TurnPlan = v.TurnPlan || v.Plan
		v.TurnCheck = cmp.Or(*v.Check, v.TurnCheck)
		v.TurnSchema = cmp.Or(s.options.OutputSchema, v.TurnSchema)
	})
	if err != nil {
		return 0, err
	}
	s.learnSecrets(ctx, prompt)
	return s.scheduler.startTask(ctx, prompt, s.newTurn(prompt))
}

// send starts a turn with a prompt or, if one is running, queues the prompt for it.
func (s *Session) send(ctx context.Context, prompt protocol.Prompt) (protocol.Result, error) {
	turn, err := s.submit(ctx, prompt)
	if !errors.Is(err, protocol.ErrBusy) {
		return protocol.Result{Turn: turn}, err
	}
	return s.enqueue(ctx, message{Prompt: prompt, asTurn: s.lateTurn, ctx: ctx})
}

// enqueue stores a message, runs its hooks, reads what it attaches as that is now, and queues it.
func (s *Session) enqueue(ctx context.Context, m message) (result protocol.Result, err error) {
	s.learnSecrets(ctx, m.Prompt)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if m, err = s.scheduler.arrive(m, cancel); err != nil {
		return result, err
	}
	defer s.scheduler.arrived(m)
	m.Inputs, err = s.inputsOf(ctx, m.Prompt, kerf.Steering)
	if err == nil {
		result, err = s.scheduler.enqueue(m)
	}
	if err != nil && !isInterrupted(ctx) {
		s.scheduler.withQueue(func(q *queue) { q.refuse(m) })
	}
	if errors.Is(err, context.Canceled) && !isInterrupted(ctx) {
		err = &protocol.Error{Kind: protocol.KindCancelled, Message: "the message was not sent, since the turn was cancelled"}
	}
	return result, err
}

// learnSecrets reads the secret files as they are now, if a prompt or its hooks may bring their values.
// Otherwise it reads only the nearest, and the search waits for the first call.
// It comes before a prompt is stored, in the queue as in the journal.
func (s *Session) learnSecrets(ctx context.Context, prompt protocol.Prompt) {
	s.folder.SecretFiles.NewTurn()
	s.folder.LearnNearestSecrets()
	hasHooks := s.hooksIn(s.folder, s.log).Has(config.OnPrompt)
	if hasHooks || prompt.Data != "" || strings.Contains(prompt.Text, "@") {
		s.folder.SecretFiles.Learn(ctx)
	}
}

// expand returns the user's message, followed by what it invokes and attaches.
func (s *Session) expand(ctx context.Context, prompt protocol.Prompt, kind kerf.InputKind) ([]kerf.Input, error) {
	s.learnSecrets(ctx, prompt)
	return s.inputsOf(ctx, prompt, kind)
}

// inputsOf is expand, for a caller that has just called learnSecrets.
func (s *Session) inputsOf(ctx context.Context, prompt protocol.Prompt, kind kerf.InputKind) ([]kerf.Input, error) {
	reader := attach.Reader{
		Workspace: s.folder.Workspace(),
		Tools:     func() tool.Set { return s.folder.Tools(nil) },
		Skills:    s.prompt.Skills(),
		Prompts:   s.services.Prompts,
		Secrets:   s.settings.Secrets(),
		Log:       s.log,
		Window:    s.models.Window,
		Attached:  s.prompt.Attached,
		Invoked:   s.skillCommands.expect,
	}
	added, err := s.runPromptHooks(ctx, strings.TrimSpace(prompt.Text+"\n\n"+prompt.Data))
	if err != nil {
		return nil, err
	}
	inputs, err := reader.Expand(ctx, prompt, kind)
	if err != nil {
		return nil, err
	}
	return append(inputs, added...), nil
}

// chat works on a new task.
func (s *Session) chat(ctx context.Context, prompt protocol.Prompt) (protocol.Outcome, error) {
	if _, err := s.prepareTurn(ctx); err != nil {
		return protocol.Outcome{}, err
	}
	inputs, err := s.expand(ctx, prompt, kerf.Task)
	if err != nil {
		return protocol.Outcome{}, err
	}
	return s.openTurn(ctx, *s.settings.Now().Check, s.options.OutputSchema, inputs)
}

// prepareTurn runs the hooks that are due before any turn. Its results are those of expandLeftOver.
func (s *Session) prepareTurn(ctx context.Context) (refusal, err error) {
	s.folder.LearnNearestSecrets() // the instructions may hold one
	if err := s.runStartHooks(ctx); err != nil {
		return nil, err
	}
	return s.expandLeftOver(ctx)
}

// openTurn works on a new turn. That opens with the messages that were left over, and then inputs.
func (s *Session) openTurn(ctx context.Context, checkCommand, schema string, inputs []kerf.Input) (protocol.Outcome, error) {
	if err := s.abandonStoppedSubAgents(ctx); err != nil {
		return protocol.Outcome{}, err
	}
	inputs = append(s.takeLeftOver(), inputs...)
	if len(inputs) == 0 {
		return protocol.Outcome{}, errors.New("the message was withdrawn")
	}
	// With no task among them, the first came too late to steer the turn before.
	task := &inputs[max(0, slices.IndexFunc(inputs, func(input kerf.Input) bool { return input.Kind == kerf.Task }))]
	task.Kind = kerf.Task
	history := s.log.History()
	if len(history.Current().Turn()) == 0 {
		task.Context = s.prompt.Project()
	}
	if journal.LastEnding(history) == journal.Cancelled {
		inputs = append(inputs, kerf.Input{Kind: kerf.Background, Topic: "ending", Text: wasCancelled})
	}
	check := checkState{command: checkCommand, testsMayChange: s.options.TestsMayChange}
	return s.run(ctx, check, schema, inputs)
}

// resume finishes the last turn, or begins one whose task was left over.
// If there is neither, it gives the last answer again, after any check.
func (s *Session) resume(ctx context.Context) (protocol.Outcome, error) {
	history := s.log.History()
	now := s.settings.Now()
	turn := history.Current().Turn()
	hasTask := s.leftOverTask() != nil
	if len(turn) == 0 && !hasTask {
		return protocol.Outcome{}, &config.UsageError{Err: errors.New("this session has no turn to finish; give a prompt")}
	}
	check := checkState{command: *now.Check, testsMayChange: s.options.TestsMayChange || now.TurnTestsMayChange}
	schema := cmp.Or(s.options.OutputSchema, now.TurnSchema)
	if journal.LastEnding(history) == journal.Done && !hasTask {
		return s.answerAgain(ctx, turn, check, schema)
	}

	// The turn ends under the check and the mode that it began with.
	if s.options.Flags.Check == nil {
		check.command = cmp.Or(check.command, now.TurnCheck)
	}
	if now.TurnPlan && !now.Yolo {
		s.setPlan(true)
	}
	refusal, err := s.prepareTurn(ctx)
	switch {
	case err != nil:
		return protocol.Outcome{}, err
	case hasTask && refusal != nil && !s.hasLeftOver():
		return protocol.Outcome{}, refusal
	case hasTask:
		return s.openTurn(ctx, check.command, schema, nil)
	}
	var inputs []kerf.Input
	if answer := journal.FinalReply(turn); answer != nil && stopError(answer.Stop) != nil {
		inputs = []kerf.Input{{Kind: kerf.Background, Topic: "ending", Text: wasCutShort}}
	}
	return s.run(ctx, check, schema, inputs)
}

// answerAgain gives the answer of a finished turn. A plan that waited is offered again.
func (s *Session) answerAgain(ctx context.Context, turn kerf.History, check checkState, schema string) (protocol.Outcome, error) {
	if s.planWaits() {
		s.setPlan(true)
	} else if check.command != "" || schema != "" {
		check.hooksPassed = true
		return s.run(ctx, check, schema, nil)
	}
	answer := lastAnswer(turn)
	s.offerPlan(answer)
	account, _ := journal.LastNote[receipt.Receipt](turn)
	return protocol.Outcome{Text: answer, Spend: protocol.Spend{CostUSD: new(0.0)}, Receipt: account}, nil
}

// turnOf returns a turn that does work, and then adds to its outcome what clients need for their next move.
func (s *Session) turnOf(work func(context.Context) (protocol.Outcome, error)) turnFunc {
	return func(ctx context.Context) (outcome protocol.Outcome) {
		var err error
		defer func() {
			if err != nil {
				outcome.Error = errorFor(err)
			}
		}()
		defer errlog.Recover("the turn", &err)

		s.gate.AddNewRules(s.folder)
		outcome, err = work(ctx)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		history := s.log.History()
		answer := journal.FinalReply(history)
		outcome.CutOff = answer != nil && answer.Stop == kerf.StopLength
		outcome.Resumable = journal.LastEnding(history) != journal.Done
		outcome.IsPlan = err == nil && outcome.Text != "" && s.settings.Now().Plan
		if outcome.IsPlan && s.isAttended() {
			s.callUser(protocol.PlanWaits)
		}
		outcome.Diff = s.turnDiff(context.WithoutCancel(ctx), len(outcome.Changes))
		return outcome
	}
}

// turnDiff returns the diff of a turn that has changed so many files, if clients want it.
func (s *Session) turnDiff(ctx context.Context, files int) string {
	if !s.options.Features.TurnDiffs || files == 0 || files > maxDiffedFiles {
		return ""
	}
	diff, err := s.timeline().Diff(ctx)
	if err != nil {
		slog.Warn("cannot compare the turn's files", "error", err)
	}
	return s.Redact(diff)
}

func lastAnswer(turn kerf.History) string {
	for _, entry := range slices.Backward(turn) {
		if entry.Reply != nil {
			return entry.Reply.Text
		}
	}
	return ""
}
