package transcript

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/kerf/kerf"
)

// writes keeps each write apart.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func (w *writes) String() string { return strings.Join(*w, "") }

// run logs the entries of history from the index from on, as one run of Kerf would.
func (w *writes) run(t *testing.T, m Meta, history kerf.History, from int) {
	t.Helper()
	log := NewDebugLog(w, m, history[:from], len(*w) > 0)
	for _, entry := range history[from:] {
		if err := log.Write(entry); err != nil {
			t.Fatal(err)
		}
	}
}

func wantImport(t *testing.T, log string, want kerf.History) (warnings string) {
	t.Helper()
	got, lost, err := parse(log)
	if err != nil || seen(got) != seen(want) {
		t.Fatalf("got %v and\n%swant\n%sfrom\n%s", err, seen(got), seen(want), log)
	}
	return strings.Join(lost, "\n")
}

func TestEachBlockIsOneWrite(t *testing.T) {
	history := numbered(kerf.Entry{Setup: &kerf.Setup{}}, task("go"), call("a", "run_shell", "a < b"), result("a", ""), done())
	history[2].Reply.Charge = kerf.Charge{Model: "m", Usage: kerf.Usage{Input: 1, Output: 2}, CostUSD: new(0.5)}
	var w writes
	if w.run(t, meta, history[:1], 0); len(w) > 0 {
		t.Fatalf("wrote %q with no message from the user", w)
	}
	w.run(t, Meta{ID: "abc123", Workspace: "/p", Container: "box", Mounts: []string{"/q"}}, history, 0)
	const want = `=== SESSION START ===
Timestamp: 0001-01-01T00:00:00Z
Workspace: /p
Container: box
Session: abc123

=== CONTAINER INFO ===
{"container_name":"box","working_dirs":["/p","/q"]}

=== TURN 1 ===
--- USER ---
go
|
--- ASSISTANT ---
[
  {
    "type": "tool_use",
    "id": "a",
    "name": "run_shell",
    "input": {
      "command": "a < b"
    }
  }
]
--- USAGE: {"model":"m","input":1,"output":2,"cache_read":0,"cache_write":0,"cost_usd":0.5} ---
|
--- TOOL_RESULT ---
[
  {
    "type": "tool_result",
    "tool_use_id": "a",
    "content": ""
  }
]
|
--- END_TURN ---
`
	if got := strings.Join(w, "|"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestEarlierTurnsAreWrittenOnce(t *testing.T) {
	history := numbered(task("one"), say("1"), done(), task("two"), say("2"), done())
	var appended, fresh writes
	appended.run(t, meta, history[:3], 0)
	appended.run(t, meta, history, 3)
	fresh.run(t, meta, history, 3)
	wantIn(t, appended.String(), markResume)
	wantNotIn(t, fresh.String(), markResume)
	for _, log := range []string{appended.String(), fresh.String()} {
		if strings.Count(log, "\none\n") != 1 || !strings.Contains(log, "=== TURN 2 ===\n--- USER ---\ntwo\n") {
			t.Errorf("got\n%s", log)
		}
	}
}

func TestALogGivesBackItsConversation(t *testing.T) {
	for _, s := range awkward {
		history := everywhere(s)[1:]
		if strings.ContainsAny(s, "\r\x1b") { // outside JSON, these are made printable
			history = numbered(task("go"), call("a", "run_shell", s), result("a", s), say(s))
		}
		if warnings := wantImport(t, written(t, "debug", meta, history), history); warnings != "" {
			t.Error(warnings)
		}
	}
}

func TestALogFollowsUndoAndRedo(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		history, ends := kerf.History{}, []int{0}
		for turn := range 8 {
			if turn > 0 && random.IntN(2) == 0 {
				history = append(history, rewind(ends[random.IntN(len(ends))]))
			}
			history = append(history, task("task "+strconv.Itoa(turn)), say("answer"), done())
			ends = append(ends, len(history))
		}
		var w writes
		w.run(t, meta, numbered(history...), 0)
		if warnings := wantImport(t, w.String(), history); warnings != "" {
			t.Errorf("seed %d: %s", seed, warnings)
		}
	}
}

func TestALogThatMissedSomeRuns(t *testing.T) {
	history := numbered(task("one"), say("1"), task("unlogged"), say("2"), task("undone"), say("3"), rewind(4), task("three"))
	var w writes
	w.run(t, meta, history[:2], 0)
	w.run(t, meta, history[:6], 4)
	w.run(t, meta, history, 7)
	wantIn(t, wantImport(t, w.String(), numbered(task("one"), say("1"), task("three"))), "before turn 3")
}

func TestALogOfSeveralSessionsGivesTheLastToWrite(t *testing.T) {
	history := numbered(task("one"), say("1"), done(), task("two"))
	var w writes
	w.run(t, meta, history[:3], 0)
	w.run(t, Meta{ID: "other"}, numbered(task("elsewhere")), 0)
	w.run(t, meta, history, 3)
	wantIn(t, wantImport(t, w.String(), history), "several sessions")
}
