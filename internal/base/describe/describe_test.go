package describe_test

import (
	"encoding/json"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/describe"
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
