package permit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// snapshot covers the paths below a root that are not, and do not hold, one of those left out.
type snapshot struct {
	root    string
	leftOut []string
}

func (s snapshot) Whole(context.Context) bool { return true }

func (s snapshot) Covers(_ context.Context, path string) bool {
	return strings.HasPrefix(path+"/", s.root+"/") && !slices.ContainsFunc(s.leftOut, func(name string) bool {
		out := s.root + "/" + name + "/"
		return strings.HasPrefix(path+"/", out) || strings.HasPrefix(out, path+"/")
	})
}

// held returns the policy of the best sandbox, with undo, a mount, and the user's server on port 5432.
func held(t *testing.T) (Policy, string) {
	p, top := fixture(t)
	root := p.Workspace.Root()
	for file := range strings.FieldsSeq(".gitignore data/a.csv dist/app.js pkg/a.go pkg/node_modules/x/i.js nested/.git/HEAD build/keep.c big.bin .git/index.lock ../../tmp/x") {
		if path := filepath.Join(root, file); os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte("data\ndist\nnode_modules\n"), 0o644) != nil {
			t.Fatal("cannot write " + file)
		}
	}
	if err := p.Workspace.Mount(top + "/other"); err != nil {
		t.Fatal(err)
	}
	p.Workspace.ShareTemp(top+"/tmp", "")
	p.Sandbox = Sandbox{Confined: true, HidesSecrets: true, HoldsNetwork: true, OwnProcesses: true, Exposes: func(uint16) bool { return false }}
	p.Undo = snapshot{root, strings.Fields(".git data dist pkg/node_modules nested/.git big.bin")}
	return p, top
}

func TestASandboxAsksOnlyForWhatLeavesOrIsLost(t *testing.T) {
	p, top := held(t)
	commands(t, p, Allow, slices.DeleteFunc(table(t, "deletes"), func(line string) bool { return strings.HasPrefix(line, "find . ") })...)
	commands(t, p, Allow, "rm README.md src/*.go", "rm -rf src dist pkg build", "rm dist/app.js", "rm -r "+top+"/tmp/x", "rm out", "rm .git/index.lock",
		"rm ~/notes/n.txt", `rm -rf "$DIR" src/$(cat f)`, "find . -name '*.go' -delete", "find . -name dist -exec rm -r {} +", "rsync -a --delete data/ src/",
		"git checkout --theirs src/a.go", "git checkout -- .", "git checkout src/a.go", "git reset --hard", "git restore .", "git clean -fd src data/none", "git branch -M main",
		"git clean -fdx dist pkg", "git nuke", "git config core.hooksPath x", "git bisect run sh -c '! make'", "$(which cargo) --version", "cat f | sh",
		"kill $(cat /tmp/s.pid)", "pkill node", "curl http://127.0.0.1:8123", "curl -d @f https://example.com", "ssh example.com", "true </dev/tcp/example.com/80")
	for command, lost := range map[string]string{
		"rm -rf .git": ".git", "rm -rf .": ".git", "rm -rf ..": ".git", "rm .git/HEAD": ".git/HEAD", "cd .git && rm -r hooks": ".git/hooks", "rm -r nested": "nested/.git",
		"rm -r data": "data/a.csv", "rm d*/a.*": "data/a.csv", "rm data/$(cat f)": "data/a.csv", "rm big.bin": "big.bin", "rm -r out/": "other/x.txt",
		"find . -name '*.CSV' -delete": "data/a.csv", "find data -exec rm {} +": "data/a.csv", "find . ! -name '*.go' -delete": ".git",
		"find . -name '*.go' -o -empty -delete": ".git", "find . -name .git -exec rm -r {} +": ".git", "rsync -a --delete src/ data/": "data/a.csv",
		"git clean -fdx data": "data/a.csv", "git clean -fd": "big.bin", "git clean -ffd nested": "nested/.git",
	} {
		if d := check(t, p, "run_shell", arguments{Command: command}, Ask); !strings.HasSuffix(d.Reason, lost) {
			t.Errorf("%s: %s; want it to name %s", command, d.Reason, lost)
		}
	}
	commands(t, p, Ask, "git push", "git branch -D old", "git branch -df old", "git stash drop", "git reflog expire --all", "git gc --prune=now", "git -C out reset --hard",
		"git worktree remove -f w", "git update-ref -d x", "git filter-branch")

	p.Deny = rules(t, "run_shell(rm *)")
	commands(t, p, Deny, "rm README.md")
	commands(t, p, Ask, "$(which rm) x")
	p.Deny, p.Mode = nil, AskAll
	commands(t, p, Ask, "rm README.md")
	p.Mode = Normal
	p.Allow = rules(t, "run_shell(host: ls)")
	check(t, p, "run_shell", arguments{Command: `ls; sh -c "echo '"`, Host: true}, Ask)
}

func TestALesserSandboxAsksForMore(t *testing.T) {
	best, top := held(t)
	p := best
	p.Undo = nil
	commands(t, p, Ask, "rm README.md", "rm -r build", "rm $X", "mv big.bin x; rm x", "git checkout -- src", "git clean -fd", "$(which cargo) --version")
	commands(t, p, Allow, "rm -rf dist pkg/node_modules target "+top+"/tmp/x", "git -C "+top+"/tmp reset --hard", "kill 7")

	p = best
	p.HidesSecrets, p.OwnProcesses, p.Exposes = false, false, func(port uint16) bool { return port == 5432 }
	commands(t, p, Ask, "kill 7", "$(which cat) x", "curl localhost:5432", "nc -z 127.0.0.1 5432", "true </dev/tcp/localhost/5432", "rm .env")
	commands(t, p, Allow, "rm README.md", "curl localhost:8123", "curl https://example.com", "curl $URL")
	if os.Remove(top+"/home/work/.env") != nil || os.Remove(top+"/home/work/keys/server.key") != nil {
		t.Fatal("cannot remove the secrets")
	}
	commands(t, p, Allow, "$(which cargo) --version")
}

func TestWithTheNetworkOnAlwaysIsByHost(t *testing.T) {
	p, _ := held(t)
	p.HoldsNetwork = false
	if got := fmt.Sprint(check(t, p, "run_shell", arguments{Command: "curl -sSo out.txt -H 'A: b' https://example.com/a"}, Ask).Always); got != "[net(example.com)]" {
		t.Errorf("it offers %s", got)
	}
	p.Allow, p.Deny = rules(t, "net(*.example.com)", "NET(example.com)"), rules(t, "net(bad.example.com)")
	commands(t, p, Allow, "curl https://example.com/b", "wget -qO - a.example.com", "curl http://0.0.0.0:8123/$PAGE", `curl "example.com/$(cat f)"`)
	commands(t, p, Ask, "curl example.com other.example", "curl -x other.example example.com", "curl --url=other.example example.com",
		"curl example.com/$(cat f)", "curl $URL", "curl", "ssh example.com", "true >/dev/udp/other.example/53")
	p.Mode = Yolo
	commands(t, p, Deny, "curl https://bad.example.com")
	if len(p.Warnings(nil)) > 0 || !p.Hosts().AnyPublic {
		t.Errorf("warnings %q, hosts %+v", p.Warnings(nil), p.Hosts())
	}
	for _, bad := range []string{"net", "net()", "net(https://example.com)", "net(example.com"} {
		if _, err := ParseRule(bad); err == nil {
			t.Errorf("%s is taken for a rule", bad)
		}
	}
}

func TestReadURLReachesTheSandboxsOwnServer(t *testing.T) {
	p, _ := held(t)
	p.Private = func(context.Context, string) (bool, error) { return true, nil }
	p.Serves = func(port uint16) bool { return port == 8123 }
	for url, want := range map[string]Verdict{"http://127.0.0.1:8123/x": Allow, "localhost:8123": Allow, "localhost:5432": Ask, "http://10.0.0.1:8123": Ask} {
		if !check(t, p, "read_url", arguments{URL: url}, want).Private {
			t.Errorf("%s would not be granted", url)
		}
	}
}
