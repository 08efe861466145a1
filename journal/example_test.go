package journal_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/journal"
	"github.com/kerf/kerf/kerftest"
)

// work runs an agent on the journal at path, as one process would.
func work(path string, model kerf.Model, inputs ...kerf.Input) (string, error) {
	file, err := journal.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	agent := kerf.Agent{Model: model, Journal: file}
	reply, err := agent.Run(context.Background(), inputs...)
	return reply.Text, err
}

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "session.jsonl")

	_, err = work(path, kerftest.NewModel(kerftest.Fail(errors.New("the power failed"))), kerf.Input{Text: "What is six times seven?"})
	fmt.Println(err)
	fmt.Println(work(path, kerftest.NewModel(kerftest.Say("42")))) // with no input, it goes on
	// Output:
	// the power failed
	// 42 <nil>
}

func TestOpenStartsOverOnlyWhereNothingWouldBeLost(t *testing.T) {
	for _, name := range []string{"session.jsonl", "session"} {
		for content, usable := range map[string]bool{"": true, `{"form`: true, "my notes": false, "{}\n": false} {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			answer, err := work(path, kerftest.NewModel(kerftest.Say("ok")), kerf.Input{Text: "go"})
			if kept, _ := os.ReadFile(path); usable != (answer == "ok") || !usable && string(kept) != content {
				t.Errorf("%s with %q: got %q, %v, and it holds %q", name, content, answer, err, kept)
			}
		}
	}
}
