package e2e

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func site(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestWebSearch(t *testing.T) {
	t.Parallel()
	url := site(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<div id="links"><div class="result web-result"><h2><a class="result__a"
			href="//duckduckgo.com/l/?uddg=https%%3A%%2F%%2Fexample.org%%2Fa&rut=1">About %s</a></h2>
			<a class="result__snippet">A snippet.</a></div></div>`, r.FormValue("q"))
	})
	w := newWorld(t, kerftest.Call("web_search", `{"query":"saws"}`), kerftest.Say("ok"), kerftest.Say("ok"))
	w.settings("search_url = " + quote(url+"/html/"))
	w.run("-p", "go").exits(0)
	wantIn(t, "the result", w.results()[0], "About saws", "https://example.org/a", "A snippet.")

	w.settings("web = false")
	w.run("-p", "go").exits(0)
	wantNotIn(t, "the tools", string(w.server.Bodies()[2]), "web_search", "read_url")
}

func TestReadURLNeedsApprovalForALocalAddress(t *testing.T) {
	t.Parallel()
	var strayVisits atomic.Int64
	stray := site(t, func(http.ResponseWriter, *http.Request) { strayVisits.Add(1) })
	url := site(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, stray, http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
		fmt.Fprint(w, "<nav>Menu</nav><h1>Caf\xe9</h1><script>evil()</script><p><a href='/next'>Next</a></p>")
	})
	get := func(url string) kerftest.Step { return kerftest.Call("read_url", `{"url":"`+url+`"}`) }
	w := newWorld(t, get(url), get(url+"/away"), get(stray), kerftest.Say("ok"))
	w.settings("allow = ['read_url(" + strings.TrimPrefix(url, "http://") + ")']")
	w.run("-p", "go").exits(0).warns("needs approval")
	wantIn(t, "the page", w.results()[0], "# Café", "[Next]("+url+"/next)")
	wantNotIn(t, "the page", w.results()[0], "Menu", "evil")
	if strayVisits.Load() > 0 {
		t.Error("an address that no one approved was visited")
	}
}

func pngOf(width, height int) string {
	var b bytes.Buffer
	_ = png.Encode(&b, image.NewGray(image.Rect(0, 0, width, height))) // a buffer takes every write
	return b.String()
}

// imageWidths returns the width of each image in a request.
func imageWidths(t *testing.T, req kerf.Request) (widths []int) {
	t.Helper()
	for _, message := range req.Messages {
		var images []kerf.Image
		if message.Input != nil {
			images = message.Input.Images
		} else if message.Result != nil {
			images = message.Result.Images
		}
		for _, each := range images {
			config, _, err := image.DecodeConfig(bytes.NewReader(each.Data))
			if err != nil {
				t.Fatal(err)
			}
			widths = append(widths, config.Width)
		}
	}
	return widths
}

func TestImagesOverEachProtocolAndAcrossResume(t *testing.T) {
	t.Parallel()
	for protocol, model := range protocols {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t, kerftest.Call("read_file", `{"path":"named.txt"}`), kerftest.Call("read_file", `{"path":"broken.png"}`),
				kerftest.Say("seen"), kerftest.Say("still seen"), kerftest.Say("blind"))
			w.setenv("DEEPSEEK_API_KEY", dummyKey)
			w.write("wide.png", pngOf(4000, 100))
			w.write("my shot.png", pngOf(20, 20))
			w.write("named.txt", pngOf(30, 30))
			w.write("broken.png", pngOf(30, 30)[:40])
			w.run("-p", "--img", "broken.png", "look").exits(2).warns("broken.png")
			w.run("-p", "-m", model, "--img", "wide.png", `look at @"my shot.png", and mail me@example.org`).exits(0)
			w.run("-p", "-c", "again").exits(0)
			if got := fmt.Sprint(imageWidths(t, w.request(-1))); got != "[2000 20 30]" {
				t.Errorf("images of widths %s", got)
			}
			w.run("-p", "-c", "-m", "deepseek-v4-pro", "and you?").exits(0)
			if got := imageWidths(t, w.request(-1)); got != nil {
				t.Errorf("a model without vision got images of widths %v", got)
			}
		})
	}
}

func TestSkills(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("read_file", `{"path":"~/.codex/skills/deploy/steps.md"}`), kerftest.Say("ok"))
	w.write(".claude/skills/review/SKILL.md", "\uFEFF---\r\nname: review\r\ndescription: Use when: reviewing\r\n---\r\nLook hard at $ARGUMENTS.\r\n")
	w.write("~/.kerf/skills/review/SKILL.md", "---\nname: review\ndescription: The home one\n---\nShadowed.\n")
	w.write("~/.codex/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships it\n---\nFollow steps.md.\n")
	w.write("~/.codex/skills/deploy/steps.md", "Step one.")
	w.write(".cognit/skills/empty/SKILL.md", "")
	w.run("-p", "/review the parser").exits(0).warns("empty/SKILL.md")
	wantIn(t, "the system prompt", w.request(0).System, "Use when: reviewing", "Ships it")
	wantNotIn(t, "the system prompt", w.request(0).System, "The home one", "Look hard", "Follow steps")
	wantIn(t, "the conversation", conversation(w.request(-1)), "Look hard at the parser.", "Step one.")
}

func TestTheReferenceMCPServer(t *testing.T) {
	t.Parallel()
	modules := os.Getenv("KERF_TEST_NODE_MODULES")
	if modules == "" && os.Getenv("KERF_TEST_STRICT") == "" {
		t.Skip("set KERF_TEST_NODE_MODULES to a folder that holds @modelcontextprotocol/server-everything")
	}
	w := newWorld(t, kerftest.Say("untrusted"), kerftest.Call("mcp__every__echo", `{"message":"hello"}`),
		kerftest.Call("mcp__every__echo", `{"message":[5]}`), kerftest.Call("mcp__every__get-sum", `{"a":1,"b":2}`), kerftest.Say("ok"))
	w.setenv("MODULES", modules)
	w.write(".mcp.json", `{"mcpServers":{"every":{"command":"node","args":["${MODULES}/@modelcontextprotocol/server-everything/dist/index.js"]}}}`)
	w.settings("allow = ['mcp__every__echo']\nmcp_wait = 100\n[mcp.dead]\ncommand = 'false'\n")
	w.run("-p", "go").exits(0).warns(".mcp.json is ignored", "dead")
	wantNotIn(t, "the untrusted request", string(w.server.Bodies()[0]), "mcp__")
	w.run("-p", "--trust", "go").exits(0)
	for i, want := range []string{"Echo: hello", "message must be text", "needs approval"} {
		wantIn(t, "a result", w.results()[i], want)
	}
}

// delegating is a model that gives two tasks to sub-agents, which each read a file. child is told of each of their requests.
func delegating(child func(ctx context.Context, name string, step int) error) kerf.Model {
	return kerf.ModelFunc(func(ctx context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		reply := kerf.Reply{Charge: kerf.Charge{Usage: kerf.Usage{Input: 100, Output: 1}}}
		name, step := said(req.Messages[0].Input), len(req.Messages)/2
		var err error
		switch {
		case name == "go" && step == 0:
			reply.Calls = []kerf.Call{{Name: "task", Args: []byte(`{"prompt":"a"}`)}, {Name: "task", Args: []byte(`{"prompt":"b"}`)}}
		case name == "go":
			reply.Text = req.Messages[2].Result.Text + " | " + req.Messages[3].Result.Text
		case step == 0:
			err = child(ctx, name, step)
			reply.Calls = []kerf.Call{{Name: "read_file", Args: []byte(`{"path":"` + name + `"}`)}, {Name: "write_file", Args: []byte(`{"path":"x","content":""}`)}}
		default:
			err = child(ctx, name, step)
			words := strings.Fields(req.Messages[2].Result.Text)
			reply.Text = "found " + words[len(words)-1]
		}
		return reply, err
	})
}

func TestSubAgentsRunTogetherAndCount(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("a", "apple")
	w.write("b", "banana")
	var both sync.WaitGroup
	both.Add(2)
	w.serve(delegating(func(_ context.Context, _ string, step int) error {
		if step == 0 {
			both.Done()
			both.Wait()
		}
		return nil
	}))
	_, result := w.run("-p", "--json", "go").exits(0).prints(`"tool_output"`).events()
	if result.Text != "found apple | found banana" || result.Steps != 6 || result.Usage.Input != 600 {
		t.Errorf("result %+v", result)
	}
	w.wantFile("x", "(missing)")

	w.serve(delegating(func(context.Context, string, int) error { return nil }))
	w.run("-p", "--max-steps", "3", "go").exits(3)
	if n := len(w.server.Bodies()); n != 3 {
		t.Errorf("%d requests under a limit of 3", n)
	}
}

func TestSubAgentsResumeWithTheirParent(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		w := newWorld(t)
		w.write("a", "apple")
		w.write("b", "banana")
		var waiting atomic.Int64
		w.serve(delegating(func(ctx context.Context, _ string, step int) error {
			if step > 0 {
				waiting.Add(1)
				<-ctx.Done()
			}
			return ctx.Err()
		}))
		p := w.start(w.command("-p", "go"))
		eventually(t, "both sub-agents", func() bool { return waiting.Load() == 2 })
		w.must(p.cmd.Process.Signal(signal))
		p.wait()

		w.serve(delegating(func(_ context.Context, name string, step int) error {
			if step == 0 {
				t.Errorf("sub-agent %s began again", name)
			}
			return nil
		}))
		w.run("-p", "-c").exits(0).prints("found apple | found banana")
	}
}

func TestARepositorysSkillsAreFoundFromASubfolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.shell("git init -q; mkdir sub")
	w.write(".kerf/skills/release/SKILL.md", "Tag it, then push.")
	w.run("-p", "-C", "sub", "/release").exits(0)
	wantIn(t, "the conversation", conversation(w.request(0)), "Tag it, then push.")
}
