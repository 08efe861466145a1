package sandbox

import (
	"context"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// The size of the terminal that Command.Terminal asks for.
const (
	TerminalRows    = supervisor.TerminalRows
	TerminalColumns = supervisor.TerminalColumns
)

// variables returns what c adds to the environment.
func (c Command) variables() []string {
	env := unattended()
	if c.Terminal {
		env = append(env, "TERM=xterm", "LINES="+strconv.Itoa(TerminalRows), "COLUMNS="+strconv.Itoa(TerminalColumns))
	}
	return mergeEnv(env, c.Env)
}

// programScript returns the script for Command.Args. tail writes nothing until its input has ended.
func programScript(args []string) string {
	var script strings.Builder
	script.WriteString("{ ")
	for _, arg := range args {
		script.WriteString("'" + strings.ReplaceAll(arg, "'", `'\''`) + "' ")
	}
	return script.String() + "2>&1 >&3 3>&- | tail -c 2000; } 3>&1"
}

// launchFor launches request with the input that c asks for.
func (l *launcher) launchFor(ctx context.Context, c Command, request supervisor.Request, w io.Writer) (*Process, error) {
	if !c.OpenInput && !c.Terminal {
		input, err := inputPipe(c.Stdin)
		if err != nil {
			return nil, err
		}
		defer input.Close()
		return l.launch(ctx, request, input, w)
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p, err := l.launch(ctx, request, theirs, w)
	if err != nil {
		ours.Close()
		return nil, err
	}
	p.input = ours
	go func() {
		<-p.done
		ours.Close()
	}()
	return p, nil
}

// inputPipe returns a file from which data can be read, and then its end.
func inputPipe(data []byte) (*os.File, error) {
	if len(data) == 0 {
		return os.Open(os.DevNull)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = w.Write(data) // a command need not read its input
		w.Close()
	}()
	return r, nil
}

// LookPath returns where commands on this machine find a program, or "".
func (s *Sandbox) LookPath(name string) string {
	path, _ := program(s.host.env, name)
	return path
}

// Running reports whether a process is left of the commands that had variable in their Env, though it
// closed its output and left its session. It sees none on Windows, or in a Docker engine on another kernel.
func (s *Sandbox) Running(variable string) bool { return supervisor.AnyHas(variable) }
