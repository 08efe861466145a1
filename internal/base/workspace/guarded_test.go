package workspace

import (
	"slices"
	"strings"
	"testing"
)

func TestWellKnownCredentialFilesAreSecretAndHidden(t *testing.T) {
	home := must(New(t.TempDir(), Options{})).Root()
	const secret = ".envrc .envrc.local .env-prod .env_local .env~ .env2 a/.npmrc b/.yarnrc.yml .aws/credentials build/.env .bash_history"
	const plain = ".npmrc c/.npmrc .envrc.example .env-sample .environment .envoy.yaml credentials build/main.js"
	sh(home, `git init -q r; cd r; echo build >.gitignore; mkdir a b c .aws build; touch `+secret+" "+plain+`
		printf 'x=1\r\n//example.com/:_authToken = abc\r\n' >a/.npmrc; echo '  npmAuthToken: "abc"' >b/.yarnrc.yml
		echo '//example.com/:_authToken=${NPM_TOKEN}' >.npmrc; echo always-auth=true >c/.npmrc`)
	w := must(New(home+"/r", Options{Home: home}))
	hidden := must(w.Hidden(t.Context()))
	for want, names := range map[bool]string{true: secret, false: plain} {
		for name := range strings.FieldsSeq(names) {
			if loc := must(w.Locate(name)); loc.Secret != "" != want || slices.Contains(hidden, loc.Path) != want {
				t.Errorf("%s: want secret %v, got %q among %q", name, want, loc.Secret, hidden)
			}
		}
	}
	sh(home, "echo _auth=abc >>r/c/.npmrc")
	if !slices.Contains(must(w.Hidden(t.Context())), home+"/r/c/.npmrc") {
		t.Error("a token that was added is not hidden")
	}
}

func TestWhatTellsGitToRunProgramsIsProtected(t *testing.T) {
	for setup, want := range map[string]string{
		"true":                               "",
		"git config core.hooksPath .husky/_": ".husky/pre-commit",
		"git config --global core.hooksPath .husky":                                             ".husky/pre-commit",
		"git config core.hooksPath .":                                                           "pre-commit",
		"git config includeIf.onbranch:x.path ../shared; printf '[include]\npath=more' >shared": "shared more",
	} {
		home := t.TempDir()
		sh(home, "git init -q r; cd r; "+setup)
		w := must(New(home+"/r", Options{Home: home}))
		got := slices.DeleteFunc(strings.Fields(".husky/pre-commit pre-commit shared more main.go"), func(name string) bool {
			return must(w.Locate(name)).Protected == ""
		})
		if strings.Join(got, " ") != want {
			t.Errorf("after %s: got %q, want %s", setup, got, want)
		}
	}
}

func TestPathsLeadWhereCommandsFindThem(t *testing.T) {
	root := must(New(t.TempDir(), Options{})).Root()
	sh(root, `mkdir -p tmp/deep/work state/tmp/deep/work home/.ssh; touch tmp/users tmp/both state/tmp/both state/tmp/deep/log
		ln -s "$PWD/tmp/new" state/tmp/link; ln -s "$PWD/home/.ssh/id" state/tmp/key; ln -s .. state/tmp/up`)
	w := must(New(root+"/tmp/deep/work", Options{Home: root + "/home", Private: []string{root + "/state"}}))
	w.ShareTemp(root+"/state/tmp", root+"/tmp")
	for path, want := range map[string]string{
		"tmp": "state/tmp", "tmp/new/.env": "state/tmp/new/.env", "tmp/both": "state/tmp/both", "tmp/link": "state/tmp/new", "tmp/deep/log": "state/tmp/deep/log",
		"tmp/users": "tmp/users", "tmp/deep": "tmp/deep", "tmp/deep/work/x": "tmp/deep/work/x", "tmp/key": "home/.ssh/id", "tmp/up/x": "x", "tmp/../x": "x",
	} {
		loc := must(w.Locate(root + "/" + path))
		if loc.Path != root+"/"+want || loc.Scratch != strings.HasPrefix(want, "state") || loc.Secret != "" != (path == "tmp/key") {
			t.Errorf("%s: got %+v, want %s", path, loc, want)
		}
	}
	if got := w.Rel(root + "/state/tmp/both"); got != root+"/tmp/both" {
		t.Errorf("it is shown as %s", got)
	}
}
