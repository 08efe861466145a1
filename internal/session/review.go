package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/answer"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/review"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/journal"
)

// reviewTurn returns the work on a review. It is no turn of the conversation, which gains only the findings.
func (s *Session) reviewTurn(target protocol.Review) turnFunc {
	return func(ctx context.Context) protocol.Outcome {
		r := &run{session: s, budget: s.newBudget()}
		outcome, err := r.review(ctx, target)
		outcome.IsReview = outcome.Text != ""
		outcome.Spend = protocol.Spend(r.budget.Spend())
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			outcome.Error = errorFor(err)
		}
		return outcome
	}
}

// review gives each part of a change to a reviewer of its own. After an error, the outcome has the findings so far.
func (r *run) review(ctx context.Context, target protocol.Review) (outcome protocol.Outcome, err error) {
	defer errlog.Recover("the review", &err)
	s := r.session
	s.settings.Change(func(v *settings.Values) { v.Reviewing = true })
	defer s.settings.Change(func(v *settings.Values) { v.Reviewing = false })
	leave := s.gate.Attend(ctx)
	defer leave()

	change, err := s.readChange(ctx, target)
	if err != nil {
		return outcome, err
	}
	if len(change.Diffs) == 0 {
		return protocol.Outcome{Text: "There is no change to review."}, nil
	}
	outcome.Findings, err = r.reviewParts(ctx, change)
	if err == nil || len(outcome.Findings) > 0 {
		outcome.Text = review.Report(outcome.Findings)
	}
	unrecorded := s.recordReview(change, outcome, err)
	return outcome, cmp.Or(err, unrecorded)
}

func (r *run) reviewParts(ctx context.Context, change *review.Change) (findings []protocol.Finding, err error) {
	s := r.session
	limit := s.models.Model(reviewer.role).Info.Window // as bytes, about a third of the window
	tasks := change.Tasks(limit)
	for i, task := range tasks {
		if len(tasks) > 1 {
			s.log.Notify(fmt.Sprintf("Reviewing part %d of %d.", i+1, len(tasks)))
		}
		found, err := r.reviewPart(ctx, change, task)
		if err != nil {
			return findings, err
		}
		findings = review.Sort(append(findings, found...))
	}
	return findings, nil
}

// recordReview lets the model see the findings with the user's next message. In a
// session that has no turn it makes one of the review, or neither that nor its cost would be stored.
func (s *Session) recordReview(change *review.Change, outcome protocol.Outcome, failure error) error {
	history := s.log.History().Current()
	if len(history.Turn()) == 0 {
		task := kerf.Input{Topic: journal.TopicReview, Text: "Review " + change.About + ".", Context: s.prompt.Project()}
		reply := kerf.Reply{Text: outcome.Text, Charge: kerf.Charge{CostUSD: new(0.0)}}
		if failure != nil {
			reply.Text = strings.TrimSpace("The review did not finish. " + reply.Text)
		}
		return s.log.Record(kerf.Entry{Input: &task}, kerf.Entry{Reply: &reply}, journal.Done.Entry())
	}
	if len(outcome.Findings) == 0 || len(openCalls(history)) > 0 { // a message would end the calls that are to be resumed
		return nil
	}
	told := "The user had another agent review " + change.About + ". Check a finding before you act on it, and act only if they ask.\n" + outcome.Text
	return s.log.Record(kerf.Entry{Input: &kerf.Input{Kind: kerf.Background, Topic: journal.TopicReview, Text: told}})
}

func (s *Session) readChange(ctx context.Context, target protocol.Review) (*review.Change, error) {
	rules := s.gate.Limits(s.folder)
	rules.Mode = permit.Normal
	mayRead := func(path string) bool {
		return rules.Decide(ctx, "read_file", effect.Effect{Reads: []string{path}}).Verdict == permit.Allow
	}
	change, err := review.Read(ctx, s.folder.Workspace(), s.settings.Now().CommandEnv(), target, mayRead)
	if err != nil {
		return nil, &config.UsageError{Err: err}
	}
	if len(change.Secrets) > 0 {
		s.log.Notify("The review leaves out what the model may not read: " + display.List(change.Secrets) + ".")
	}
	return change, nil
}

func (r *run) reviewPart(ctx context.Context, change *review.Change, task string) ([]protocol.Finding, error) {
	s := r.session
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	events := record.NewEvents(func(event kerf.Event) {
		if err := s.relay(event, s.log, s.log.Notify); err != nil {
			fail(err)
		}
	})
	log := record.New(s.log.ID, s.log.Folder, &kerf.Agent{Journal: new(kerf.MemoryJournal)}, events)
	place := workplace{folder: s.folder, owner: s.log, prompt: s.prompt, hooks: s.hooksIn(s.folder, s.log)}

	s.folder.SecretFiles.Learn(ctx)
	text, err := r.newAgent(ctx, reviewer, log, place).answer(ctx, s.Redact(task)+"\n"+answer.Instruction(review.Schema))
	if err != nil {
		return nil, err
	}
	found, misplaced, err := change.Findings(ctx, s.Redact(text))
	if err != nil {
		return nil, fmt.Errorf("the reviewer's answer is not whole; run the review again, or raise max_tokens: %w", err)
	}
	for _, finding := range misplaced {
		s.log.Notify("A finding is dropped, since there is no such place: " + finding.String())
	}
	return found, nil
}
