package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
)

// maxBody is the most bytes that the page may post at once.
const maxBody = 4 << 20

type tooLargeError struct{}

func (tooLargeError) Error() string {
	return fmt.Sprintf("a message may hold %d MiB; save the text in a file, and name that", maxBody>>20)
}

// An order is what the page posts.
type order struct {
	// Key is the same each time that the page repeats one order, as it does when an answer is lost.
	Key string `json:"key"`

	Text     string          `json:"text"`
	Data     string          `json:"data"` // as in protocol.Prompt
	Answer   protocol.Answer `json:"answer"`
	Worktree bool            `json:"worktree"`
	Plan     bool            `json:"plan"`

	session, action string // from the address
}

func (o order) prompt() (protocol.Prompt, error) {
	prompt := protocol.Prompt{Text: strings.TrimSpace(o.Text), Data: o.Data}
	if prompt.IsEmpty() {
		return prompt, protocol.NewError(protocol.KindUsage, errors.New("the message is empty"))
	}
	return prompt, nil
}

// A report is what came of an order.
type report struct {
	ID      string   `json:"id,omitempty"`      // of a new session
	Text    string   `json:"text,omitempty"`    // what was done, where the conversation does not show it
	Notices []string `json:"notices,omitempty"` // from a session's start
}

// action makes a handler of a function that carries out an order. That goes on if the browser leaves, and is not done twice.
func (s *server) action(do func(ctx context.Context, o order, notify func(string)) (report, error)) http.Handler {
	return answer(func(r *http.Request) (report, error) {
		o := order{session: r.PathValue("id"), action: r.PathValue("action")}
		err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody)).Decode(&o)
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return report{}, tooLargeError{}
		}
		if err != nil {
			return report{}, protocol.NewError(protocol.KindUsage, fmt.Errorf("the request is not the JSON that the page sends: %w", err))
		}
		return s.done.once(o.Key, func() (report, error) {
			var mu sync.Mutex
			var notices []string
			result, err := do(context.WithoutCancel(r.Context()), o, func(notice string) {
				mu.Lock()
				defer mu.Unlock()
				notices = append(notices, display.Printable(notice))
			})
			mu.Lock()
			defer mu.Unlock()
			result.Notices = notices
			return result, err
		})
	})
}

func (s *server) start(ctx context.Context, o order, notify func(string)) (report, error) {
	prompt, err := o.prompt()
	if err != nil {
		return report{}, err
	}
	request := s.host.Request()
	request.Worktree = o.Worktree
	request.Plan = request.Plan || o.Plan
	request.UseFavourite = true
	id, err := s.host.Background(ctx, request, prompt, notify)
	return report{ID: id}, err
}

func (s *server) act(ctx context.Context, o order, notify func(string)) (report, error) {
	switch op := protocol.Op(o.action); op {
	case protocol.OpSend:
		prompt, err := o.prompt()
		if err != nil {
			return report{}, err
		}
		_, err = s.host.Send(ctx, o.session, prompt, notify) // the page shows any question itself
		return report{}, err
	case protocol.OpAnswer, protocol.OpCancel:
		return report{}, s.tellRunning(ctx, o.session, protocol.Command{Op: op, Answer: o.Answer})
	case protocol.OpResume, protocol.OpAcceptPlan, protocol.OpUndo, protocol.OpRedo:
		return s.tellWoken(ctx, o.session, op, notify)
	case protocol.OpStop:
		_, err := s.host.Stop(ctx, o.session)
		return report{Text: "The session is stopped. A message wakes it."}, err
	case "apply":
		if err := s.host.CheckApply(ctx, o.session); err != nil {
			return report{}, err
		}
		applied, err := s.host.Apply(ctx, o.session, notify)
		return report{Text: "Applied to the folder: " + display.List(applied.Paths)}, err
	case "resolve":
		return report{Text: "The session is resolving the conflict. Apply its work once it is done."}, s.host.Resolve(ctx, o.session, notify)
	}
	return report{}, errNotFound
}

// tellRunning sends a command that means nothing to a session which has ended.
func (s *server) tellRunning(ctx context.Context, id string, command protocol.Command) error {
	remote, err := s.host.Join(ctx, id)
	if errors.Is(err, host.ErrNotRunning) {
		return protocol.ErrEnded
	}
	if err != nil {
		return err
	}
	defer remote.Close()
	_, err = remote.Do(ctx, command)
	return err
}

func (s *server) tellWoken(ctx context.Context, id string, op protocol.Op, notify func(string)) (report, error) {
	remote, err := s.host.Wake(ctx, id, notify)
	if err != nil {
		return report{}, err
	}
	defer remote.Close()
	result, err := remote.Do(ctx, protocol.Command{Op: op})
	did := map[protocol.Op]string{protocol.OpUndo: "Undid", protocol.OpRedo: "Redid"}[op]
	if err != nil || did == "" {
		return report{}, err
	}
	undone := result.Undone
	text := fmt.Sprintf("%s: %s\n%s%s", did, display.Line(undone.Prompt, 70), undone.Report, undone.WhereKept)
	return report{Text: display.Printable(strings.TrimSpace(text))}, nil
}
