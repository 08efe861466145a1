package coder_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/coder"
	"github.com/kerf/kerf/kerftest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isolated(t *testing.T, model kerf.Model) coder.Options {
	return coder.Options{Dir: t.TempDir(), Env: []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}, Client: model}
}

func start(t *testing.T, options coder.Options) *coder.Agent {
	t.Helper()
	agent, err := coder.New(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, agent.Close()) })
	return agent
}

func TestChatKeepsContextAndTakesImagesOverARealProtocol(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	loaded, err := coder.LoadImage("data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes()))
	must(t, err)
	for name, field := range map[string]string{"gpt-4o": `"image_url"`, "anthropic/claude-haiku-4-5": `"media_type"`} {
		model := kerftest.NewModel(kerftest.Say("one"), kerftest.Say("two"))
		server := kerftest.NewServer(model)
		defer server.Close()
		options := isolated(t, nil)
		options.Model, options.APIKey, options.BaseURL = name, "sk-dummy-key", server.URL+"/v1"
		agent := start(t, options)
		_, err = agent.Chat(t.Context(), "first")
		must(t, err)
		answer, err := agent.Chat(t.Context(), "second", loaded)
		must(t, err)
		if sent := model.Requests()[1].Messages; answer != "two" || len(sent) != 3 || len(sent[2].Input.Images) != 1 ||
			!bytes.Contains(server.Bodies()[1], []byte(field)) {
			t.Errorf("%s answered %q to %s", name, answer, server.Bodies()[1])
		}
		if spend := agent.History().Spend(); spend.Requests != 2 || spend.CostUSD == nil || *spend.CostUSD <= 0 {
			t.Errorf("spend %+v", spend)
		}
	}
}

func TestOnlyAnApprovedCommandRuns(t *testing.T) {
	for _, approves := range []bool{false, true} {
		options := isolated(t, kerftest.NewModel(kerftest.Call("run_shell", `{"command":"rm file","host":true}`), kerftest.Say("ok")))
		if approves {
			options.Approve = func(context.Context, kerf.Call, string) bool { return true }
		}
		path := filepath.Join(options.Dir, "file")
		must(t, os.WriteFile(path, nil, 0o600))
		_, err := start(t, options).Chat(t.Context(), "go")
		must(t, err)
		if _, err := os.Stat(path); (err != nil) != approves {
			t.Errorf("approves: %t; the file: %v", approves, err)
		}
	}
}

func TestACancelledChatResumesInAnotherAgent(t *testing.T) {
	for name, journal := range map[string]kerf.Journal{"saved": nil, "own journal": new(kerf.MemoryJournal)} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			options := isolated(t, kerftest.NewModel(kerftest.Call("run_shell", `{"command":"echo up; sleep 300"}`), kerftest.Say("finished")))
			options.Journal = journal
			options.OnEvent = func(event kerf.Event) {
				if _, ok := event.(kerf.ToolDelta); ok {
					cancel()
				}
			}
			first := start(t, options)
			if _, err := first.Chat(ctx, "go"); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			must(t, first.Close())
			if journal == nil {
				options.Session = first.Session()
			}
			if answer, err := start(t, options).Resume(t.Context()); answer != "finished" {
				t.Errorf("got %q, %v", answer, err)
			}
		})
	}
}

func TestAgentsInOneProcessShareNothing(t *testing.T) {
	var group sync.WaitGroup
	for i := range 4 {
		model := kerftest.NewModel(kerftest.Call("run_shell", `{"command":"echo $WHO > who; cat who"}`), kerftest.Say("ok"))
		options := isolated(t, model)
		options.Env = append(options.Env, fmt.Sprint("WHO=agent", i))
		agent := start(t, options)
		group.Go(func() {
			if _, err := agent.Chat(t.Context(), "go"); err != nil {
				t.Error(err)
			} else if sent := model.Requests()[1].Messages; len(sent) != 3 || !strings.Contains(sent[2].Result.Text, fmt.Sprint("agent", i)) {
				t.Errorf("agent %d read %+v", i, sent[2].Result)
			}
		})
	}
	group.Wait()
}

func TestALimitIsErrLimit(t *testing.T) {
	options := isolated(t, kerftest.NewModel(kerftest.Call("list_dir", `{}`)))
	options.MaxSteps = 1
	if _, err := start(t, options).Chat(t.Context(), "go"); !errors.Is(err, kerf.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

// The program is the recipe in the manual, so that the recipe stays true.
func TestTheManualsProgramWorksFromAnotherModule(t *testing.T) {
	root, err := filepath.Abs("..")
	must(t, err)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		return string(data)
	}
	_, program, _ := strings.Cut(read("docs/library.md"), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	const module = "github.com/kerf/kerf"
	dir := t.TempDir()
	for name, content := range map[string]string{
		"main.go": program, "go.sum": read("go.sum"),
		"go.mod": strings.Replace(read("go.mod"), module, "outside", 1) + "require " + module + " v0.0.0\nreplace " + module + " => " + root + "\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	build := exec.Command("go", "build", "-o", "agent")
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	model := kerftest.NewModel(kerftest.Call("ticket", `{"number":7}`), kerftest.Call("run_shell", `{"command":"echo $((6*7))"}`), kerftest.Say("Fixed."))
	server := kerftest.NewServer(model)
	defer server.Close()
	run := exec.Command(filepath.Join(dir, "agent"))
	run.Dir = t.TempDir()
	run.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "ANTHROPIC_API_KEY=sk-dummy-key", "ANTHROPIC_BASE_URL=" + server.URL}
	if out, err := run.CombinedOutput(); err != nil || string(out) != "Fixed.\n" {
		t.Fatalf("%v\n%s", err, out)
	}
	if sent := model.Requests()[2].Messages; !strings.Contains(sent[2].Result.Text, "7") || !strings.Contains(sent[4].Result.Text, "42") {
		t.Errorf("results %q and %q", sent[2].Result.Text, sent[4].Result.Text)
	}
}
