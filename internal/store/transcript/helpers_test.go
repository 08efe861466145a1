package transcript

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

var meta = Meta{ID: "abc123", Workspace: "/home/user/project"}

func task(text string) kerf.Entry { return kerf.Entry{Input: &kerf.Input{Text: text}} }

func say(text string) kerf.Entry { return kerf.Entry{Reply: &kerf.Reply{Text: text}} }

func call(id, name, command string) kerf.Entry {
	args, _ := json.Marshal(map[string]string{"command": command})
	return kerf.Entry{Reply: &kerf.Reply{Calls: []kerf.Call{{ID: id, Name: name, Args: args}}}}
}

func result(id, text string) kerf.Entry {
	return kerf.Entry{Result: &kerf.Result{CallID: id, Output: kerf.Output{Text: text}}}
}

func done() kerf.Entry { return journal.Done.Entry() }

func rewind(to int) kerf.Entry { return kerf.Entry{Rewind: &kerf.Rewind{To: to}} }

func numbered(entries ...kerf.Entry) kerf.History {
	for i := range entries {
		entries[i].Seq = i + 1
	}
	return entries
}

// everywhere returns a conversation that has s in each place where outside text can stand.
func everywhere(s string) kerf.History {
	return numbered(
		kerf.Entry{Setup: &kerf.Setup{Model: s}},
		task(s),
		kerf.Entry{Input: &kerf.Input{Kind: kerf.Background, Topic: s, Text: s}},
		call("a", "run_shell", s),
		kerf.Entry{Result: &kerf.Result{CallID: "a", Output: kerf.Output{Text: s, Diff: "+" + s, IsError: true}}},
		kerf.Entry{Input: &kerf.Input{Kind: kerf.Steering, Text: s}},
		call("b", s, s),
		result("b", s),
		kerf.Entry{Compaction: &kerf.Compaction{Summary: s, Reason: s, KeepFrom: 4, Clip: 5000}},
		kerf.Entry{Reply: &kerf.Reply{Thinking: s, Text: s, Charge: kerf.Charge{Model: s}}},
		done(),
	)
}

func written(t testing.TB, format string, m Meta, history kerf.History) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, m, history); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// seen returns what a model would be sent, a message a line.
func seen(history kerf.History) string {
	var b strings.Builder
	for _, m := range history.Request().Messages {
		switch {
		case m.Input != nil:
			fmt.Fprintf(&b, "user%s: %q%s\n", m.Input.Kind, m.Input.Text, strings.Repeat(" +image", len(m.Input.Images)))
		case m.Result != nil:
			fmt.Fprintf(&b, "result: %q error=%t\n", m.Result.Text, m.Result.IsError)
		default:
			fmt.Fprintf(&b, "model: %q", m.Reply.Text)
			for _, c := range m.Reply.Calls {
				fmt.Fprintf(&b, " %s", respelled(c.Args))
			}
			b.WriteString("\n")
		}
	}
	return b.String()
}

// respelled returns JSON that is the same whichever characters were escaped.
func respelled(raw json.RawMessage) []byte {
	var value any
	_ = json.Unmarshal(raw, &value) // what is not JSON shows as null
	encoded, _ := json.Marshal(value)
	return encoded
}

func wantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func wantNotIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(got, part) {
			t.Errorf("%q is in:\n%s", part, got)
		}
	}
}
