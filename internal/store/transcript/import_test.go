package transcript

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

var samples = []string{"ntn-anthropic.txt", "ntn-openai.txt", "ntn-killed.txt", "cognit.json", "cognit-compacted.json"}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func importText(t *testing.T, content string) (kerf.History, []string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Import(path)
}

// checkRules fails unless history keeps what Import promises.
func checkRules(t *testing.T, history kerf.History) {
	t.Helper()
	if _, err := json.Marshal(history); err != nil || !journal.IsTask(history[0]) {
		t.Fatalf("cannot be stored: %v, %+v", err, history[0])
	}
	ids := map[string]bool{}
	for i, e := range history {
		if e.Seq != i+1 || e.Setup != nil || e.Compaction != nil && e.Compaction.KeepFrom > e.Seq || e.Result != nil && !ids[e.Result.CallID] {
			t.Fatalf("entry %d is %+v", i, e)
		}
		if e.Reply == nil {
			continue
		}
		for _, c := range e.Reply.Calls {
			started := slices.ContainsFunc(history[i:], func(s kerf.Entry) bool { return s.Started != nil && s.Started.CallID == c.ID })
			if c.ID == "" || ids[c.ID] || c.Name == "" || c.Args[0] != '{' || !started || e.Reply.Opaque != nil {
				t.Fatalf("entry %d has the call %+v", i, c)
			}
			ids[c.ID] = true
		}
	}
}

func TestRealFiles(t *testing.T) {
	const firstTurn = `user: "What is in notes.txt?"
model: "I will look." {"command":"cat notes.txt"} {"command":"echo héllo"}
result: "{\"stdout\": \"buy milk\\n\"`
	for name, want := range map[string]struct {
		parts    []string
		messages int
		ending   journal.Ending
	}{
		"ntn-anthropic.txt": {[]string{`userbackground: "The notes say to buy milk.\n\n- Nothing else is listed."` + "\n" + `user: "Thanks"`}, 3, journal.Done},
		"ntn-openai.txt":    {[]string{firstTurn, `model: "It says: buy milk."`}, 5, journal.Done},
		"ntn-killed.txt":    {[]string{firstTurn, `{"command":"sleep 5; echo late"}` + "\nresult: \"Outcome unknown"}, 8, ""},
		"cognit.json":       {[]string{`{"file_path":"notes.txt"}`, `as needed.]" +image` + "\n" + `model: "A red dot."`}, 9, journal.Done},
		"cognit-compacted.json": {
			[]string{`summary]\nThe notes say to buy milk."`, `notes.txt:1: buy milk`, `result: "No files matching`}, 5, journal.Done,
		},
	} {
		t.Run(name, func(t *testing.T) {
			history, warnings, err := importText(t, sample(t, name))
			if err != nil || len(warnings) > 0 {
				t.Fatal(err, warnings)
			}
			checkRules(t, history)
			wantIn(t, seen(history), want.parts...)
			if n, how := len(history.Request().Messages), journal.EndingOf(history[len(history)-1]); n != want.messages || how != want.ending {
				t.Errorf("%d messages, ending %q:\n%s", n, how, seen(history))
			}
			if history[0].Time.IsZero() {
				t.Error("no time")
			}
			saved, _, err := importText(t, "\uFEFF\r\n"+strings.ReplaceAll(sample(t, name), "\n", "\r\n"))
			if err != nil || !reflect.DeepEqual(saved, history) {
				t.Errorf("with a BOM and CRLF: %v\n%s", err, seen(saved))
			}
		})
	}
}

func TestUsageAndThinkingAreKept(t *testing.T) {
	for name, want := range map[string]kerf.Usage{
		"ntn-anthropic.txt": {Input: 500, Output: 100, CacheRead: 4500, CacheWrite: 50}, // the summary's request too
		"ntn-openai.txt":    {Input: 200, Output: 40, CacheRead: 1800},
		"cognit.json":       {},
	} {
		history, _, _ := parse(sample(t, name))
		if got := history.Spend().Usage; got != want || history[1].Reply.Thinking != "The notes will say." {
			t.Errorf("%s: got %+v and %+v", name, got, history[1].Reply)
		}
	}
}

func TestALogCutAtAnyByte(t *testing.T) {
	log := sample(t, "ntn-anthropic.txt")
	entries := 0
	for cut := strings.Index(log, "What"); cut <= len(log); cut++ {
		history, _, err := parse(log[:cut])
		if err != nil || len(history) < entries {
			t.Fatalf("cut at %d: %d entries after %d, and %v", cut, len(history), entries, err)
		}
		checkRules(t, history)
		entries = len(history)
	}
	torn, _, _ := strings.Cut(log, "stdout")
	_, warnings, _ := parse(torn)
	wantIn(t, strings.Join(warnings, "\n"), "line 40 is damaged or cut short")
}

func TestWhatElseNtnWrites(t *testing.T) {
	const start = "=== TURN 1 ===\n--- USER ---\n--- a/file\n=== b\n\n--- ASSISTANT ---\n" + `[{"type":"tool_use","id":"a","name":"x","input":{}}]` + "\n"
	history, warnings, _ := parse(start + "--- TOOL_RESULT ---\n" +
		`[{"type":"tool_result","tool_use_id":"a","content":"{\"error\": \"no\"}"}]` + "\nMax turns reached\n")
	wantIn(t, seen(history), `user: "--- a/file\n=== b"`, "error=true")
	if len(warnings) > 0 {
		t.Error(warnings)
	}
	if history, _, _ = parse(start + "\n--- END_TURN ---\n"); journal.EndingOf(history[len(history)-1]) != journal.Cancelled {
		t.Error("a turn that Ctrl+C ended counts as done")
	}
}

func TestWhatCognitMayHold(t *testing.T) {
	history, warnings, err := parse(`{"session_id":"x","messages":[
		{"role":"user","content":[{"text":"go"},{"type":"image","url":"https://example.com/a.png"}]},
		{"role":"assistant","tool_calls":[{"id":"a","name":"shell","arguments":"{}{}"},{"id":"a","arguments":"[1]"}]},
		{"role":"tool","tool_call_id":"a","content":[{"text":"first"}]},{"role":"tool","tool_call_id":"a","content":[{"text":"second"}]},
		{"role":"other"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	checkRules(t, history)
	wantIn(t, seen(history), `{"unparsed":"{}{}"} {"unparsed":"[1]"}`+"\n"+`result: "first" error=false`+"\n"+`result: "second"`)
	wantIn(t, strings.Join(warnings, "\n"), "message 1: an image was left out", "message 5: it was skipped")
}

func TestRefusedFiles(t *testing.T) {
	for content, want := range map[string]string{
		"":                                   "is not a Kerf journal",
		"# Notes\n--- USER ---\nhi":          "is not a Kerf journal",
		`{"messages":[{"role":"user"}]}`:     "is not a Kerf journal",
		"\x00\xff\xfe":                       "is not a Kerf journal",
		sample(t, "cognit.json")[:300]:       "damaged or cut short",
		sample(t, "ntn-openai.txt")[:80]:     "no message from the user",
		`{"session_id":"x", "messages": []}`: "no message from the user",
	} {
		if _, _, err := importText(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
	huge, err := os.Create(filepath.Join(t.TempDir(), "huge"))
	if err != nil || huge.Truncate(maxImport+1) != nil || huge.Close() != nil {
		t.Fatal("cannot make a sparse file", err)
	}
	if _, _, err := Import(huge.Name()); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}

func FuzzImport(f *testing.F) {
	for _, name := range samples {
		f.Add(sample(f, name))
	}
	f.Add(written(f, "debug", meta, everywhere("x")) + "\n" + markRewind + "\n" + fieldKeptTurns + "0\n" + markUser + "\nagain\n")
	f.Fuzz(func(t *testing.T, source string) {
		history, _, err := parse(source)
		if err != nil {
			return
		}
		checkRules(t, history)
		again, _, err := parse(written(t, "debug", meta, history))
		if err != nil || count(again, isMessage) != count(history, isMessage) {
			t.Fatalf("got %v and\n%swant\n%s", err, seen(again), seen(history))
		}
	})
}
