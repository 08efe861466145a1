package session

import (
	"context"

	"github.com/kerf/kerf/internal/session/undo"
)

// Foresee says what Rewind would do to files, without doing it.
func (s *Session) Foresee(ctx context.Context, seq int) (undo.Foreseen, error) {
	return exclusively(s, func() (undo.Foreseen, error) { return s.timeline().Foresee(ctx, seq) })
}

// Rewind takes the files and the conversation back to just before the prompt whose entry is seq. Redo takes that back.
func (s *Session) Rewind(ctx context.Context, seq int) (undo.Undone, error) {
	return exclusively(s, func() (undo.Undone, error) { return s.timeline().Rewind(ctx, seq) })
}
