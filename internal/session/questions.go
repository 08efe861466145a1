package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/events"
	"github.com/kerf/kerf/internal/tool/ask"
)

// questions holds those that wait for a client's answer. It is safe for concurrent use.
type questions struct {
	events *events.Hub
	asked  func(summary string) // is told of each, and must not wait

	mu   sync.Mutex
	open map[string]*openQuestion // by id
}

type openQuestion struct {
	protocol.Question
	answer chan protocol.Answer // has room for the one answer
}

// ask publishes a question, and waits for the first answer. It withdraws the question when ctx ends.
func (qs *questions) ask(ctx context.Context, question protocol.Question) (protocol.Answer, error) {
	if ctx.Err() != nil {
		return protocol.Answer{}, context.Cause(ctx)
	}
	question.ID = rand.Text() // so that a late answer cannot fit a question of the resumed session
	q := &openQuestion{Question: question, answer: make(chan protocol.Answer, 1)}
	qs.add(q)
	qs.asked(q.Summary())
	select {
	case answer := <-q.answer:
		if answer.Failure != "" {
			return protocol.Answer{}, errors.New(answer.Failure)
		}
		return answer, nil
	case <-ctx.Done():
		qs.withdraw(q)
		return protocol.Answer{}, context.Cause(ctx)
	}
}

func (qs *questions) add(q *openQuestion) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.open == nil {
		qs.open = map[string]*openQuestion{}
	}
	qs.open[q.ID] = q
	qs.events.Publish(protocol.Event{Kind: protocol.EventQuestion, Question: &q.Question})
}

func (qs *questions) withdraw(q *openQuestion) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.open[q.ID] == nil { // an answer has just closed it
		return
	}
	delete(qs.open, q.ID)
	qs.events.Publish(protocol.Event{Kind: protocol.EventQuestionClosed, Question: &q.Question})
}

// answer closes the question that a client's answer is for.
func (qs *questions) answer(answer protocol.Answer) error {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.open[answer.ID]
	if q == nil {
		return protocol.ErrNoQuestion
	}
	if !q.Offers(answer.Choice) {
		return fmt.Errorf("%q is no answer to this question; give one that it offers", answer.Choice)
	}
	delete(qs.open, q.ID)
	qs.events.Publish(protocol.Event{Kind: protocol.EventQuestionClosed, Question: &q.Question, Answer: &answer})
	q.answer <- answer
	return nil
}

// askApproval puts a question of the gate's.
func (s *Session) askApproval(ctx context.Context, question protocol.Question) (protocol.Answer, error) {
	if question.Effect.Action == "" {
		question.Effect = s.describe(question.Call) // as the transcript shows the call
	}
	question.Changes = s.redactChanges(question.Changes)
	return s.questions.ask(ctx, question)
}

// askTrust asks whether a project's own settings files may count.
func (s *Session) askTrust(ctx context.Context, files []config.File) (bool, error) {
	if s.options.Trust || s.options.StartsAlone || !s.options.Features.Approvals {
		return s.options.Trust, nil
	}
	question := protocol.Question{
		Kind:   protocol.AboutTrust,
		Reason: "these settings can redirect your keys and start programs",
	}
	for _, file := range files {
		question.Files = append(question.Files, protocol.File{Path: file.Path, Content: file.Content})
	}
	answer, err := s.questions.ask(ctx, question)
	return answer.Choice == protocol.ChoiceYes, err
}

// askForModel puts a question of the model's own.
func (s *Session) askForModel(ctx context.Context, asked ask.Question) (string, error) {
	answer, err := s.questions.ask(ctx, protocol.Question{
		Kind:    protocol.Inquiry,
		Call:    kerf.Call{ID: asked.CallID, Args: json.RawMessage("{}")},
		Text:    asked.Text,
		Options: asked.Options,
	})
	if err == nil && answer.Choice == protocol.ChoiceNo {
		return "", errors.New("the user chose not to answer")
	}
	return answer.Text, err
}
