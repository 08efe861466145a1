// Package runner decides where a command runs and what it can reach: on the host, in
// Linux namespaces, under Landlock or macOS's Seatbelt, or in a Docker container. In each,
// whatever a command starts ends with Kerf. docs/security.md says what each one enforces.
//
// It does not decide whether a command may run, and does not bound or keep its output.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"
)

var errClosed = errors.New("the sandbox is closed")

// Config describes a session's sandbox.
type Config struct {
	Mode      string // auto (or ""), os, docker or none
	Workspace string
	Mounts    []string // more folders that commands may write
	Net       string   // on, off, or "" for the mode's default
	Image     string   // for Docker; "" is python:slim
	Container string   // for Docker: a name from NewContainerName, the same after a resume
	Scratch   string   // a folder of this session's alone, made on first use
	Home      string
	Env       []string // the commands' environment

	// Hidden returns the paths in the workspace and mounts that commands must not read.
	// It is called before each command. An error with a partial list is shown once.
	Hidden     func(context.Context) ([]string, error)
	Unreadable []string     // credentials, and Kerf's settings and state
	Readable   []string     // folders that stay readable though inside Unreadable
	Notify     func(string) // progress and warnings, from any goroutine
}

// Info says what a Sandbox enforces on this machine.
type Info struct {
	Kind         string // namespaces, landlock, seatbelt, docker or none
	Confined     bool
	Network      bool
	Summary      string   // one line: what it enforces
	Gaps         []string // what it cannot enforce here
	HidesSecrets bool     // commands cannot read what Config.Hidden names
	ForModel     string   // for the system prompt
}

// A Command is a shell script to run.
type Command struct {
	Script string
	Dir    string   // "" is the workspace
	Env    []string // added to Config.Env
	Stdin  []byte
	Output io.Writer // stdout and stderr, in order, from one goroutine at a time
	Host   bool      // run outside the sandbox
}

type policy struct{ env []string }

// A Sandbox runs a session's commands. It is safe for concurrent use.
type Sandbox struct {
	config Config
	host   *local
}

// Open returns the sandbox that config asks for.
func Open(_ context.Context, config Config) (*Sandbox, error) {
	if config.Mode == "os" || config.Mode == "docker" {
		return nil, errors.New("this sandbox is not built yet")
	}
	return &Sandbox{config: config, host: newLocal(newHostLauncher(), config.Env)}, nil
}

// Info says what s enforces.
func (s *Sandbox) Info() Info { return Info{Kind: "none", Network: true, Summary: "no sandbox"} }

// Start starts a command. ctx covers only the start: end the command with Process.Kill.
func (s *Sandbox) Start(ctx context.Context, c Command) (*Process, error) {
	if c.Dir == "" {
		c.Dir = s.config.Workspace
	}
	return s.host.start(ctx, c, nil)
}

// Explain returns a note for the model if the sandbox probably blocked a command.
func (s *Sandbox) Explain(_, _ string, _ bool) string { return "" }

// Mount lets later commands write in dir.
func (s *Sandbox) Mount(context.Context, string) error { return nil }

// Close ends every process that s started.
func (s *Sandbox) Close() error { return s.host.Close() }

// NewContainerName returns a name for a new session's container.
func NewContainerName() string {
	return "agent_" + time.Now().Format("20060102_150405") + "_" + strings.ToLower(rand.Text()[:6])
}

// RemoveContainer removes a session's container.
func RemoveContainer(_ context.Context, _ []string, _ string) error { return nil }
