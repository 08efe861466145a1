package process

import (
	"errors"
	"os/exec"
)

// A Tether is never made here.
type Tether struct{}

// StartTethered fails: nothing runs beside Kerf.
func StartTethered(*exec.Cmd) (*Tether, error) { return nil, errors.ErrUnsupported }

// Terminate is never reached.
func (*Tether) Terminate() {}

// Kill is never reached.
func (*Tether) Kill() {}
