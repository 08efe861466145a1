//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestACPAsksForALogin(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"-m", "sonnet"}} {
		w := newWorld(t)
		w.env = slices.DeleteFunc(w.env, func(pair string) bool {
			return strings.Contains(pair, "_API_KEY=") || strings.Contains(pair, "_BASE_URL=")
		})
		e := w.editor(flags...)
		const newParams = `{"cwd":"$DIR","mcpServers":[]}`
		wantIn(t, "the methods", e.call("initialize", `{"protocolVersion":1}`), `"id":"login"`, "kerf login")
		wantIn(t, "the methods", e.call("initialize", `{"protocolVersion":1,"clientCapabilities":{"auth":{"terminal":true}}}`), `"type":"terminal"`, `["--login"]`)
		wantIn(t, "a session without a key", e.call("session/new", newParams), "(-32000)", "kerf login")
		wantIn(t, "a login too soon", e.call("authenticate", `{"methodId":"login"}`), "(-32000)")

		c := w.attach(w.command(slices.Concat([]string{"acp"}, flags, []string{"--login"})...), 80, 24)
		c.shows("Which one?")
		c.send("anthropic")
		c.shows("Which one?", "key")
		c.send(dummyKey)
		c.exits(0)
		wantNotIn(t, "the login", e.call("authenticate", `{"methodId":"login"}`), "error")
		wantIn(t, "the session", e.call("session/new", newParams), "sessionId")
	}
}

func TestACPSetsTheEffortUndoesAndTitlesACommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("echo a: b >made.txt"), kerftest.Say("Made."))
	e := w.editor().open()
	options := e.call("session/set_config_option", `{"sessionId":"$ID","configId":"thought_level","value":"low"}`)
	wantIn(t, "the options", options, `"category":"thought_level"`, `"currentValue":"low"`)
	e.prompt("end_turn", "make it")
	wantIn(t, "the request", string(w.server.Bodies()[0]), `"effort":"low"`)
	wantIn(t, "the updates", e.shown(), "\"title\":\"`echo a: b ")

	e.prompt("end_turn", "/undo")
	wantIn(t, "the answer", e.said("agent_message_chunk"), "Undid: make it", "removed made.txt")
	w.wantFile("made.txt", "(missing)")
	e.prompt("end_turn", "/redo")
	w.wantFile("made.txt", "a: b\n")
	wantIn(t, "a slip", e.call("session/prompt", promptParams("/udno")), "did you mean /undo?")
	if n := len(w.server.Bodies()); n != 2 {
		t.Errorf("the model got %d requests", n)
	}
}
