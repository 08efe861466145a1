package session

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/tool"
)

// runGuarded runs a call between its hooks. It has the secrets that the call could show learnt first,
// and afterwards puts back each one that a command has replaced by its placeholder.
func (a *agent) runGuarded(ctx context.Context, call tool.Invocation) (kerf.Output, error) {
	command := call.Effect.Command
	isConfined := command != nil && !command.Host && a.folder.Sandbox.Info().Confined
	followed := a.folder.SecretFiles.Begin(ctx, call.Effect, textOf(call.Call.Args), isConfined)
	out, err := a.runHooked(ctx, call)
	outcome := followed.End(context.WithoutCancel(ctx))

	ws := a.folder.Workspace()
	for _, path := range outcome.FalseCopies {
		out = withNote(out, ws.Rel(path)+" is not a true copy: it has placeholders where the original has secrets.")
	}
	for _, path := range slices.Sorted(maps.Keys(outcome.Overwritten)) {
		note := "The change to " + ws.Rel(path) + " was taken back: it put a placeholder where a secret was. Change the other lines alone."
		if kept, err := a.putBack(path, outcome.Overwritten[path]); err != nil {
			note = fmt.Sprintf("A placeholder has replaced a secret in %s, and that could not be taken back: %v. Undo can restore it.", ws.Rel(path), err)
		} else {
			note += " What was replaced is kept in " + kept + "."
		}
		a.log.Notify(note)
		out = tool.Fail(out, "["+note+"]")
	}
	return out, err
}

// putBack gives a file its earlier text, and returns where the present one is kept.
func (a *agent) putBack(path, earlier string) (kept string, err error) {
	present, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	kept, err = a.owner.SaveResult(a.run.session.Redact(string(present)))
	if err != nil {
		return "", err
	}
	return kept, fsx.Overwrite(path, present, []byte(earlier))
}

// withNote adds a line of Kerf's own to a result, unless it is "".
func withNote(out kerf.Output, note string) kerf.Output {
	if note != "" {
		out.Text = strings.TrimPrefix(strings.TrimSuffix(out.Text, "\n")+"\n["+note+"]", "\n")
	}
	return out
}

// textOf returns the strings in a call's arguments, one a line, without JSON's escapes.
func textOf(args json.RawMessage) string {
	var text strings.Builder
	decoder := json.NewDecoder(strings.NewReader(string(args)))
	for {
		token, err := decoder.Token()
		if err != nil {
			return text.String()
		}
		if s, ok := token.(string); ok {
			text.WriteString(s)
			text.WriteByte('\n')
		}
	}
}

// redactChanges masks the secrets in what clients are shown of a call's changes.
func (s *Session) redactChanges(changes []effect.Change) []effect.Change {
	for i, c := range changes {
		changes[i] = effect.Change{Path: c.Path, Old: s.Redact(c.Old), New: s.Redact(c.New), Diff: s.Redact(c.Diff)}
	}
	return changes
}
