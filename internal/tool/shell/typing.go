package shell

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/effect"
)

// typeTimeout is how long a program may leave its keyboard's buffer full.
const typeTimeout = 5 * time.Second

// send writes to the running command's keyboard.
func (j *job) send(keys string) error {
	process := j.process.Load()
	if process == nil {
		return errors.New("it has not started yet")
	}
	_ = process.Input().SetWriteDeadline(time.Now().Add(typeTimeout)) // if it is closed, the write says so
	_, err := process.Input().WriteString(keys)
	return err
}

// isInterruptedBy reports whether input is Ctrl+C for a job with no terminal. Nothing else
// can be typed there, so the ways in which a model may spell that key have no other meaning.
func (j *job) isInterruptedBy(input string) bool {
	return j.screen == nil && slices.Contains([]string{"\x03", `\x03`, `\u0003`, "^C"}, strings.TrimSpace(input))
}

func (j *job) typeIn(input string) error {
	process := j.process.Load()
	switch {
	case j.screen == nil && !j.isInterruptedBy(input):
		return fmt.Errorf(`job %s has no terminal, so it takes only \u0003 to interrupt it; to type, start it again with tty`, j.id)
	case isClosed(j.done):
		return errors.New("the job has ended, so nothing was typed")
	case process == nil:
		return errors.New("the job has not started yet")
	case j.screen == nil:
		return process.Interrupt()
	}
	j.flush() // so that only what follows counts as its answer
	if err := j.send(j.screen.Keys(input)); err != nil {
		return fmt.Errorf("the job did not take all of the input: %w", err)
	}
	return nil
}

// describeTyping makes e, a call that types into a job, need the approval of that job's command or, in a
// shell, of what is typed. Outside the sandbox it always needs one, since keys can mean anything to a program.
func (s *Shell) describeTyping(e *effect.Effect, id, input string) {
	e.MayChange = true
	j, err := s.find(id)
	if err != nil {
		return // it will fail
	}
	if j.isInterruptedBy(input) {
		return // that needs no more approval than a kill
	}
	e.Command = &effect.Command{Script: beforeTyping(j.command.Script), Dir: j.command.Dir, Host: j.command.Host}
	if words, _ := firstStep(j.command.Script); len(words) > 0 && isShell(words[0]) {
		typed := strings.ReplaceAll(input, "\r", "\n")
		if _, err := syntax.NewParser().Parse(strings.NewReader(typed), ""); err == nil { // else it is for a program in that shell
			e.Command.Script = typed
		}
	}
	if j.command.Host || !s.sandbox.Info().Confined {
		e.Unseen = "types into a program that runs outside the sandbox"
	}
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "fish"}, path.Base(program))
}

// beforeTyping returns what a script on a terminal does by itself. A bare shell
// does nothing: it would otherwise count as fed with commands that nobody can see.
func beforeTyping(script string) string {
	words := strings.Fields(script)
	if len(words) == 0 || !isShell(words[0]) || strings.ContainsAny(words[0], "$`;&|<>(") {
		return script
	}
	isWork := func(word string) bool { return !slices.Contains([]string{"-i", "-l", "--norc", "--noprofile"}, word) }
	if !slices.ContainsFunc(words[1:], isWork) {
		return strings.Join(words, " ") + " -c :"
	}
	return script
}

// inBackground returns the commands that a script starts with &.
func inBackground(script string) (statements []*syntax.Stmt) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		if statement, ok := node.(*syntax.Stmt); ok && statement.Background {
			statements = append(statements, statement)
		}
	}
	return statements
}

func startsInBackground(script string) bool { return len(inBackground(script)) > 0 }

// sendsToFile reports whether a command, or the last of a chain, writes its output to a file.
func sendsToFile(statement *syntax.Stmt) bool {
	if chain, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return sendsToFile(chain.Y)
	}
	toFile := []syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}
	return slices.ContainsFunc(statement.Redirs, func(redirect *syntax.Redirect) bool { return slices.Contains(toFile, redirect.Op) })
}
