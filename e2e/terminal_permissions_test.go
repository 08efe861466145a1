//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestAGrantLastsForTheProjectUntilItIsTakenBack(t *testing.T) {
	t.Parallel()
	ok := kerftest.Say("Done.")
	w := newWorld(t, sh("echo one >>data/big"), ok, sh("echo two >>data/big"), kerftest.Say("Granted."),
		sh("echo three >>../data/big"), ok, sh("echo four >>data/big"), ok)
	w.settings("undo_budget = 1\ndeny = ['run_shell(deploy *)']")
	w.shell("git init -q; mkdir data sub; head -c 2000000 /dev/zero >data/big")
	c := w.terminal()
	c.send("go")
	c.shows("Let commands change")
	c.answer("n")
	c.rests("Undo cannot cover data/big", "/allow", "write(data)", "Done.")
	c.send("/allow write(data)")
	c.rests("Granted for this project")
	c.send("again")
	c.rests("Granted.")
	c.send("/exit")
	c.exits(0)

	w.run("-p", "-C", "sub", "--sandbox", "none", "--allow", "run_shell", "go").exits(0)
	c = w.terminal()
	c.send("/permissions")
	c.rests("deny", "run_shell(deploy *)", "~/.config/kerf/kerf.toml", "allow", "/data)")
	c.send("/permissions revoke write(" + w.path("data") + ")")
	c.rests("Taken back")
	c.send("/exit")
	c.exits(0)
	w.run("-p", "go").exits(0).warns("--allow 'write(data)'")
	w.shell("test \"$(tr -d '\\0' <data/big | xargs)\" = 'two three'")
}

func TestWithNothingToHoldCommandsAGrantIsAskedForOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("ls"), sh("touch a"), sh("touch b"), kerftest.Say("Done."))
	w.settings("undo_budget = 1")
	w.shell("mkdir data; head -c 2000000 /dev/zero >data/big")
	c := w.terminal("--sandbox", "none", "--allow", "run_shell")
	c.send("go")
	c.shows("touch a", "undo cannot cover data/big", "write(data)", "this project")
	c.answer("y")
	c.rests("Done.")
	w.wantFile("b", "")
}

func TestAFolderOutsideCostsOneQuestion(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.shell("git init -q ~/lib; mkdir ~/lib/src ~/other")
		inLibrary := sh("touch ~/lib/src/a && touch ~/lib/b")
		inNew := sh("mkdir -p ~/reports/new")
		elsewhere := sh("touch ~/other/a")
		w.script(inLibrary, inLibrary, inNew, inNew, elsewhere, elsewhere, sh("touch ~/loose"), kerftest.Say("Done."))
		c := w.attach(w.kerf(), 200, 50)
		c.shows("sandbox  ")
		c.send("go")
		c.shows("Let commands change", "write("+w.path("~/lib")+")", "this project")
		c.answer("a")
		c.shows("write(" + w.path("~/reports") + ")")
		c.answer("y")
		c.shows("write(" + w.path("~/other") + ")")
		c.answer("n")
		c.rests("Done.")
		results := w.results()
		wantIn(t, "the first result", results[0], "run the command again")
		wantNotIn(t, "the results", strings.Join(results[:6], "\n"), "host: true")
		wantIn(t, "the result after a no", results[5], "refused")
		w.shell("test -e ~/lib/b -a -d ~/reports/new -a ! -e ~/other/a -a ! -e ~/loose")
		c.send("/exit")
		c.exits(0)

		w.turn(nil, "touch ~/lib/c", "touch ~/reports/c").exits(0)
		w.shell("test -e ~/lib/c -a ! -e ~/reports/c")
		wantIn(t, "the result with no one to ask", w.lastResult(), "--allow 'write("+w.path("~/reports")+")'")
	})
}

func TestWhatUndoCannotCoverCostsOneQuestion(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t, sh("echo x >videos/1"), sh("echo x >videos/1"), kerftest.Say("Done.")), "namespaces"}
	w.settings("undo_budget = 1")
	w.shell("mkdir videos; head -c 2000000 /dev/urandom >videos/1")
	c := w.attach(w.kerf(), 200, 50)
	c.shows("sandbox  ")
	c.send("go")
	c.shows("Let commands change", "undo cannot cover", "write(videos)")
	c.answer("y")
	c.rests("Done.")
	w.wantFile("videos/1", "x\n")
}

func TestDockerAsksForAPortOfTheUsers(t *testing.T) {
	w := newDockerWorld(t)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, "my own server") }))
	defer server.Close()
	address := server.Listener.Addr().String()
	fetch := sh("printf 'GET / HTTP/1.0\\r\\n\\r\\n' | nc " + strings.Replace(address, ":", " ", 1) + " || echo " + address + ": connection refused")
	w.script(fetch, fetch, kerftest.Say("Done."))
	c := w.attach(w.command(), 200, 50)
	c.shows("sandbox  ")
	c.send("go")
	c.shows("Connect to", "net("+address+")")
	c.answer("y")
	c.rests("Done.")
	wantIn(t, "the second result", w.results()[1], "my own server")
}
