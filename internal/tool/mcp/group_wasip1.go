package mcp

import (
	"errors"
	"os"
	"os/exec"
)

func command(string, []string, []string) (*exec.Cmd, error) {
	return nil, errors.New("a-Shell cannot run a local MCP server; use one that has a url")
}

// A group is never made, since no command is.
type group struct{}

func newGroup(*os.Process) (*group, error) { return nil, errors.ErrUnsupported }

func (*group) interrupt() {}

func (*group) kill() {}
