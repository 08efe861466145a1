package session

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/store/journal"
)

// Status is a session at a glance.
type Status struct {
	ID, Dir  string
	StateDir string // where a front end may keep files of its own
	Saved    bool   // it is on disk, and can be resumed
	Sandbox  sandbox.Info

	Model          string // PROVIDER/ID
	Effort         string // as really sent; "" if the model has no levels
	Thinking       bool
	Plan, Yolo     bool
	Check          string
	Tokens, Window int // of context: in use, and in all

	Last  *kerf.Charge // the conversation's latest request; nil if there is none
	Spend kerf.Spend   // the whole session's
}

// Status takes time in proportion to the history: call it when an Entry arrives, not for every frame.
func (s *Session) Status() Status {
	history := s.History()
	status := Status{
		ID: s.id, Dir: s.workspace.Root(), StateDir: s.config.Dirs.State, Saved: s.file != nil && s.file.Stored(),
		Sandbox: s.sandbox.Info(), Yolo: s.options.Yolo, Tokens: history.Request().Tokens, Spend: history.Spend(),
	}
	for _, entry := range slices.Backward(history) {
		if entry.Reply != nil {
			status.Last = &entry.Reply.Charge
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status.Model, status.Effort, status.Thinking = s.agent.ModelName, s.model.Effort, s.model.Thinking
	status.Plan, status.Check = s.policy.Plan, *s.config.Check
	status.Window = history.Window(status.Model, s.model.Window)
	return status
}

// Share is one part of what fills the context window.
type Share struct {
	Name   string
	Tokens int // an estimate
}

// Context says what fills the window, the largest part first. It is empty before the first turn.
func (s *Session) Context() []Share {
	req := s.History().Request()
	var shares []Share
	add := func(name string, message kerf.Message) {
		i := slices.IndexFunc(shares, func(share Share) bool { return share.Name == name })
		if i < 0 {
			i, shares = len(shares), append(shares, Share{Name: name})
		}
		shares[i].Tokens += message.Tokens()
	}
	if len(req.Messages) > 0 {
		schemas, _ := json.Marshal(req.Tools) // they came from JSON
		add("system prompt and instructions", kerf.Message{Input: &kerf.Input{Text: req.System}})
		add("tool definitions", kerf.Message{Input: &kerf.Input{Text: string(schemas)}})
	}
	toolOf := map[string]string{}
	for _, message := range req.Messages {
		switch {
		case message.Reply != nil:
			add("the model's replies", message)
			for _, call := range message.Reply.Calls {
				toolOf[call.ID] = call.Name
			}
		case message.Result != nil:
			add(toolOf[message.Result.CallID]+" results", message)
		case message.Input.Kind == kerf.Background:
			add("summaries, attachments and notes", message)
		default:
			add("your messages", message)
		}
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return b.Tokens - a.Tokens })
	return shares
}

// cacheLifetime is the shortest time for which providers keep an unused prompt.
const cacheLifetime = 5 * time.Minute

// Expense is one request.
type Expense struct {
	kerf.Charge
	Time time.Time
	Turn int    // counts the user's tasks, from 1
	Side bool   // a summary's or a sub-agent's request
	Miss string // why a cache that the request before had warmed was not used; "" if it was
}

// Expenses lists every request, oldest first.
func (s *Session) Expenses() []Expense {
	var (
		expenses []Expense
		previous kerf.Entry // the last reply
		settings kept
		model    string
		cause    string // of a miss, if the next request has one
		caches   bool   // this model has been seen to use a cache
		turn     int
	)
	for _, entry := range s.History() {
		switch now, isKept := noteOf[kept](entry); {
		case journal.IsTask(entry):
			turn++
		case isKept:
			if now.Ref == settings.Ref && (now.Effort != settings.Effort || !sameSwitch(now.Thinking, settings.Thinking)) {
				cause = "a change of effort or thinking"
			}
			settings = now
		case entry.Setup != nil && entry.Setup.Model != model:
			model, cause = entry.Setup.Model, "a model switch"
		case entry.Setup != nil:
			cause = "a changed tool list"
		case entry.Compaction != nil:
			cause = "compaction"
		case entry.Repair != nil:
			cause = "history that the provider refused"
		case entry.Rewind != nil:
			cause = "an undo or redo"
		case entry.Charge != nil:
			expenses = append(expenses, Expense{Charge: *entry.Charge, Time: entry.Time, Turn: turn, Side: true})
		case entry.Reply != nil:
			used := entry.Reply.Usage
			expense := Expense{Charge: entry.Reply.Charge, Time: entry.Time, Turn: turn}
			if caches && used.CacheRead < previous.Reply.Usage.Prompt()*3/4 {
				expense.Miss = cmp.Or(cause, expiry(entry.Time.Sub(previous.Time)))
			}
			caches = used.CacheRead+used.CacheWrite > 0 || caches && previous.Reply.Model == entry.Reply.Model
			expenses, previous, cause = append(expenses, expense), entry, ""
		}
	}
	return expenses
}

func sameSwitch(a, b *bool) bool { return a == b || a != nil && b != nil && *a == *b }

func expiry(idle time.Duration) string {
	if idle < cacheLifetime {
		return "no change on Kerf's side"
	}
	return "expiry, after " + idle.Round(time.Second).String() + " idle"
}
