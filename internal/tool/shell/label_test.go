package shell

import (
	"testing"
)

func TestCommandsAreLabelledByWhatTheyDo(t *testing.T) {
	for command, want := range map[string]string{
		`python -c "print(1)"`:               "Run inline Python",
		"/usr/bin/python3.12 - <<E\npass\nE": "Run inline Python",
		"python3 main.py":                    "Run Python",
		"cd sub && python -m pytest -q":      "Run tests",
		"CI=1 npm run test":                  "Run tests",
		"git status":                         "Run",
		"go run test":                        "Run",
		"pip3 install rich":                  "Install packages",
		"echo python -c":                     "Run",
		"echo 'unclosed":                     "Run",
	} {
		if got := labelOf(command).Action; got != want {
			t.Errorf("%q is labelled %q, want %q", command, got, want)
		}
	}
}
