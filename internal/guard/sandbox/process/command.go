package process

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// MaxScript is just under what Linux allows in one argument.
const MaxScript = 128<<10 - 1

// A Command is a shell script to run.
type Command struct {
	Script string
	Dir    string   // "" is the workspace
	Env    []string // added to the sandbox's
	Stdin  []byte
	Output io.Writer // stdout and stderr, in order, from one goroutine at a time
	Host   bool      // run outside the sandbox
	// ReadOnly lets a confined command write only its temporary folder and caches. No grant applies to it.
	ReadOnly bool
	// MayOutlive lets it run on after Kerf, in a sandbox that keeps jobs.
	MayOutlive bool
	// AwaitChildren has Process.Done wait also for the children that send their output elsewhere, where the shell allows.
	AwaitChildren bool

	// Args, in place of Script, is a program and its arguments. Output gets its stdout undisturbed, and the
	// end of its stderr only after it has ended (on Windows with OpenInput, never). Its exit code is not reported.
	Args []string
	// OpenInput, in place of Stdin, lets the caller write to Process.Input.
	OpenInput bool
	// Terminal runs it on a terminal of TerminalRows by TerminalColumns, and implies OpenInput.
	Terminal bool
}

// The size of the terminal that Command.Terminal asks for.
const (
	TerminalRows    = supervisor.TerminalRows
	TerminalColumns = supervisor.TerminalColumns
)

// Prepare fills in Output, and Script from Args, and checks that the script can be run.
func (c *Command) Prepare() error {
	if c.Output == nil {
		c.Output = io.Discard
	}
	if len(c.Args) > 0 {
		c.Script = programScript(c.Args)
	}
	if strings.ContainsRune(c.Script, 0) {
		return errors.New("a command cannot hold a NUL byte")
	}
	if len(c.Script) > MaxScript {
		return fmt.Errorf("the command has %d bytes, over the limit of %d; write it to a file and run that", len(c.Script), MaxScript)
	}
	return nil
}

// Variables returns what c adds to the environment.
func (c *Command) Variables() []string {
	env := unattended()
	if c.Terminal {
		env = append(env, "TERM=xterm", "LINES="+strconv.Itoa(TerminalRows), "COLUMNS="+strconv.Itoa(TerminalColumns))
	}
	return environ.Merge(env, c.Env)
}

// programScript returns the script for Command.Args. tail writes nothing until its input has ended.
func programScript(args []string) string {
	var script strings.Builder
	script.WriteString("{ ")
	for _, arg := range args {
		script.WriteString(quoted(arg) + " ")
	}
	return script.String() + "2>&1 >&3 3>&- | tail -c 2000; } 3>&1"
}

// quoted returns word as one word of a POSIX shell.
func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// unattended keeps programs from waiting for a person, or holding their output back.
func unattended() []string {
	return []string{
		"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=false", "VISUAL=false",
		"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0",
		"DEBIAN_FRONTEND=noninteractive", "PYTHONUNBUFFERED=1",
	}
}
