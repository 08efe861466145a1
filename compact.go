package kerf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	// maxFutileCompactions is how many in a row may leave the context still full.
	maxFutileCompactions = 3
	// minGuessedWindow keeps one stray refusal of a short request from crippling a session.
	minGuessedWindow = 8192
	// maxAttached is the most tokens of a turn's attachments that a summary repeats.
	maxAttached = 20_000
)

var errNothingToCompact = errors.New("there is nothing to compact yet")

// Compact replaces the older part of the conversation with a summary now, giving
// weight to focus if it is not empty. If it fails, the conversation is unchanged.
func (a *Agent) Compact(ctx context.Context, focus string) error {
	if len(a.history().Current().end().open) > 0 {
		return errors.New("the last turn has unfinished calls: finish it, or send a message, and then compact")
	}
	return a.compact(ctx, compactOptions{reason: "requested", focus: focus, requested: true})
}

// compactionReason says why a request of this size should wait for a compaction, or returns "".
func (a *Agent) compactionReason(tokens int) string {
	if window := a.window(); isFull(tokens, window) {
		return fmt.Sprintf("the context holds about %d of %d tokens", tokens, window)
	}
	if a.CompactEarly == nil {
		return ""
	}
	return a.CompactEarly(tokens)
}

type compactOptions struct {
	reason, focus string
	requested     bool // the user asked, so a failed summary is reported, not worked around
	keepNothing   bool
	refused       int // the size of a request that was too long, in tokens
}

// overflowed learns the real window from a refusal, and compacts: first as usual, and then,
// if that is refused too, keeping no recent steps. A window that it must guess holds for one turn.
func (a *Agent) overflowed(ctx context.Context, req Request, refusal *ModelError) error {
	if tried := a.history().Current().compactionsInARow(); tried < 2 {
		repair := Repair{Window: refusal.Window, Lesson: refusal.Lesson}
		if refusal.Kind == Overflow && repair.Window == 0 && req.Tokens >= minGuessedWindow {
			repair.Window = req.Tokens
			repair.ThisTurn = true
		}
		if repair.Window > 0 {
			if err := a.Record(Entry{Repair: &repair}); err != nil {
				return err
			}
		}
		err := a.compact(ctx, compactOptions{reason: "the provider refused the request as too long", keepNothing: tried > 0, refused: req.Tokens})
		if !errors.Is(err, errNothingToCompact) {
			return err
		}
	}
	return fmt.Errorf("the task does not fit the model's context window, even with its history cut; "+
		"shorten it, or use a model with a larger window: %w", refusal)
}

func (a *Agent) compact(ctx context.Context, options compactOptions) error {
	history := a.history().Current()
	v := history.view()
	req := history.Request()
	if len(req.Messages) <= 1 {
		return errNothingToCompact
	}
	size := req.Tokens
	window := cmp.Or(a.window(), max(size, minGuessedWindow))
	if options.refused > 0 { // or the request for a summary would be refused too
		window = min(window, max(options.refused, minGuessedWindow))
	}
	if !options.requested && history.futileCompactions(window) >= maxFutileCompactions {
		return fmt.Errorf("%w: compaction no longer frees room in a window of %d tokens; use a model with a larger window",
			ErrLimit, window)
	}
	a.emit(Compacting{options.reason})

	room := max(window-v.setup.tokens(), window/4)
	compaction := Compaction{KeepFrom: history.LastSeq() + 1, Reason: options.reason}
	message := summaryMessage{history: history}
	if !options.keepNothing {
		// The steps and the attachments that stay take half of the room at most.
		var attached int
		message.quoted, attached = history.Turn().attachmentsWithin(min(room/4, maxAttached))
		compaction.KeepFrom, compaction.Clip = v.kept.cut(min(room, size)/4, room/2-attached)
	}
	dropped := v.kept.before(compaction.KeepFrom)

	message.compaction = compaction
	var err error
	if a.Archive != nil {
		if message.archive, err = a.Archive(v.kept.transcript(0)); err != nil {
			return fmt.Errorf("cannot store what compaction would drop: %w", err)
		}
	}
	maxSummary := min(room/8, 8000) * bytesPerToken
	message.summary, err = a.summarize(ctx, v.earlierSummary(), dropped, options.focus, window, maxSummary)
	if err != nil {
		failure, ok := errors.AsType[*ModelError](err)
		// A model that is unavailable would fail the next request too, so the steps would be dropped for nothing.
		unavailable := !ok || failure.Kind == Transient || failure.Kind == Unauthorized
		if options.requested || unavailable {
			return fmt.Errorf("cannot summarise the conversation: %w", err)
		}
		a.emit(Notice{"The summary failed, so older steps are only listed: " + failure.Message})
		message.summary = truncate.Middle(joinLines(v.earlierSummary(), dropped.transcript(200)), maxSummary)
	}
	compaction.Summary = message.String()
	return a.Record(Entry{Compaction: &compaction})
}

// attachmentsWithin returns the Seq of each attachment that fits in budget tokens, with those before it, and their size.
func (h History) attachmentsWithin(budget int) (seqs []int, tokens int) {
	for _, entry := range h {
		if size := entry.message().Tokens(); isAttachment(entry) && tokens+size <= budget {
			seqs = append(seqs, entry.Seq)
			tokens += size
		}
	}
	return seqs, tokens
}

func isAttachment(e Entry) bool {
	return e.Input != nil && e.Input.Kind == Background && e.Input.Topic == TopicAttachment
}

// cut chooses the recent steps that fit in budget tokens, leaving out at least the oldest. The last step, whose results
// the model has yet to read, may take lastBudget. If it does not fit, they are clipped; if that is not enough, it goes too.
func (h History) cut(budget, lastBudget int) (keepFrom, clip int) {
	const minClip = 200 // bytes; a shorter result is of no use
	keepFrom = h.LastSeq() + 1
	oldest := slices.IndexFunc(h, func(e Entry) bool { return e.Reply != nil })
	if oldest < 0 {
		return keepFrom, 0
	}
	newest := h.last(isReply)
	var tokens, resultTokens, results int // from entry i to the end
	for i := len(h) - 1; i >= oldest; i-- {
		entry := h[i]
		tokens += entry.message().Tokens()
		if entry.Result != nil {
			resultTokens += len(entry.Result.Text) / bytesPerToken
			results++
		}
		if entry.Reply == nil && entry.Input == nil {
			continue // a cut falls only before a reply or an input
		}
		if tokens <= budget && i > oldest {
			keepFrom = entry.Seq
			continue
		}
		if tokens > budget && i == newest && results > 0 {
			if tokens <= lastBudget && i > oldest {
				return entry.Seq, 0
			}
			bytesEach := (budget - tokens + resultTokens) * bytesPerToken / results
			if bytesEach >= minClip {
				return entry.Seq, bytesEach
			}
		}
		break
	}
	return keepFrom, 0
}

func isReply(e *Entry) bool { return e.Reply != nil }

// compactionsInARow counts this turn's compactions since the model last replied.
func (h History) compactionsInARow() int {
	turn := h.Turn()
	n := 0
	for _, entry := range turn[turn.last(isReply)+1:] {
		if entry.Compaction != nil {
			n++
		}
	}
	return n
}

// futileCompactions counts this turn's latest compactions after which the very next request was still full.
func (h History) futileCompactions(window int) int {
	futile := 0
	var next *Reply
	for _, entry := range slices.Backward(h.Turn()) {
		switch {
		case entry.Reply != nil:
			next = entry.Reply
		case entry.Setup != nil:
			return futile
		case entry.Compaction != nil && next != nil:
			if !isFull(next.Usage.Prompt(), window) {
				return futile
			}
			futile++
			next = nil
		}
	}
	return futile
}
