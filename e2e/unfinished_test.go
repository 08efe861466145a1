package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

const qwenCall = "<function=write_file>\n<parameter=path>\nmade\n</parameter>\n</function>"

var strayCalls = []kerf.Call{{Name: "write_file", Args: []byte(`{"path":"made","content":""}`)}}

func TestAReplyThatIsNoAnswerIsSentBackAndThenFails(t *testing.T) {
	t.Parallel()
	for cause, c := range map[string]struct {
		reply kerf.Reply
		model string
		code  int
	}{
		"it was empty":         {kerf.Reply{}, "sonnet", 1},
		"call written as text": {kerf.Reply{Text: "I will write it.\n" + qwenCall}, protocols["chat"], 1},
		"written as text":      {kerf.Reply{Thinking: "Write it.\n" + qwenCall, Text: "Writing."}, "gpt-5.5", 1},
		"the finish reason":    {kerf.Reply{Text: "Half a", Calls: strayCalls, Stop: kerf.StopBroken}, protocols["chat"], 1},
		"content filter":       {kerf.Reply{Text: "Half a", Stop: kerf.StopRefusal}, protocols["chat"], 1},
		"repeated one phrase":  {kerf.Reply{Text: strings.Repeat("I will fix it. ", 1500)}, "sonnet", 3},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			bad, look := kerftest.Reply(c.reply), kerftest.Call("list_dir", "{}")
			w := newWorld(t, slices.Concat([]kerftest.Step{look, bad, bad, look}, slices.Repeat([]kerftest.Step{bad}, 4), []kerftest.Step{kerftest.Say("done")})...)
			_, result := w.run("-p", "--json", "-m", c.model, "go").exits(c.code).events()
			wantIn(t, "the error", *result.Error, cause)
			told := conversation(w.request(-1))
			if wantIn(t, "the conversation", told, cause); len(w.model.Requests()) != 8 || len(told) > 5000 {
				t.Errorf("%d requests, the last of %d bytes", len(w.model.Requests()), len(told))
			}
			if r := w.run("-p", "-c").exits(0); r.stdout != "done\n" {
				t.Errorf("stdout is %q", r.stdout)
			}
			w.wantFile("made", "(missing)")
		})
	}
}

func TestTheCallsOfARefusedReplyNeverRun(t *testing.T) {
	t.Parallel()
	for _, model := range protocols {
		w := newWorld(t, kerftest.Reply(kerf.Reply{Thinking: "Hm.", Text: "Here", Calls: strayCalls, Stop: kerf.StopRefusal}), kerftest.Say("done"))
		w.run("-p", "-m", model, "--check", "false", "go").exits(1).warns("refused")
		w.run("-p", "-c", "--check", "true").exits(0).prints("done")
		w.wantFile("made", "(missing)")
	}
}

func TestQuotedMarkupIsAnAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("Qwen writes:\n```\n"+qwenCall+"\n```"))
	w.run("-p", "go").exits(0).prints(qwenCall)
}

func TestASubAgentsEmptyReplyIsSentBackToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("task", `{"prompt":"look"}`), kerftest.Say(""), kerftest.Say("findings"), after("findings", kerftest.Say("done")))
	w.run("-p", "go").exits(0)
}

func TestHooksApprovalAndTheJournalSeeTheCorrectedCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("Write", `{"file_path":"a.json","content":{"a":1}}`), kerftest.Call("Bash", `{"cmd":"touch b"}`), kerftest.Say("done"))
	w.settings("deny = ['run_shell(touch *)']\n[[hooks]]\nwhen = 'before_tool'\ntools = ['write_file']\ncommand = 'echo $KERF_TOOL $KERF_FILE > hooked'")
	w.run("-p", "go").exits(0).warns("the deny rule run_shell(touch *)")
	w.wantFile("a.json", "{\n  \"a\": 1\n}\n")
	w.wantFile("hooked", "write_file a.json\n")
	wantIn(t, "the journal", w.read(w.journals()[0]), `"name":"run_shell","args":{"command":"touch b"}`)
}

func TestEndOfTurnHooksDoNotRunInPlanMode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("a plan"), kerftest.Say("done"))
	w.settings("[[hooks]]\nwhen = 'turn_end'\ncommand = 'echo ran >> hooked'")
	w.run("-p", "--plan", "go").exits(0)
	w.run("-p", "go").exits(0)
	w.wantFile("hooked", "ran\n")
}
