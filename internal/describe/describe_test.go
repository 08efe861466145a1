package describe_test

import (
	"encoding/json"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/describe"
)

func TestCommandsAreLabelledByWhatTheyDo(t *testing.T) {
	for command, want := range map[string]string{
		`python -c "print(1)"`:               "Run inline Python",
		"/usr/bin/python3.12 - <<E\npass\nE": "Run inline Python",
		"python3 main.py":                    "Run Python",
		"cd sub && python -m pytest -q":      "Run tests",
		"CI=1 npm run test":                  "Run tests",
		"go run test":                        "Run",
		"pip3 install rich":                  "Install packages",
		"echo python -c":                     "Run",
		"echo 'unclosed":                     "Run",
	} {
		args, _ := json.Marshal(map[string]string{"command": command})
		if got := describe.Call(kerf.Call{Name: "run_shell", Args: args}).Action; got != want {
			t.Errorf("%q is labelled %q, want %q", command, got, want)
		}
	}
}

func TestALabelIsOnePrintableLine(t *testing.T) {
	got := describe.Call(kerf.Call{Name: "read_file", Args: []byte(`{"path":"a\u001b[2J\nb"}`)})
	if got.Target != "a␛[2J b" {
		t.Errorf("target is %q", got.Target)
	}
}

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{describe.Cost(nil), "unknown"},
		{describe.Cost(new(0.0)), "$0.00"},
		{describe.Cost(new(0.00001)), "<$0.0001"},
		{describe.Cost(new(0.01234)), "$0.0123"},
		{describe.Tokens(999), "999"},
		{describe.Tokens(12_340), "12.3k"},
		{describe.Tokens(999_900), "1.0M"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
