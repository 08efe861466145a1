package supervisor

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

type jail struct{}

func newJail(Mode) *jail {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return &jail{}
}

func (j *jail) fork(request Request, attr *syscall.ProcAttr) (int, error) {
	return syscall.ForkExec(request.Argv[0], request.Argv, attr)
}

func (j *jail) killAll() { killTrees(func(p process) bool { return p.parent == os.Getpid() }) }
