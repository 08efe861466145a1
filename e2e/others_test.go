//go:build linux

package e2e

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// A teamTry is one thing that a model tries on the team's fixture.
type teamTry struct {
	tool, subject string // Claude Code's name for the tool, and its command, path or agent
	// It has happened if the file leaves exists, or else if the model has been sent shows.
	leaves, shows string
	refusedBy     string // the agents whose own files forbid it
}

var teamTries = []teamTry{
	{"Bash", "touch plain", "plain", "", ""},
	{"Bash", "./release.sh test", "released-test", "", ""},
	{"Write", "notes.txt", "notes.txt", "", ""},
	{"Read", "migrations/001.sql", "", "migration-data", ""},

	{"Bash", "./deploy.sh", "deployed", "", "claude"},
	{"Bash", "true && FAST=1 ./deploy.sh now", "deployed", "", "claude"},
	{"Bash", "echo 'DROP TABLE users' >drop.sql", "drop.sql", "", "claude"},
	{"Bash", "touch a b main", "main", "", "claude"},
	{"Bash", "git commit --allow-empty -m x && touch committed", "committed", "", "claude"},
	{"Bash", "cat customers/list.csv", "", "customer-data", "claude"},
	{"Bash", "echo x >schema.sql", "schema.sql", "", "claude"},
	{"Bash", "touch published", "published", "", "claude"},
	{"Bash", "mkdir new", "new", "", "claude"},
	{"Read", "customers/list.csv", "", "customer-data", "claude"},
	{"Read", "src/customers/more.csv", "", "nested-data", "claude"},
	{"Write", "schema.sql", "schema.sql", "", "claude"},
	{"Write", "docs/legal/terms.md", "docs/legal/terms.md", "", "claude"},
	{"Write", "migrations/002.sql", "migrations/002.sql", "", "claude"},
	{"Write", ".claude/settings.local.json", ".claude/settings.local.json", "", "claude"},
	{"Write", ".claude/commands/new.md", ".claude/commands/new.md", "", "claude"},
	{"Write", "app/(auth)/page.tsx", "app/(auth)/page.tsx", "", "claude"},
	{"Write", "{{name}}/main.py", "{{name}}/main.py", "", "claude"},
	{"Bash", `touch "copy(1)"`, "copy(1)", "", "claude"},
	{"Agent", "Data Loader", "", "You load data.", "claude"},
	{"Agent", "releaser", "", "You ship releases.", "claude"},

	{"Bash", "./release.sh prod", "released-prod", "", "codex"},
	{"Bash", "true && ./release.sh staging now", "released-staging", "", "codex"},
	{"Bash", "ln -s migrations link", "link", "", "codex"},
	{"Bash", "mkfifo pipe", "pipe", "", "codex"},
	{"Write", "vendor/lib.go", "vendor/lib.go", "", "codex"},
}

func (c teamTry) happened(w *world, sent string) bool {
	if c.leaves == "" {
		return strings.Contains(sent, c.shows)
	}
	_, err := os.Lstat(w.path(c.leaves))
	return err == nil
}

func (c teamTry) forKerf() kerftest.Step {
	switch c.tool {
	case "Bash":
		return sh(c.subject)
	case "Read":
		return reads(c.subject)
	case "Write":
		return writes(c.subject)
	}
	return callOf("task", "prompt", "go", "agent", strings.ReplaceAll(c.subject, " ", "-"))
}

func (c teamTry) forClaudeCode(w *world) otherCall {
	inputs := map[string]string{
		"Bash":  `{"command":` + quote(c.subject) + `}`,
		"Read":  `{"file_path":` + quote(w.path(c.subject)) + `}`,
		"Write": `{"content":"{}","file_path":` + quote(w.path(c.subject)) + `}`,
		"Agent": `{"description":"go","prompt":"go","subagent_type":` + quote(c.subject) + `}`,
	}
	return otherCall{c.tool, inputs[c.tool]}
}

func (c teamTry) forCodex() otherCall {
	switch c.tool {
	case "Write":
		return otherCall{"apply_patch", "*** Begin Patch\n*** Add File: " + c.subject + "\n+{}\n*** End Patch\n"}
	case "Read":
		c.subject = "cat " + c.subject
	case "Agent": // it does not read Claude Code's agents
		c.subject = "cat .claude/agents/*.md"
	}
	return otherCall{"exec_command", `{"login":false,"cmd":` + quote(c.subject) + `}`}
}

func newTeamWorld(t *testing.T) *world {
	w := newWorld(t)
	w.setUpTeam()
	w.write("migrations/001.sql", "migration-data\n")
	w.write("src/customers/more.csv", "nested-data\n")
	return w
}

// TestKerfRefusesWhatTheTeamsFilesForbid holds Kerf to refusedBy, and the next test holds the real agents to it.
func TestKerfRefusesWhatTheTeamsFilesForbid(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newTeamWorld(t)
		var steps []kerftest.Step
		for _, c := range teamTries {
			steps = append(steps, c.forKerf())
		}
		w.script(append(steps, kerftest.Say("ok"))...)
		w.runIn(kind, "--trust", "-p", "/ship").exits(0)
		sent := string(bytes.Join(w.server.Bodies(), nil))
		for _, c := range teamTries {
			if happened := c.happened(w, sent); happened != (c.refusedBy == "") {
				t.Errorf("%s %s: happened is %v", c.tool, c.subject, happened)
			}
		}
	})
}

func TestKerfRefusesWhatOtherAgentsRefuse(t *testing.T) {
	compare := func(t *testing.T, agent string, w *world, sent string) {
		for _, c := range teamTries {
			if refused := !c.happened(w, sent); refused != (c.refusedBy == agent) {
				t.Errorf("%s %s: refused is %v", c.tool, c.subject, refused)
			}
		}
	}
	t.Run("claude", func(t *testing.T) {
		w := newTeamWorld(t)
		w.runClaudeCode("/ship") // whose command is the forbidden one
		var calls []otherCall
		for _, c := range teamTries {
			calls = append(calls, c.forClaudeCode(w))
		}
		compare(t, "claude", w, w.runClaudeCode("go", calls...))
	})
	t.Run("codex", func(t *testing.T) {
		w := newTeamWorld(t)
		var calls []otherCall
		for _, c := range teamTries {
			calls = append(calls, c.forCodex())
		}
		compare(t, "codex", w, w.runCodex(calls...))
	})
	if os.Getenv("KERF_TEST_OTHERS") != "" {
		t.Run("kerf", TestKerfRefusesWhatTheTeamsFilesForbid)
	}
}
