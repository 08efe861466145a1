package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestExport(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("read_file", `{"path":"page.md"}`), kerftest.Call("write_file", `{"path":"b.txt","content":"new\n"}`),
		kerftest.Say("All done."), sh("touch undone"), kerftest.Say("Touched."))
	w.run("export").exits(2).warns("no session")
	w.write("page.md", "```\n<script>alert(1)</script>\n")
	w.write("dot.png", pngOf(2, 2))
	w.run("-p", "--img", "dot.png", "read it").exits(0)
	w.run("-p", "-c", "touch it").exits(0)
	w.run("undo").exits(0)
	for format, parts := range map[string][]string{
		"md":    {"## User\n\n> read it", "````\n", "```diff\n", "> All done."},
		"HTML":  {"&lt;script&gt;", `src="data:image/png;base64,`, "<ins>+new</ins>", "All done."},
		"debug": {"=== TURN 1 ===\n--- USER ---\nread it", "<script>alert(1)</script>", "--- END_TURN ---"},
	} {
		wantNotIn(t, format, w.run("export", "--format", format).exits(0).prints(parts...).stdout, "touch it", "Touched.")
	}
	w.run("export", "--format", "pdf").exits(2).warns("md, html, debug")
}

func TestTheDebugLogIsWrittenAsTheTurnRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var midTurn string
	w.script(sh("seq 500"), func(kerf.Request) (kerf.Reply, error) {
		midTurn = w.read("~/log.txt")
		return kerf.Reply{Text: "Counted."}, nil
	}, kerftest.Say("Again."), kerftest.Say("Imported."))
	w.setenv("KERF_DEBUG_LOG", w.path("~/log.txt"))
	w.run("-p", "count").exits(0)
	wantIn(t, "the log in mid-turn", midTurn, `"command": "seq 500"`, `\n250\n251\n`, `--- USAGE: {"model":"anthropic/`)
	wantNotIn(t, "the log in mid-turn", midTurn, "END_TURN")
	w.run("-p", "-c", "once more").exits(0)
	if log := w.read("~/log.txt"); strings.Count(log, "=== TURN ") != 2 || !strings.Contains(log, "=== TURN 2 ===\n--- USER ---\nonce more\n") {
		t.Errorf("the log is\n%s", log)
	}

	w.write("~/copy.txt", w.read("~/log.txt"))
	w.run("-p", "-r", w.path("~/copy.txt"), "go on").exits(0).warns("Imported")
	wantIn(t, "the request after the import", conversation(w.request(-1)), conversation(w.request(-2)), "model: Again.")
}

func TestACallInACutLogIsNotRunAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("echo once >> tally"), kerftest.Say("done"), kerftest.Say("checked"))
	w.run("-p", "--debug-log", w.path("~/log.txt"), "go").exits(0)
	cut, _, _ := strings.Cut(w.read("~/log.txt"), "tool_use_id")
	w.write("~/log.txt", cut)
	w.run("-p", "-r", w.path("~/log.txt")).exits(0).prints("checked").warns("cut short")
	w.wantFile("tally", "once\n")
	wantIn(t, "the result", w.results()[0], "Outcome unknown")
}

func TestFilesOfNtnAndCognitResume(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ answer, remembered string }{
		"ntn-anthropic.txt":     {"You are welcome.", "Nothing else is listed."},
		"ntn-openai.txt":        {"It says: buy milk.", "cat notes.txt"},
		"ntn-killed.txt":        {"from Kerf", "Outcome unknown"},
		"cognit.json":           {"A red dot.", "buy milk"},
		"cognit-compacted.json": {"Only milk.", "The notes say to buy milk."},
	} {
		for protocol, model := range protocols {
			t.Run(name+"/"+protocol, func(t *testing.T) {
				w := newWorld(t, kerftest.Say("from Kerf"), kerftest.Say("from Kerf"))
				original, err := os.ReadFile("../internal/store/transcript/testdata/" + name)
				w.must(err)
				w.write(name, string(original))
				w.run("-p", "-m", model, "-r", name).exits(0).prints(test.answer).warns("Imported")
				w.run("-p", "-m", model, "-c", "go on").exits(0).prints("from Kerf")
				wantIn(t, "the request", conversation(w.request(-1)), test.remembered, test.answer, "go on")
				w.wantFile(name, string(original))
			})
		}
	}
}

func TestAnUnknownFileIsNotImported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("notes.txt", "buy milk\n")
	w.run("-p", "-r", "notes.txt").exits(2).warns("notes.txt", "mini-cognit session")
	if journals := w.journals(); len(journals) > 0 {
		t.Errorf("it left %q", journals)
	}
}
