package claude

import (
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/config/foreign"
)

var project = Place{Project: "/p/[x]", Base: "/p/[x]"}

// translations gives, for a rule, Kerf's as a deny rule and as an allow rule. "-" is that it cannot be translated.
var translations = []struct{ written, deny, allow string }{
	{"Bash", "run_shell", "run_shell"},
	{" bash( * ) ", "run_shell", "run_shell"},
	{"Bash(npm run test:*)", "run_shell(npm run test *)", "run_shell(npm run test *)"},
	{"Bash(git push*)", "run_shell(git push* *) run_shell(text: git push*)", "run_shell(git push* *)"},
	{"Bash(curl * | sh)", "run_shell(text: curl * | sh)", "-"},
	{"Bash(host: docker ps)", "-", "-"},
	{"Read(.env)", `read_file(/p/\[x\]/**/.env)`, `read_file(/p/\[x\]/**/.env)`},
	{"Read(./keys/**)", `read_file(/p/\[x\]/**/keys/**)`, `read_file(/p/\[x\]/keys/**)`},
	{"Write(a/b/)", `edit_file(/p/\[x\]/a/b)`, `edit_file(/p/\[x\]/a/b)`},
	{"Edit(/top/*.go)", `edit_file(/p/\[x\]/top/*.go)`, `edit_file(/p/\[x\]/top/*.go)`},
	{"Edit(//etc/**)", "edit_file(/etc/**)", "-"},
	{"Edit(../other/**)", "edit_file(/p/other/**)", "-"},
	{"Read(~/notes/**)", "read_file(~/notes/**)", "read_file(~/notes/**)"},
	{"Edit", "edit_file", `edit_file(/p/\[x\]/**)`},
	{"Grep", "grep", `grep(/p/\[x\]/**)`},
	{"WebFetch(domain:*.example.com)", "read_url(*.example.com)", "read_url(*.example.com)"},
	{"Bash(env)", "run_shell(text: env)", "run_shell(env)"},
	{"Bash(env:*)", "run_shell(env *)", "run_shell(env *)"},
	{"Agent(Explore)", "task(Explore) task(researcher)", "task(Explore) task(researcher)"},
	{"Task(releaser)", "task(releaser)", "task(releaser)"},
	{"mcp__tickets__*", "mcp__tickets__*", "mcp__tickets__*"},
	{"*", "*", "-"},
	{"Skill(deploy)", "-", "-"},
	{"Read(!keep)", "-", "-"},
	{"Bash(rm", "-", "-"},
}

func TestRules(t *testing.T) {
	for _, c := range translations {
		for narrows, want := range map[bool]string{true: c.deny, false: c.allow} {
			rules, err := translator{project, narrows}.rules(c.written)
			got := strings.Join(rules, " ")
			if err != nil {
				got = "-"
			}
			if got != want {
				t.Errorf("%s, narrowing %v: got %s (%v), want %s", c.written, narrows, got, err, want)
			}
		}
	}
}

func FuzzNoAllowRuleGrantsTheHost(f *testing.F) {
	for _, c := range translations {
		f.Add(c.written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		setup, _ := ReadSettings(`{"permissions": {"allow": [`+foreign.Show(written)+`]}}`, project)
		for _, rule := range setup.Allow {
			if strings.HasPrefix(strings.Join(strings.Fields(rule), ""), "run_shell(host:") {
				t.Errorf("%q gives %s", written, rule)
			}
		}
	})
}
