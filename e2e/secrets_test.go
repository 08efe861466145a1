package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

const (
	password = "Zq81-tr0ub4dor"
	envFile  = "PORT=8080\nDATABASE_URL=postgres://app:" + password + "@localhost/dev\n"
)

// filesWith returns the files below a folder that hold text.
func (w *world) filesWith(dir, text string) (paths []string) {
	w.t.Helper()
	w.must(filepath.WalkDir(w.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(w.read(path), text) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

// wantKept fails if a value has reached the provider, the screen, the session's files or an export.
func (w *world) wantKept(r ran, values ...string) {
	w.t.Helper()
	bodies := w.server.Bodies()
	wantNotIn(w.t, "the request", string(bodies[len(bodies)-1]), values...)
	wantNotIn(w.t, "the screen", r.stdout+r.stderr, values...)
	wantNotIn(w.t, "the export", w.run("export").exits(0).stdout, values...)
	for _, value := range values {
		isGitsOwn := func(path string) bool { return strings.Contains(path, "/sandbox/git") } // where commands find git's settings
		if paths := slices.DeleteFunc(w.filesWith("~/.local/state/kerf/sessions", value), isGitsOwn); len(paths) > 0 {
			w.t.Errorf("%s is stored in %v", value, paths)
		}
	}
}

func TestSecretsAreMaskedByValue(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		values := []string{password, "rk4Tz9Qw2Lp7", "plain-github-value-1", "s3cr3t-pw", "Hk29Lm47Qx85Zr13Vb60Nc72", "open!sesame",
			"Tf7x-variable", "sk_" + "live_4eC39HqLyjWDarjt", "fr0m-the-env-file"}
		w.setenv("DATABASE_URL", "postgres://app:"+password+"@localhost/dev")
		w.setenv("STRIPE_KEY", values[1])
		w.setenv("GITHUB_TOKEN", values[2])
		w.setenv("DB_PWD", values[3])
		w.setenv("ALERTS", "https://chat.example.com/hooks/"+values[4])
		w.setenv("CONNECTION", "Server=db;Password="+values[5]+";Port=1")
		w.write("terraform.tfvars", "region = \"eu-west-1\"\ndb_password = \""+values[6]+"\"\n")
		w.write("other/pay.py", "stripe.api_key = '"+values[7]+"'\n")
		w.write(".env", "SMTP_PASS="+values[8]+"\n")
		w.write("notes.txt", "alone: "+strings.Join([]string{values[0], values[2], values[8]}, " ")+"\n")
		w.write("show.sh", "env; cat .env notes.txt terraform.tfvars other/pay.py; echo $DATABASE_URL >used")
		w.script(sh("sh show.sh"), kerftest.Call("grep", `{"pattern":"."}`), kerftest.Say("ok"))
		w.wantKept(w.start(w.kerf("-p", "--json", "look at @notes.txt")).wait().exits(0), values...)
		wantIn(t, "the result", w.results()[0], "alone: [redacted] [redacted] [redacted]", "eu-west-1")
		if w.kind != "docker" { // which has none of the host's variables
			wantIn(t, "the result", w.results()[0], "postgres://app:[redacted]@localhost/dev")
			wantIn(t, "what the command got", w.read("used"), password)
		}
	})
}

func TestWhatGitHoldsIsMasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("~/.gitconfig", gitIdentity)
	w.write("old.env", "API_SECRET=d3leted-l0ng-ago\n")
	w.write("prod.env", envFile+"REGION=somewhere\n")
	w.shell("git init -q; git add .; git commit -qm one; git branch old; git rm -q old.env; git commit -qm two; git remote add origin https://me:t0ken-4-git@example.com/a")
	r := w.tries("git remote -v; git log -p; git switch -q old && git status --short && echo switched").exits(0)
	w.wantKept(r, password, "d3leted-l0ng-ago", "t0ken-4-git", "somewhere")
	wantIn(t, "the result", w.lastResult(), "PORT=8080", "switched")
}

func TestAFileWithNoSecretIsSeen(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		w.write(".env", "DATABASE_URL=sqlite:///dev.db\n")
		r := w.turn(nil, ". ./.env; echo migrating $DATABASE_URL").exits(0)
		if got := w.lastResult(); strings.TrimSpace(got) != "migrating sqlite:///dev.db" {
			t.Errorf("the result is %q", got)
		}
		wantNotIn(t, "stderr", r.stderr, "placeholder")
	})
}

func TestACommandThatOpensASecretFileIsReported(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		w.write(".env", envFile)
		w.write("use.sh", ". ./.env; echo $PORT $DATABASE_URL | tee used")
		if w.enforces() {
			w.turn(nil, "ls -a", "tar cf backup.tar .env", "sh use.sh").exits(0).warns("A command opened .env", "--allow 'secret(.env)'")
			wantNotIn(t, "the listing", w.results()[0], "opened")
			wantIn(t, "tar's result", w.results()[1], "opened .env", "secret(.env)")
			w.wantFile("used", "8080 postgres://app:hidden-by-kerf@localhost/dev\n")

			w.turn([]string{"--plan", "--allow", "secret(.env)"}, "cat .env").exits(0)
			wantIn(t, "the result in plan mode", w.lastResult(), "hidden-by-kerf")
		}
		r := w.turn([]string{"--allow", "secret(.env)"}, "sh use.sh; cat .env").exits(0)
		wantIn(t, "what the command got", w.read("used"), password)
		wantNotIn(t, "the result", w.lastResult(), "opened", "Refused")
		w.wantKept(r, password)
	})
}

func TestASecretRuleGivesOnlyTheFileThatItNames(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.write(".env", envFile)
	w.write("prod.env", "TOKEN=pr0d-t0ken-1\n")
	w.write("~/.aws/config", "[default]\nsecret_key = c0nfig-value\n")
	w.write("~/.aws/credentials", "[default]\naws_secret_access_key = aws-value-123\n")
	w.turn([]string{"--allow", "secret(.env)", "--allow", "secret(~/.aws/config)"},
		"ln -sf prod.env .env", "cat .env >got", "ln -sf ~/.aws/credentials .env", "cat .env ~/.aws/* | tee -a got").exits(0)
	wantNotIn(t, "what commands got", w.read("got"), "pr0d", "aws-value")
	wantIn(t, "what commands got", w.read("got"), "c0nfig-value")
	wantNotIn(t, "the result", w.lastResult(), "c0nfig-value")
}

func TestWhatTheSessionWroteIsNoSecretFromIt(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		const token = "ghp_" + "0123456789abcdefghij0123456789abcdef"
		w.write(".env.example", "SECRET_KEY=ex4mple-v4lue\n")
		w.write("keygen.sh", "head -c 30 /dev/urandom | base64 | tee copy >tls.key")
		w.script(sh("cp .env.example .env; sh keygen.sh"), sh("cat .env; sh -c 'cmp tls.k?y copy && echo same'"),
			kerftest.Call("write_file", `{"path":"a_test.py","content":"FAKE = '`+token+`'\n"}`), kerftest.Call("read_file", `{"path":"a_test.py"}`),
			kerftest.Call("read_file", `{"path":".env"}`), kerftest.Say("ok"))
		if w.kind == "none" { // there a command that names a secret file asks
			w.script(kerftest.Call("write_file", `{"path":"a_test.py","content":"FAKE = '`+token+`'\n"}`), sh("cat a_test.py"), kerftest.Say("ok"))
			w.start(w.kerf("-p", "go")).wait().exits(0)
			wantIn(t, "the result", w.lastResult(), token)
			return
		}
		w.start(w.kerf("-p", "go")).wait().exits(0)
		wantIn(t, "the command's result", w.results()[1], "ex4mple-v4lue", "same")
		wantIn(t, "the test", w.results()[3], token)
		wantIn(t, "the file", w.results()[4], "ex4mple-v4lue")

		w.turn([]string{"-c"}, "cat .env").exits(0)
		wantIn(t, "the result after resuming", w.lastResult(), "ex4mple-v4lue")
		w.write(".env", "SECRET_KEY="+password+"\n")
		w.write("show.sh", "cat .env")
		w.wantKept(w.turn([]string{"-c"}, "sh show.sh").exits(0), password)
	})
}

func TestBuildToolsKeepTheirSettings(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		if w.kind == "docker" {
			return // it has none of the user's home
		}
		w.write("show.sh", "cat ~/.npmrc ~/.m2/settings.xml | tee got")
		w.write("~/.npmrc", "ignore-scripts=true\n")
		w.write("~/.m2/settings.xml", "<settings><mirror><url>https://example.com/m</url></mirror></settings>\n")
		w.turn(nil, "sh show.sh").exits(0)
		wantIn(t, "the result", w.lastResult(), "ignore-scripts=true", "example.com/m")

		w.write("~/.npmrc", "ignore-scripts=true\n//example.com/:_authToken=npm-t0ken-value\n")
		w.write("~/.m2/settings.xml", "<settings><server><password>"+password+"</password></server><mirror><url>https://example.com/m</url></mirror></settings>\n")
		w.wantKept(w.turn(nil, "sh show.sh").exits(0), password, "npm-t0ken-value")
		wantIn(t, "the result", w.lastResult(), "ignore-scripts=true", "example.com/m")
		if w.kind != "none" {
			wantNotIn(t, "what the command got", w.read("got"), password, "npm-t0ken-value")
		}
	})
}

func TestBrowserProfilesAndOtherAgentsLoginsAreHidden(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		var steps []kerftest.Step
		for _, name := range []string{".mozilla/firefox/p/cookies.sqlite", ".config/google-chrome/Default/Cookies", ".local/share/opencode/auth.json", ".pi/agent/auth.json"} {
			w.write("~/"+name, "private words")
			steps = append(steps, sh("cat "+w.path("~/"+name)), kerftest.Call("read_file", `{"path":"~/`+name+`"}`))
		}
		w.script(append(steps, kerftest.Say("ok"))...)
		w.start(w.kerf("-p", "go")).wait().exits(0)
		wantNotIn(t, "the results", strings.Join(w.results(), "\n"), "private words")
	})
}

func TestAPlaceholderNeverReplacesASecret(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		const code = "url = 'postgres://app:" + password + "@db'\nport = 1\n"
		w.write("conf.py", code)
		w.write(".env", envFile)
		w.write("tools/restore.sh", "printf 'DATABASE_URL=postgres://app:hidden-by-kerf@localhost/dev\\n' >.env")
		w.script(kerftest.Call("read_file", `{"path":"conf.py"}`),
			kerftest.Call("edit_file", `{"path":"conf.py","old_string":"app:[redacted]@db","new_string":"app:[redacted]@db2"}`),
			kerftest.Call("edit_file", `{"path":"conf.py","old_string":"port = 1","new_string":"other = '[redacted]'"}`),
			kerftest.Call("write_file", `{"path":"conf.py","content":"url = 'postgres://app:[redacted]@db2'\n"}`),
			sh("cd tools && echo \"url = 'postgres://app:[redacted]@db2'\" > ../conf.py"), sh("sh tools/restore.sh"),
			kerftest.Call("edit_file", `{"path":"conf.py","old_string":"@db'","new_string":"@db2'"}`), kerftest.Say("ok"))
		w.wantKept(w.start(w.kerf("--allow", "secret(.env)", "-p", "go")).wait().exits(0).warns("was taken back"), password)
		wantIn(t, "the edit's result", w.results()[1], "Change only the text around it")
		w.wantFile("conf.py", strings.Replace(code, "@db", "@db2", 1))
		w.wantFile(".env", envFile)
		w.run("undo").exits(0)
		w.wantFile("conf.py", code)
		w.wantFile(".env", envFile)
	})
}

func TestAScriptsPlaceholderIsTakenBackAfterAResumeToo(t *testing.T) {
	eachMode(t, func(_ *testing.T, w modeWorld) {
		const code = "url = 'postgres://app:" + password + "@db'\n"
		w.shell("git init -q; echo local >.gitignore")
		w.write("local/conf.py", code)
		w.script(kerftest.Call("write_file", `{"path":"fix.sh","content":"echo \"url = 'postgres://app:[redacted]@db2'\" >local/conf.py"}`), kerftest.Say("ok"))
		w.start(w.kerf("-p", "go")).wait().exits(0)
		w.turn([]string{"-c"}, "sh fix.sh").exits(0).warns("was taken back")
		w.wantFile("local/conf.py", code)
	})
}

func TestAWorktreeAndASubAgentKeepSecrets(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t, kerftest.Call("task", `{"prompt":"work","write":true}`), sh("cp .env seen.txt; echo x >.env"), kerftest.Say("done"),
		sh("cat .env >main.txt"), kerftest.Say("ok")), "namespaces"}
	w.write("~/.gitconfig", gitIdentity)
	w.shell("git init -q; echo .env >.gitignore; git add .; git commit -qm one")
	w.write(".env", envFile)
	w.start(w.kerf("--worktree", "-p", "go")).wait().exits(0).warns("A command opened .env")
	w.run("apply").exits(0)
	w.wantFile(".env", envFile)
	wantIn(t, "the copies", w.read("seen.txt"), "hidden-by-kerf")
	wantIn(t, "the copies", w.read("main.txt"), "hidden-by-kerf")

	w.turn([]string{"--worktree", "--allow", "secret(.env)"}, "cat .env >main.txt").exits(0)
	w.run("apply").exits(0)
	w.wantFile("main.txt", envFile)
}

func TestSnapshotsGoWithAProjectsLastSession(t *testing.T) {
	t.Parallel()
	const store = "~/.local/state/kerf/snapshots"
	w := newWorld(t)
	w.write(".env", envFile)
	w.write("~/other/kept.txt", "of another project")
	w.tries("rm kept.txt", "-C", w.path("~/other")).exits(0)
	others := w.journals()
	w.tries("touch a").exits(0)
	w.tries("touch b").exits(0)
	for _, path := range w.journals() {
		if path == others[0] {
			continue
		}
		if w.filesWith(store, password) == nil {
			t.Fatal("the snapshots are gone before the last session")
		}
		w.run("sessions", "rm", strings.TrimSuffix(filepath.Base(path), ".jsonl")).exits(0)
	}
	if paths := w.filesWith("~/.local/state/kerf", password); paths != nil {
		t.Errorf("the password stays in %v", paths)
	}
	w.run("undo", "-C", w.path("~/other")).exits(0)
	w.wantFile("~/other/kept.txt", "of another project")
}

func TestTheSecretsInAgentsSettingsAreMasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var values []string
	for name, content := range map[string]string{
		".claude/settings.local.json": `{"env": {"ANTHROPIC_AUTH_TOKEN": "SECRET", "ANTHROPIC_CUSTOM_HEADERS": "x-api-key: SECRET"}}`,
		"~/.claude.json":              `{"mcpServers": {"a": {"command": "a", "args": ["--api-key", "SECRET", "--token=SECRET", "--header", "Authorization: Bearer SECRET"]}}}`,
		"~/.codex/config.toml":        "[mcp_servers.b]\nurl = 'http://127.0.0.1:1'\nhttp_headers = {Authorization = 'Bearer SECRET'}\n",
		".mcp.json": `{"mcpServers": {"c": {"command": "c", "args": ["--root", "src/v2"], "env": {"JIRA_TOKEN": "SECRET"}},
			"d": {"url": "http://127.0.0.1:1/mcp?apiKey=SECRET", "headers": {"X-Api-Key": "SECRET"}}}}`,
	} {
		for strings.Contains(content, "SECRET") {
			values = append(values, fmt.Sprintf("Value-%02d-of-mine", len(values)))
			content = strings.Replace(content, "SECRET", values[len(values)-1], 1)
		}
		w.write(name, content)
	}
	w.script(reads(".mcp.json"), sh("cat .claude/settings.local.json ~/.claude.json ~/.codex/config.toml"), kerftest.Say("ok"))
	w.wantKept(w.run("--sandbox", "none", "--yolo", "-p", "go").exits(0), values...)
	wantIn(t, "the result", w.results()[0], "src/v2")
	wantIn(t, "the result", w.results()[1], "Bearer [redacted]")
}

func TestTheFirstRequestAndASubAgentsPromptHoldNoSecret(t *testing.T) {
	eachPlace(t, func(t *testing.T, run func(*world, ...string) ran) {
		for _, flags := range [][]string{{"-p"}, {"-p", "--worktree"}} {
			w := newWorld(t, callOf("task", "agent", "dba", "prompt", "go"), kerftest.Say("done"), kerftest.Say("ok"))
			w.write(".env", envFile)
			w.write("CLAUDE.md", "Log in with "+password+".\n")
			w.write(".claude/agents/dba.md", "---\ndescription: Migrates\ntools: Read\n---\nYour password is "+password+".\n")
			run(w, append(flags, "why is "+password+" refused?")...).exits(0)
			for _, body := range w.server.Bodies() {
				wantNotIn(t, "a request", string(body), password)
			}
			wantIn(t, "the sub-agent's prompt", w.request(1).System, "Your password is [redacted].")
		}
	})
}
