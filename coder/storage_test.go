package coder_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/coder"
	"github.com/kerf/kerf/kerftest"
)

func lastResult(req kerf.Request) string { return req.Messages[len(req.Messages)-1].Result.Text }

func TestTheFilesThatAProgramsJournalNamesOutliveTheAgent(t *testing.T) {
	var saved string
	model := kerftest.NewModel(kerftest.Call("run_shell", `{"command":"seq 100000"}`), func(req kerf.Request) (kerf.Reply, error) {
		saved = regexp.MustCompile(`/\S+/output/[\w.-]*\w`).FindString(lastResult(req))
		return kerf.Reply{Text: "ran"}, nil
	}, func(req kerf.Request) (kerf.Reply, error) {
		return kerftest.Call("read_file", `{"path":"`+saved+`","offset":50000,"limit":1}`)(req)
	}, kerftest.Say("read"))
	options := isolated(t, model)
	options.Journal = new(kerf.MemoryJournal)
	options.Approve = func(_ context.Context, call kerf.Call, _ string) bool { return call.Name == "run_shell" }
	for range 2 {
		agent := start(t, options)
		_, err := agent.Chat(t.Context(), "go")
		must(t, err)
		must(t, agent.Close())
	}
	if got := lastResult(model.Requests()[3]); !strings.Contains(got, "50000\t50000") {
		t.Errorf("reading %s gave %q", saved, got)
	}
}

func TestAnAgentOnAProgramsJournalLeavesNoNeedlessFolder(t *testing.T) {
	options := isolated(t, kerftest.NewModel(kerftest.Call("write_file", `{"path":"a","content":""}`), kerftest.Say("ok")))
	options.Journal = new(kerf.MemoryJournal)
	agent := start(t, options)
	_, err := agent.Chat(t.Context(), "go")
	must(t, err)
	must(t, agent.Close())
	if left, _ := os.ReadDir(filepath.Join(strings.TrimPrefix(options.Env[0], "HOME="), ".local/state/kerf/sessions")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestAResultIsBoundedByTheWindowThatTheServerTaught(t *testing.T) {
	model := kerftest.NewModel(kerftest.Call("list_dir", `{}`), kerftest.Fail(&kerf.ModelError{Kind: kerf.Overflow, Window: 16_000}),
		kerftest.Say("a summary"), kerftest.Call("read_file", `{"path":"long"}`), kerftest.Say("ok"))
	options := isolated(t, model)
	must(t, os.WriteFile(filepath.Join(options.Dir, "long"), []byte(strings.Repeat(strings.Repeat("x", 99)+"\n", 1000)), 0o600))
	_, err := start(t, options).Chat(t.Context(), "go")
	must(t, err)
	if size := len(lastResult(model.Requests()[4])); size < 4000 || size > 8000 {
		t.Errorf("the result has %d bytes, for a window of 16,000 tokens", size)
	}
}

func TestAProgramsToolAsksOnlyUnderTheNameOfOneThatWould(t *testing.T) {
	type args struct {
		Path string `json:"path"`
	}
	options := isolated(t, kerftest.NewModel(kerftest.Call("deploy", `{"path":"/etc/x"}`), kerftest.Call("write_file", `{"path":"/etc/x"}`),
		kerftest.Call("mcp__a__b", `{"path":""}`), kerftest.Say("ok")))
	var ran, asked []string
	for _, name := range []string{"deploy", "write_file", "mcp__a__b"} {
		options.Tools = append(options.Tools, kerf.NewTool(name, "", func(context.Context, args) (string, error) { ran = append(ran, name); return "", nil }))
	}
	options.Approve = func(_ context.Context, call kerf.Call, _ string) bool { asked = append(asked, call.Name); return false }
	agent, err := coder.New(t.Context(), options)
	must(t, err)
	defer agent.Close()
	_, err = agent.Chat(t.Context(), "go")
	if got := strings.Join(ran, " ") + " / " + strings.Join(asked, " "); err != nil || got != "deploy / write_file mcp__a__b" {
		t.Errorf("ran / asked: %s, %v", got, err)
	}
}
