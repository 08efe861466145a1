package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestWhichModelIsAskedFor(t *testing.T) {
	t.Parallel()
	const key = "=" + dummyKey
	const mine = "[providers.mine]\ntype = 'OpenAI'\nbase_url = 'URL/v1'\n[models.default]\nprovider = 'mine'\nmodel = 'own-model'\n"
	for name, test := range map[string]struct {
		env, args     string
		user, project string
		want          string // the id that is sent, and a field that only its protocol has
	}{
		"the first key":          {env: "OPENAI_API_KEY" + key + " ANTHROPIC_API_KEY" + key, want: "claude-opus-5-6 system"},
		"OpenAI's key":           {env: "OPENAI_API_KEY" + key + " OPENROUTER_API_KEY" + key, want: "gpt-6.2-sol input"},
		"OpenRouter's key":       {env: "OPENROUTER_API_KEY" + key, want: "anthropic/claude-sonnet-5.6 messages"},
		"an alias":               {env: "OPENAI_API_KEY" + key, args: "-m gpt", want: "gpt-6.2-sol input"},
		"an older OpenAI id":     {env: "OPENAI_API_KEY" + key, args: "-m gpt-4o", want: "gpt-4o messages"},
		"a local server":         {args: "-m ollama/qwen3:8b", want: "qwen3:8b messages"},
		"API_BASE, verbatim":     {env: "API_BASE=URL/v1 API_KEY" + key + " MODEL=anthropic/claude-sonnet-4-5", want: "anthropic/claude-sonnet-4-5 messages"},
		"another program's":      {env: "MODEL=theirs API_KEY=theirs THINKING=deep ANTHROPIC_API_KEY" + key, want: "claude-opus-5-6 system"},
		"the prefix":             {env: "KERF_MODEL=haiku ANTHROPIC_API_KEY" + key, want: "claude-haiku-5-5 system"},
		"user beats environment": {env: "KERF_MODEL=haiku", user: mine, want: "own-model messages"},
		"project beats user":     {args: "--trust", user: "model = 'haiku'", project: mine, want: "own-model messages"},
		"flag beats project":     {args: "--trust -m other-model", project: mine, want: "other-model messages"},
		"an entry beats alias":   {args: "-m opus", user: strings.Replace(mine, "default", "opus", 1), want: "own-model messages"},
		"as Windows saves it":    {user: "\uFEFF" + strings.ReplaceAll(mine, "\n", "\r\n\r\n"), want: "own-model messages"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, kerftest.Say("ok"))
			local := strings.NewReplacer("=URL", "="+w.server.URL, "'URL", "'"+w.server.URL).Replace
			w.env = append(w.env, strings.Fields("ANTHROPIC_API_KEY= OPENAI_API_KEY= OPENROUTER_API_KEY= "+local(test.env))...)
			w.settings(local(test.user))
			if test.project != "" {
				w.write("cognit.toml", local(test.project))
			}
			w.run(append(strings.Fields(test.args), "-p", "go")...).exits(0)
			var body map[string]json.RawMessage
			w.must(json.Unmarshal(w.server.Bodies()[0], &body))
			if id, field, _ := strings.Cut(test.want, " "); string(body["model"]) != quote(id) || body[field] == nil {
				t.Errorf("asked for %s, with %s: %t", body["model"], field, body[field] != nil)
			}
		})
	}
}

func TestTrustIsRememberedByContent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("kerf.toml", "model = 'haiku'\n")
	w.run("doctor").exits(0).prints("--trust", "claude-opus-5-6")
	w.run("doctor", "--trust").exits(0).prints("claude-haiku-5-5")
	wantNotIn(t, "doctor", w.run("doctor").prints("claude-haiku-5-5").stdout, "--trust")
	w.write("kerf.toml", "model = 'sonnet'\n")
	w.script(kerftest.Say("ok"))
	w.run("-p", "go").exits(0).warns("kerf.toml is ignored", "--trust", "claude-opus-5-6")
}

func TestMistakesInSettings(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"\n\nmodel = sonnet":               "kerf.toml:3",
		"max_steps = 'ten'":                "kerf.toml:1:13: max_steps cannot be a TOML string; write a whole number",
		"thinking = 'deep'":                "write true or false",
		"allow = 3":                        "write a list",
		"mcp_wait = '5s'":                  "write a number",
		"sandbox = 'jail'":                 "auto, os, docker, none",
		"max_cost = -1":                    "max_cost",
		"deny = ['run_shell(']":            "deny",
		"[models.default]\nprovider = 'x'": "[providers.x]",
		"[[hooks]]\ncommand = 'true'":      "when",
		strings.Repeat("#\n", 1<<20):       "limit",
	} {
		w := newWorld(t)
		w.settings(content)
		w.run("-p", "go").exits(2).warns(want)
	}
	w := newWorld(t, kerftest.Say("ok"))
	w.settings("flavor = 'haiku'\neffort = 'LOW'")
	w.run("-p", "go").exits(0).warns("kerf.toml:1: unknown key flavor")
	wantIn(t, "the request", string(w.server.Bodies()[0]), `"effort":"low"`)
}

func TestDoctorAndModels(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setenv("KERF_MAX_TOKENS", "999")
	w.settings("effort = 'high'\n[models.cheap]\nprovider = 'ollama'\nmodel = 'tiny'\n")
	flat := func(r ran) string { return strings.Join(strings.Fields(r.exits(0).stdout), " ") }
	wantIn(t, "doctor", flat(w.run("doctor", "--net", "on")), "effort high "+w.path("~/.config/kerf/kerf.toml"),
		"max_tokens 999 $KERF_MAX_TOKENS", "net on flag", "ANTHROPIC_API_KEY present", "GEMINI_API_KEY not set", "Sandbox")
	wantIn(t, "models", flat(w.run("models")), "anthropic/claude-opus-5-6 opus 1000000 128000 4 20 0.2 5", "ollama/tiny cheap unknown",
		"openai/gpt-5.5-pro 1050000 128000 30 180 30 30")
	w.run("completion", "bash").exits(0).prints("__start_kerf")
	w.run("--version").exits(0).prints("kerf version ")
}

func TestInstructions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("read_file", `{"path":"deep/er/x.txt"}`), kerftest.Call("read_file", `{"path":"deep/y.txt"}`), kerftest.Say("ok"))
	w.must(os.Mkdir(w.path(".git"), 0o755))
	for name, content := range map[string]string{
		"~/.config/kerf/AGENTS.md": "rule 1", "AGENTS.md": "\uFEFFrule 2\r\n", "sub/CLAUDE.md": "rule 3",
		"sub/deep/agents.md": "rule 4", "sub/deep/er/x.txt": "x", "sub/deep/y.txt": "y", "sub/other/AGENTS.md": "elsewhere",
		"~/base.md": "You are a test.", "~/.ssh/id": "private",
	} {
		w.write(name, content)
	}
	w.must(os.Symlink(w.path("~/.ssh/id"), w.path("sub/deep/er/AGENTS.md")))
	w.setenv("KERF_SYSTEM_MD", w.path("~/base.md"))
	w.run("-p", "-C", "sub", "go").exits(0).warns("AGENTS.md is skipped")

	system, last := w.request(0).System, -1
	for n := 1; n <= 3; n++ {
		at := strings.Index(system, fmt.Sprintf("\nrule %d\n", n))
		if at <= last {
			t.Errorf("rule %d is missing or out of order in:\n%s", n, system)
		}
		last = at
	}
	if !strings.HasPrefix(system, "You are a test.\n") || strings.Count(conversation(w.request(-1)), "rule 4") != 1 {
		t.Errorf("system:\n%s\nconversation:\n%s", system, conversation(w.request(-1)))
	}
	wantIn(t, "the second request", conversation(w.request(1)), "rule 4")
	wantNotIn(t, "the last request", system+conversation(w.request(-1)), "elsewhere", "private\n", "You are Kerf")
}

func TestAPromptMayStartLikeACommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"), kerftest.Say("ok"))
	for _, word := range []string{"undo", "help"} {
		w.run("-p", word, "the", "rename").exits(0)
		wantIn(t, "the conversation", conversation(w.request(-1)), word+" the rename")
	}
	w.run("-p", "- fix a\n- fix b").exits(2).warns("put -- in front")
	w.run("completion", "tcsh").exits(2)
}

func TestABareIDGoesToTheDefaultModelsGateway(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("from the vendor"))
	gateway := kerftest.NewServer(kerftest.NewModel(kerftest.Say("from the gateway")))
	defer gateway.Close()
	w.settings("[providers.mine]\napi_key = " + quote(dummyKey) + "\nbase_url = " + quote(gateway.URL+"/v1") + "\n[models.default]\nprovider = 'mine'\nmodel = 'gpt-4o-mini'")
	w.run("-p", "-m", "gpt-4o", "go").exits(0).prints("from the gateway")
	w.run("-p", "-m", "openai/gpt-4o", "go").exits(0).prints("from the vendor")
}

func TestAHookOrRuleThatMatchesNoToolIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.settings("deny = ['runshell']\n[[hooks]]\nwhen = 'before_tool'\ntools = ['Bash', 'edit_*', 'mcp__later__*']\ncommand = 'exit 2'")
	wantNotIn(t, "stderr", w.run("-p", "go").exits(0).warns(`"Bash" matches no tool`, "runshell").stderr, "edit_*", "mcp__later")
}

func TestMentionsAndCommandsBringAFoldersInstructions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("run_shell", `{"command":"true","dir":"d"}`), kerftest.Say("ok"))
	for _, dir := range []string{"a", "b", "c", "d", "e"} {
		w.write(dir+"/AGENTS.md", "rules of "+dir)
		w.write(dir+"/f.txt", "content of "+dir)
	}
	w.run("-p", "see @a/f.txt:2, [@b/f.txt], @c/f.txt's end and @nosuch.txt").exits(0).warns("@nosuch.txt is not attached")
	wantIn(t, "the first request", conversation(w.request(0)), "content of a", "content of b", "content of c", "rules of a")
	wantIn(t, "the second request", conversation(w.request(1)), "rules of d")
	wantNotIn(t, "the second request", conversation(w.request(1)), "rules of e")
}

func TestAValueOfAnotherTypeIsReadAsItIsMeant(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings("net = false\ncontext_window = \"262144\" # é\nmax_tokens = 4e3\nthinking = 'Off'\nmcp_wait = '1.5'\ndeny = 'web_search'\n" +
		"flavor = 1\n[mcp.a]\ncommand = 'x'\nargs = ['é', 80]\nenv = { DEBUG = true }\n")
	w.write(".mcp.json", "// ours\n{\"mcpServers\": {\"b\": {\"command\": \"x\",},},}")
	wantIn(t, "doctor", strings.Join(strings.Fields(w.run("doctor", "--trust").exits(0).stdout), " "), "net off", "context_window 262144",
		"max_tokens 4000", "thinking false", "mcp_wait 1.5", "deny [web_search]", "kerf.toml:7: unknown key flavor", "mcp.a", "mcp.b")
}
