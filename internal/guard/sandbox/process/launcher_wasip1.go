package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
	"github.com/kerf/kerf/internal/platform/ashell"
)

// A Launcher has a-Shell's dash run a command to its end. The command is in
// a file, since the app's own command line is not read as approvals read it.
type Launcher struct{}

// NewLifeline returns the zero Lifeline: there are no supervisors here.
func NewLifeline() Lifeline { return Lifeline{} }

// NewLauncher returns a Launcher whose programs are not confined.
func NewLauncher([]string, Lifeline) *Launcher { return &Launcher{} }

// NewKeeper fails: no command outlives its call.
func NewKeeper([]string) (*Launcher, error) { return nil, errors.New("a-Shell has no jobs") }

// Ready has nothing to start here.
func (*Launcher) Ready() error { return nil }

// Close has nothing to end: no command outlives its call.
func (*Launcher) Close() error { return nil }

// Launch serves Docker, which is never found here.
func (*Launcher) Launch(context.Context, supervisor.Request, *os.File, io.Writer) (*Process, error) {
	return nil, errors.ErrUnsupported
}

// LaunchFor runs c to its end, with its output going to w.
func (*Launcher) LaunchFor(_ context.Context, c Command, request supervisor.Request, w io.Writer) (*Process, error) {
	if c.OpenInput || c.Terminal {
		return nil, errors.New("a-Shell cannot run a program beside Kerf")
	}
	dir, err := ashell.Folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	script := fmt.Sprintf("%s(cd %s && eval %s) <%[4]s/input >%[4]s/output 2>&1\necho $? >%[4]s/status\n",
		environmentScript(request.Env), quoted(request.Dir), quoted(c.Script), dir)
	if err := os.WriteFile(dir+"/script", []byte(script), 0o600); err != nil {
		return nil, err
	}
	if err := os.WriteFile(dir+"/input", c.Stdin, 0o600); err != nil {
		return nil, err
	}
	ashell.Run("dash " + dir + "/script")
	p := newProcess(request.Job, func() {})
	status, _ := os.ReadFile(dir + "/status")
	if p.exit.Code, err = strconv.Atoi(strings.TrimSpace(string(status))); err != nil {
		p.exit.Err = errors.New("a-Shell's dash gave no exit code, so the command may not have run")
	}
	if output, err := os.Open(dir + "/output"); err == nil {
		_, err = io.Copy(w, output)
		p.exit.Err = errors.Join(p.exit.Err, err, output.Close())
	}
	close(p.done)
	close(p.exited)
	return p, nil
}

// environmentScript turns the app's environment, which commands inherit with its keys, into env.
func environmentScript(env []string) string {
	var script strings.Builder
	inherited := os.Environ()
	for _, variable := range inherited {
		if name := environ.Name(variable); syntax.ValidName(name) && !slices.Contains(env, variable) {
			script.WriteString("unset " + name + "\n")
		}
	}
	for _, variable := range env {
		if syntax.ValidName(environ.Name(variable)) && !slices.Contains(inherited, variable) {
			script.WriteString("export " + quoted(variable) + "\n")
		}
	}
	return script.String()
}

// readWaiting is never reached, because there are no pipes.
func readWaiting(*os.File, []byte) (int, error) { return 0, nil }
