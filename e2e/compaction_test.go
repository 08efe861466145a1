package e2e

import (
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// overflowing has the provider refuse a request as too long, and then write a summary that says nothing of the task.
func overflowing() []kerftest.Step {
	return []kerftest.Step{kerftest.Fail(&kerf.ModelError{Kind: kerf.TooLarge}), kerftest.Say("Some steps were taken.")}
}

func TestWhatTheUserSaidByReferenceOutlivesCompaction(t *testing.T) {
	t.Parallel()
	steps := []kerftest.Step{kerftest.Call("run_shell", `{"command":"echo ready; sleep 600","until":"ready"}`), reading("a"), writing("b", "b")}
	steps = append(append(steps, overflowing()...), reading("a"), sh("true"))
	w := newWorld(t, append(append(steps, overflowing()...), kerftest.Say("ok"))...)
	w.write(".kerf/skills/ship/SKILL.md", "Tag the release with a lighthouse's name.")
	w.write("spec.md", "The port is 8123.")
	w.write("log.txt", strings.Repeat("a line of a long log\n", 1500))
	w.write("a", "a")
	w.run("-p", "--only", "b", "/ship as @spec.md says, mind @log.txt").exits(0)
	last := conversation(w.request(-1))
	wantIn(t, "the last request", last, "were compacted", "lighthouse's name", "The port is 8123.", "read the rest in log.txt",
		"(echo ready; sleep 600) has been running", "Change only b.", "by commands: b\n", "Files only read: a, ")
	if n := strings.Count(conversation(w.request(-3)), "These jobs still run"); n != 1 {
		t.Errorf("two steps after one compaction, the jobs are named %d times", n)
	}
}

func TestAWorkerIsToldOfItsJobsAfterCompaction(t *testing.T) {
	t.Parallel()
	steps := []kerftest.Step{
		kerftest.Call("task", `{"prompt":"serve","write":true}`),
		kerftest.Call("run_shell", `{"command":"echo ready; sleep 600","until":"ready"}`), sh("true"),
	}
	w := newWorld(t, append(append(steps, overflowing()...), kerftest.Say("served"), kerftest.Say("ok"))...)
	w.run("-p", "go").exits(0)
	wantIn(t, "the worker's last request", conversation(w.request(-2)), "were compacted", "(echo ready; sleep 600) has been running")
}

func TestAFileThatCompactionCutUnreadIsNotOverwritten(t *testing.T) {
	t.Parallel()
	before := strings.Repeat("a line that matters\n", 1500)
	w := newWorld(t, append(append([]kerftest.Step{sh("true"), reading("notes")}, overflowing()...), writing("notes", "new"), kerftest.Say("ok"))...)
	w.write("notes", before)
	w.run("-p", "go").exits(0)
	wantIn(t, "the last request", conversation(w.request(-1)), "before you read them", "you have seen only part of notes")
	w.wantFile("notes", before)
}
