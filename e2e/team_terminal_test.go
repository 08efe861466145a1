//go:build linux

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestTerminalAttachesADroppedImage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("One."), kerftest.Say("Two."), kerftest.Say("Three."))
	w.write("~/Screen Shot.png", pngOf(7, 2))
	w.write("~/it's 9\u202fAM.PNG", pngOf(9, 2))
	c := w.terminal()
	c.paste(w.home + `/Screen\ Shot.png `)
	c.send("what is this?")
	c.rests("One.")
	c.press("and these:")
	c.paste("file://" + w.home + "/Screen%20Shot.png '" + w.home + "/it'\\''s 9\u202fAM.PNG'")
	c.send("")
	c.rests("Two.")
	c.paste(w.home + "/missing.png")
	c.send("")
	c.rests("Three.")
	if got := imageWidths(t, w.request(-1)); len(got) != 3 || got[0] != 7 || got[1] != 7 || got[2] != 9 {
		t.Errorf("the images are %v wide", got)
	}
	wantIn(t, "the conversation", conversation(w.request(-1)), "user: "+w.home+"/missing.png")
}

func TestTerminalQueuesWithTab(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(waitFor("go")), kerftest.Say("First done."), kerftest.Say("Second done."))
	w.write("tests/a", "")
	c := w.terminal()
	c.send("first")
	c.shows("waiting")
	c.press("then run the tests", keyTab)
	c.shows("afterwards: then run the tests")
	w.write("go", "")
	c.rests("First done.", "Second done.")
	wantNotIn(t, "the first turn", conversation(w.request(1)), "run the tests")
	wantIn(t, "the second turn", conversation(w.request(2)), "user: then run the tests\n")
}

func TestTerminalRewindsTheConversationAloneAfterEscEsc(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("One."), writes("a.txt"), kerftest.Say("Two."), kerftest.Say("Three."))
	c := w.terminal()
	c.send("first")
	c.rests("One.")
	c.send("second")
	c.rests("Two.")
	rewind := func(after string) {
		c.press(kittyEsc, kittyEsc)
		c.shows(after, "which prompt?")
		c.press(keyEnter)
		c.shows(after, "Rewind?", "conversation alone")
		c.press(keyDown, keyEnter)
		c.shows(after, "Rewound to before: second", "> second")
		c.press(ctrlU)
	}
	rewind("Two.")
	w.wantFile("a.txt", "new\n")
	w.shell("rm a.txt")
	c.send("/redo")
	c.rests("Redid: second")
	w.wantFile("a.txt", "(missing)")
	rewind("Redid: second")
	c.send("third")
	c.rests("Three.")
	wantIn(t, "the conversation", conversation(w.request(-1)), "first", "third")
	wantNotIn(t, "the conversation", conversation(w.request(-1)), "second", "Two.")
}

func TestABareResumeIsAPickerAndASessionHasItsName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("Older answer."), kerftest.Say("Newer answer."), kerftest.Say("a"), kerftest.Say("b"))
	w.run("-p", "older task").exits(0)
	w.run("-p", "newer task").exits(0)

	c := w.attach(w.command("-r"), 80, 24)
	c.shows("Resume which session?", "newer task", "older task")
	c.press(kittyEsc)
	c.exits(0)
	c = w.attach(w.command("-r", "--plain"), 80, 24)
	c.shows("Resume which session?", "Type a number")
	c.send("")
	c.exits(0)

	c = w.attach(w.command("-r"), 80, 24)
	c.shows("older task")
	c.press(keyDown, keyEnter)
	wantNotIn(t, "the screen", c.rests("Older answer."), "Newer answer.")
	for i, name := range []string{"billing", "Billing Fix"} {
		if i > 0 {
			c = w.terminal("-r", "billing")
			c.rests("Older answer.")
		}
		c.send("/rename " + name)
		c.rests("now called " + name)
		c.send("/exit")
		c.exits(0)
		w.run("-p", "-r", strings.ToLower(name), "go on").exits(0)
		wantIn(t, "the request", conversation(w.request(-1)), "older task", "user: go on")
	}
}

func TestTerminalDeletesOneMarkOfASyllable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("Seen."))
	c := w.terminal()
	c.send("แก้" + keyBackspace + " कि" + keyBackspace + " e\u0301" + keyBackspace + "👍🏽" + keyBackspace + "end")
	c.rests("Seen.")
	wantIn(t, "the message", conversation(w.request(0)), "user: แก क end\n")
}

func TestTerminalRunsAFunctionOfTheUsersShell(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Say("Seen."))
			w.needPrograms(shell)
			path, _ := exec.LookPath(shell)
			w.setenv("SHELL", path)
			w.write("~/."+shell+"rc", "echo welcome\ngreet() { echo \"hello, $1\" >&2; return 3; }\nalias hi='greet alias'\n")
			c := w.terminal()
			c.send(`!greet "it's me"`)
			c.rests("hello, it's me", "exit 3")
			c.send("!hi")
			wantNotIn(t, "the screen", c.rests("hello, alias", "exit 3"), "welcome", "job control")
			c.send("!" + waitFor("never"))
			c.shows("waiting")
			c.press(kittyEsc)
			c.rests("waiting", "stopped")
		})
	}
}

func TestTerminalRunsTheUsersCommandInTheWorkspaceWhateverTheShellDoesAtItsStart(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		for _, start := range []string{"cd ~", "exec sh"} {
			t.Run(shell+" "+start, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				w.needPrograms(shell)
				path, _ := exec.LookPath(shell)
				w.setenv("SHELL", path)
				w.write("~/."+shell+"rc", start+"\n")
				c := w.terminal()
				c.send("!echo once >>made; false")
				c.rests("exit 1")
				w.wantFile("made", "once\n")
			})
		}
	}
}

func TestTerminalShowsASubAgentsStepCostAndAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, callOf("task", "prompt", "check it", "agent", "tester"), sh(waitFor("$HOME/go")), kerftest.Say("The hidden finding."), kerftest.Say("Done."))
	w.write("CLAUDE.md", "Be brief.")
	w.write(".claude/agents/tester.md", "---\ntools: Bash\n---\nYou test.")
	w.write(".claude/commands/ship.md", "Ship it.")
	c := w.terminal("--sandbox", "none", "--yolo")
	c.send("go")
	c.shows("Ask tester check it", "1 step, $0.0", " · Run echo")
	w.write("~/go", "")
	wantNotIn(t, "the screen", c.rests("Ask tester check it · 2 steps, $0.0", "Ctrl+O shows all", "Done."), "hidden finding")
	c.press(ctrlO)
	c.shows("The hidden finding.")
	c.send("/context")
	c.rests("instructions", "CLAUDE.md", "tokens", "command", ".claude/commands/ship.md", "agent", ".claude/agents/tester.md")
	c.send("/add-dir x")
	c.shows("did you mean /mount?")
}

func TestTerminalGivesItsSessionTheFlagsForOneRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch a"), kerftest.Say("Done."))
	w.write("once.toml", "deny = ['run_shell(touch *)']\n")
	w.write("sub/a.txt", "")
	c := w.terminal("-C", "sub", "--config", "once.toml", "--append-system-prompt", "Answer in French.")
	c.send("go")
	c.rests("the deny rule", "Done.")
	wantIn(t, "the system prompt", w.request(0).System, "Answer in French.")
}
