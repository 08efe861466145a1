package session

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/kerftest"
)

func TestAnOpenQuestionDoesNotStopAnotherSubAgentsAllowedCalls(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(outside, nil, 0o600))
	asked, finished := newPause(), make(chan struct{})
	model := byTask(map[string][]kerftest.Step{
		"go": {kerftest.Reply(kerf.Reply{Calls: []kerf.Call{
			{Name: "task", Args: []byte(`{"prompt":"ask"}`)},
			{Name: "task", Args: []byte(`{"prompt":"read"}`)},
		}}), kerftest.Say("ok")},
		"ask": {kerftest.Call("read_file", fmt.Sprintf(`{"path":%q}`, outside)), kerftest.Say("asked")},
		"read": {kerftest.Call("pause", `{}`), kerftest.Call("list_dir", `{}`), func(kerf.Request) (kerf.Reply, error) {
			close(finished)
			return kerf.Reply{Text: "read"}, nil
		}},
	})
	s := start(t, Options{Model: model, Tools: []kerf.Tool{asked.tool()}, Features: protocol.Features{Approvals: true}})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSubmit, "go"))
	question := client.until(protocol.EventQuestion).Question
	asked.release()
	await(t, "the other sub-agent's call, while the question is open", finished)

	do(t, s, protocol.Command{Op: protocol.OpAnswer, Answer: protocol.Answer{ID: question.ID, Choice: protocol.ChoiceYes}})
	if outcome := client.outcome(); outcome.Text != "ok" {
		t.Errorf("got %+v", outcome)
	}
}

func TestASubAgentsWorkIsMergedUnlessPlanModeHasBeenTurnedOn(t *testing.T) {
	for _, plan := range []bool{false, true} {
		written := newPause()
		model := byTask(map[string][]kerftest.Step{
			"go":   {kerftest.Call("task", `{"prompt":"work","write":true}`), kerftest.Say("ok")},
			"work": {kerftest.Call("write_file", `{"path":"new","content":"x"}`), kerftest.Call("pause", `{}`), kerftest.Say("wrote")},
		})
		s := start(t, Options{Model: model, Tools: []kerf.Tool{written.tool()}})
		client := follow(t, s, 0)
		do(t, s, say(protocol.OpSubmit, "go"))
		await(t, "the sub-agent's write", written.reached)
		do(t, s, protocol.Command{Op: protocol.OpSetPlan, On: plan})
		written.release()
		client.outcome()

		_, err := os.Stat(filepath.Join(s.folder.Root(), "new"))
		result := lastResult(s)
		if merged := err == nil; merged == plan || strings.Contains(result.Text, "plan mode") != plan {
			t.Errorf("in plan mode: %t; merged: %t; the result is %q", plan, merged, result.Text)
		}
	}
}

func TestAnotherKindOfAgentIsOneValue(t *testing.T) {
	searcher := agentSpec{
		name:   "searcher",
		prompt: "You only search.",
		role:   "cheap",
		tools:  func(t tool.Tool) bool { return t.Name == "grep" },
	}
	cheap := kerftest.NewModel(kerftest.Call("grep", `{"pattern":"needle"}`), kerftest.Say("found"))
	s := start(t, Options{Model: kerftest.NewModel()})
	must(t, os.WriteFile(filepath.Join(s.folder.Root(), "hay"), []byte("a needle\n"), 0o600))
	s.models.Assign(searcher.role, pool.Model{Model: cheap, Name: "cheap"})

	r := &run{session: s, budget: s.newBudget()}
	place := s.enter(t.Context(), s.folder, s.log, s.prompt)
	answer, err := r.newAgent(t.Context(), mainAgent, s.log, place).runSubAgent(t.Context(), searcher, "find it")
	must(t, err)
	_, err = place.files.Finish(t.Context(), journal.Done.Entry())
	must(t, err)

	req := cheap.Requests()[1]
	if answer.Text != "found" || len(req.Tools) != 1 || !strings.HasPrefix(req.System, searcher.prompt) {
		t.Errorf("it answered %q, with %d tools and the prompt %q", answer.Text, len(req.Tools), req.System)
	}
	if found := req.Messages[2].Result.Text; !strings.Contains(found, "a needle") || s.log.History().Spend().Requests != 2 {
		t.Errorf("it found %q, and the session paid for %+v", found, s.log.History().Spend())
	}
}

func TestAPanicFailsItsCallOrItsTurnAndIsLogged(t *testing.T) {
	log := errlog.Path(t.TempDir())
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(errlog.New(log).Logger())

	crash := func(kerf.Request) (kerf.Reply, error) { panic("the model's bug") }
	broken := kerf.NewTool("broken", "Crash.", func(context.Context, struct{}) (string, error) { panic("the tool's bug") })
	model := byTask(map[string][]kerftest.Step{
		"go":   {kerftest.Call("broken", `{}`), kerftest.Call("task", `{"prompt":"look"}`), crash, kerftest.Say("ok")},
		"look": {crash},
	})
	s := start(t, Options{Model: model, Tools: []kerf.Tool{broken}})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSubmit, "go"))
	if outcome := client.outcome(); !outcome.Resumable || !strings.Contains(outcome.Error.Message, "the model's bug") {
		t.Fatalf("got %+v", outcome)
	}
	do(t, s, protocol.Command{Op: protocol.OpResume})
	if outcome := client.outcome(); outcome.Text != "ok" {
		t.Errorf("resuming gave %+v", outcome)
	}

	var failures []string
	for _, entry := range s.log.History() {
		if entry.Result != nil && entry.Result.IsError {
			failures = append(failures, entry.Result.Text)
		}
	}
	if len(failures) != 2 || !strings.Contains(failures[0], "the tool's bug") || !strings.Contains(failures[1], "the model's bug") {
		t.Errorf("the failed calls gave %q", failures)
	}
	logged, err := os.ReadFile(log)
	must(t, err)
	if strings.Count(string(logged), " crashed") != 3 || !strings.Contains(string(logged), "agent_test.go") {
		t.Errorf("the log holds %s", logged)
	}
}
