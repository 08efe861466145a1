//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/kerftest"
)

// A webServer is a running `kerf web`.
type webServer struct {
	*world
	process       *process
	origin, token string
}

func (w *world) web(args ...string) webServer {
	w.t.Helper()
	w.endSessionsLater()
	s := webServer{world: w, process: w.start(w.command(append([]string{"web"}, args...)...))}
	eventually(w.t, "the page's address", func() bool { return strings.Contains(s.process.stdout.String(), "\n") })
	first, _, _ := strings.Cut(s.process.stdout.String(), "\n")
	s.origin, s.token, _ = strings.Cut(first, "/#token=")
	if !strings.HasPrefix(s.origin, "http://127.0.0.1:") || len(s.token) < 26 {
		w.t.Fatalf("the first line is %q", first)
	}
	return s
}

// ask sends a request with the token. Each pair of headers replaces one.
func (s webServer) ask(method, path, body string, headers ...string) (status int, header http.Header, answer string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.origin+path, strings.NewReader(body))
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, response.Header, string(text)
}

// firstUpdate returns what a page gets first when it follows a session.
func (s webServer) firstUpdate(id string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.origin+"/api/sessions/"+id+"/events", nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultTransport.RoundTrip(request)
	s.must(err)
	defer response.Body.Close()
	var update json.RawMessage
	s.must(json.NewDecoder(response.Body).Decode(&update))
	return string(update)
}

// browse runs a scenario of testdata/web.mjs in Chromium, at the size of a "phone" or a "desktop".
func (s webServer) browse(scenario, size string) {
	s.t.Helper()
	s.needPrograms("node", "chromium")
	modules := os.Getenv("KERF_TEST_NODE_MODULES")
	if _, err := os.Stat(filepath.Join(modules, "playwright-core")); err != nil {
		s.lacking("playwright-core in KERF_TEST_NODE_MODULES")
	}
	script, err := os.ReadFile("testdata/web.mjs")
	s.must(err)
	s.write("~/web.mjs", string(script))
	s.must(os.Symlink(modules, s.path("~/node_modules")))
	chromium, _ := exec.LookPath("chromium")
	settings, _ := json.Marshal(map[string]string{
		"scenario": scenario, "size": size, "origin": s.origin, "token": s.token, "kerf": program,
		"chromium": chromium, "screenshots": os.Getenv("KERF_TEST_SCREENSHOTS"),
	})
	cmd := s.command()
	cmd.Path, _ = exec.LookPath("node")
	cmd.Args = []string{"node", s.path("~/web.mjs")}
	cmd.Stdin = strings.NewReader(string(settings))
	s.t.Log(s.start(cmd).wait().exits(0).prints("finished").stdout)
}

// byTask is a model with a script for each first message, by its first word. Like byStep, it counts the replies so far.
func byTask(scripts map[string][]kerftest.Step) kerf.Model {
	return kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		steps := scripts[strings.Fields(req.Messages[0].Input.Text)[0]]
		for _, message := range req.Messages {
			if message.Reply != nil && len(steps) > 0 {
				steps = steps[1:]
			}
		}
		if len(steps) == 0 {
			return kerf.Reply{Text: "Past the script."}, nil
		}
		return steps[0](req)
	})
}

func TestOnlyTheOwnerGetsIntoThePage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("A private answer."))
	s := w.web("--host", "Laptop.example.com")
	id := w.background("a private task")
	w.run("wait", id).exits(0)
	for _, route := range []string{
		"GET sessions", "POST sessions", "GET sessions/ID/events", "GET sessions/ID/diff", "GET sessions/ID/calls/1/a", "POST sessions/ID/send",
	} {
		method, path, _ := strings.Cut(strings.Replace(route, "ID", id, 1), " ")
		for _, c := range []struct {
			status  int
			headers []string
		}{
			{401, []string{"Authorization", ""}},
			{401, []string{"Authorization", "Bearer " + strings.ToLower(s.token)}},
			{401, []string{"Authorization", "", "Cookie", "token=" + s.token}},
			{403, []string{"Host", "other.example.com"}},
			{403, []string{"Host", "localhost.example.com"}},
			{403, []string{"Origin", "https://other.example.com"}},
			{403, []string{"Origin", "http://127.0.0.1:1"}},
			{403, []string{"Origin", "null"}},
		} {
			if status, _, answer := s.ask(method, "/api/"+path, `{"text":"hi"}`, c.headers...); status != c.status {
				t.Errorf("%s with %q gave %d: %s", route, c.headers, status, answer)
			}
		}
	}
	for _, headers := range [][]string{
		{"Origin", s.origin},
		{"Host", "localhost:8000", "Origin", "http://localhost:8000"},
		{"Host", "laptop.example.com", "Origin", "https://laptop.example.com"},
		{"Origin", "https://laptop.example.com"},
	} {
		_, _, answer := s.ask("GET", "/api/sessions", "", headers...)
		wantIn(t, fmt.Sprint("the list with ", headers), answer, "a private task")
	}
	_, header, page := s.ask("GET", "/", "", "Authorization", "")
	wantIn(t, "the policy", header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	wantNotIn(t, "the page", page+fmt.Sprint(header), s.token, "private", "Set-Cookie", "unsafe-")

	status, _, answer := s.ask("POST", "/api/sessions/"+id+"/send", `{"text":"`+strings.Repeat("x", 4<<20)+`"}`)
	wantIn(t, "the answer to a long message", fmt.Sprint(status, answer), "413", "4 MiB")
	status, _, answer = s.ask("POST", "/api/sessions/"+id+"/shell", `{"text":"touch made"}`)
	wantIn(t, "the answer to a command that the page lacks", fmt.Sprint(status, answer), "404")
	if n := len(w.model.Requests()); n != 1 {
		t.Errorf("the model got %d requests", n)
	}
	w.run("web", "--host", "https://laptop.example.com").exits(2).warns("the name alone")
	w.run("web", "--port", s.origin[len("http://127.0.0.1:"):]).exits(2).warns("another --port")

	s.must(s.process.cmd.Process.Signal(os.Interrupt))
	s.process.wait().exits(0).prints("https://Laptop.example.com/#token=")
	if !w.hasProcess(id) {
		t.Error("the session ended with the page")
	}
}

func TestNoSandboxedCommandReadsTheToken(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		s := w.web()
		search := "env; cat /proc/*/cmdline; grep -r '' " + w.home + "; echo; echo searched"
		w.turn(nil, "("+search+") 2>&1 | grep -a -e "+s.token[:8]+"'[A-Z2-7]\\{18\\}' -e ^searched").exits(0)
		wantIn(t, "the result", w.results()[0], "searched")
		wantNotIn(t, "the result", w.results()[0], s.token)
	})
}

const loginSource = `package shop

import "net/http"

// Login checks a password, and starts a session.
func (s *Server) Login(w http.ResponseWriter, r *http.Request) {
	user, err := s.users.Check(r.FormValue("name"), r.FormValue("password"))
	if err != nil {
		http.Error(w, "wrong name or password", http.StatusUnauthorized)
		return
	}
	s.sessions.Start(w, user)
}
`

const limitSource = `package shop

import "time"

// A Limiter allows each address a few attempts a minute.
type Limiter struct {
	attempts map[string][]time.Time
}

const maxAttempts = 5
`

const limitAnswer = "Logins are now **rate limited** by address.\n\n" +
	"- `Limiter` in `limit.go` counts recent attempts.\n- `Login` refuses the sixth in a minute.\n\n" +
	"```go\nif !s.limiter.Allow(r.RemoteAddr) {\n\treturn // 429\n}\n```\n\n" +
	"| Attempt | Status |\n|---|---|\n| 1 to 5 | `401` |\n| 6 | `429` |\n"

// shop returns a world in which the page has some work to show.
func shop(t *testing.T) *world {
	w := newWorld(t)
	w.dir = filepath.Join(filepath.Dir(w.dir), "shop")
	w.write("login.go", loginSource)
	plan := func(states ...string) kerftest.Step {
		return kerftest.Call("todo", fmt.Sprintf(`{"items":[{"text":"Read the handler","state":%q},{"text":"Add a limiter","state":%q}]}`, states[0], states[1]))
	}
	check := "\tif !s.limiter.Allow(r.RemoteAddr) {\n\t\thttp.Error(w, \"too many attempts\", http.StatusTooManyRequests)\n\t\treturn\n\t}\n"
	w.serve(byTask(map[string][]kerftest.Step{
		"Add": {
			plan("doing", "open"),
			kerftest.Call("read_file", `{"path":"login.go"}`),
			kerftest.Call("ask_user", `{"question":"Limit by address, or by account?","options":["By address","By account"]}`),
			kerftest.Call("write_file", `{"path":"limit.go","content":`+quote(limitSource)+`}`),
			kerftest.Call("edit_file", `{"path":"login.go","old_string":"\tuser, err :=","new_string":`+quote(check+"\tuser, err :=")+`}`),
			kerftest.Call("run_shell", `{"command":"gofmt -l . || echo formatted","host":true}`),
			plan("done", "done"),
			kerftest.Say(limitAnswer),
			kerftest.Call("edit_file", `{"path":"limit.go","old_string":"= 5","new_string":"= 10"}`),
			kerftest.Say("The limit is now ten."),
			sh("sed -i '/^<<<<<<</d; /^=======/,/^>>>>>>>/d' login.go"),
			kerftest.Say("The conflict is resolved."),
		},
		"Speed":   {sh("echo measuring; until [ -e measured ]; do sleep 0.05; done"), sh("sleep 300"), kerftest.Say("The search is faster.")},
		"Upgrade": {kerftest.Call("run_shell", `{"command":"brew upgrade postgresql","host":true}`), kerftest.Say("I left it as it is.")},
		"Split":   {kerftest.Say("1. Move the cart.\n2. Move the orders."), kerftest.Say("Both are moved.")},
		"Fix":     {kerftest.Fail(&kerf.ModelError{Kind: kerf.Unauthorized, Message: "The key has expired."})},
	}))
	return w
}

func TestThePagesJobs(t *testing.T) {
	for _, size := range []string{"phone", "desktop"} {
		t.Run(size, func(t *testing.T) {
			t.Parallel()
			w := shop(t)
			w.web().browse("jobs", size)
			w.wantFile("limit.go", strings.Replace(limitSource, "= 5", "= 10", 1))
			wantIn(t, "login.go", w.read("login.go"), "s.limiter.Allow")
			var stored string
			for _, path := range w.journals() {
				stored += w.read(path)
			}
			wantIn(t, "the journals", stored, "The user answered: By address", `limit.go:10\n\u003e const maxAttempts = 5\nMake it ten.\n\nlogin.go:7`,
				"Not on this machine", `"kind":"steering","text":"Mind the cache."`)
		})
	}
}

func TestThePageWorksFromTheKeyboard(t *testing.T) {
	t.Parallel()
	shop(t).web().browse("keyboard", "desktop")
}

func TestThePageReconnectsWithNothingLostOrDoubled(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("The start of an answer."), kerftest.Say("Second answer."), kerftest.Say("Third answer."))
	release := w.holdBlocks()
	go func() {
		defer close(release)
		for w.read("release") == "(missing)" && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	w.background("first")
	w.web().browse("reconnect", "phone")
	if n := len(w.model.Requests()); n != 3 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestThePageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const markup = `<img src="http://127.0.0.1:1/a" onerror="document.title='run'"><script>document.title='run'</script>`
	w := newWorld(t,
		kerftest.Call("write_file", `{"path":"<img src=x>.html","content":`+quote(markup+"\u202e\n")+`}`),
		sh("cat *.html"),
		kerftest.Say(markup+"\n\n![a chart](http://127.0.0.1:1/b) [run](javascript:alert(1)) [docs](https://example.com/docs)\n\n```\"><b>\n"+markup+"\n```\n"+
			strings.Repeat("> ", 500)+"deep"))
	w.run("-p", markup).exits(0)
	w.web().browse("text", "desktop")
}

func TestThePageKeepsAClickOnAListThatChangesMeanwhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(waitFor("measured")), sh("sleep 300"))
	w.background("Speed up the search")
	w.web().browse("heldClick", "desktop")
}

func TestThePageShowsAMessageThatWasHandedBackBeforeItCame(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")), kerftest.Say("Other."))
	w.run("stop", w.steered("mind the cache")).exits(0)
	w.web().browse("missed", "phone")
}

func TestThePageShowsEachChangedFileAndFitsLongNames(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	outside := w.path("~/" + strings.Repeat("a_long_name/", 12) + "file")
	w.serve(byTask(map[string][]kerftest.Step{
		"Odd":   {sh(`echo text >a.txt; touch empty; ln -s a.txt link; printf 'a\0b' >picture`), kerftest.Say("Made.")},
		"Write": {kerftest.Call("write_file", `{"path":`+quote(outside)+`,"content":"x"}`)},
	}))
	w.run("wait", w.background("--worktree", "Odd files")).exits(0)
	w.background("Write outside")
	w.web().browse("oddFiles", "phone")
}

func TestThePageKeepsACommentThatIsBeingWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("echo first >a.txt; echo second >b.txt"), sh(holdUntil("go")+"; echo later >c.txt"), kerftest.Say("Done."), kerftest.Say("Noted."))
	w.background("the task")
	w.awaitFile("held")
	w.web().browse("comments", "desktop")
}

func TestThePageShowsALongSessionAndALongDiff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(`seq 5000 | sed 's/.*/var name& = call(&, "text") \/\/ line &/' > long.go`), kerftest.Say("Written."))
	w.run("-p", "the long diff").exits(0)
	long := sessions.NewStore(w.path("~/.local/state/kerf/sessions"), w.dir).New()
	entries := []kerf.Entry{{Input: &kerf.Input{Text: "the long session"}}}
	for step := range 2000 {
		call := kerf.Call{ID: fmt.Sprint("call", step), Name: "run_shell", Args: fmt.Appendf(nil, `{"command":"echo %d"}`, step)}
		output := kerf.Output{Text: strings.Repeat(fmt.Sprintln("output of step", step), 100), ExitCode: new(0)}
		entries = append(entries,
			kerf.Entry{Reply: &kerf.Reply{Text: fmt.Sprintf("Step **%d**.", step), Calls: []kerf.Call{call}}},
			kerf.Entry{Result: &kerf.Result{CallID: call.ID, Output: output}})
	}
	w.must((&kerf.Agent{Journal: long.Journal}).Record(entries...))
	w.must(long.Close())
	w.web().browse("long", "desktop")
}
