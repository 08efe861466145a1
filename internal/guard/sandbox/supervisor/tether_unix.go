//go:build unix

package supervisor

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// TetherName is the argv[0] of a supervisor of one program, which is not confined and gets its standard streams. Its
// arguments are a mark, the program's path and the program's own. It exits with the program's status, once it has
// killed all that the program started. Descriptor 3 carries Kerf's orders, and its end says that Kerf has gone.
const TetherName = "kerf-tether"

// Terminate is the order to send SIGTERM to a tethered program's session.
const Terminate = 't'

// tetherGrace is how long a program has to exit once Kerf has gone.
const tetherGrace = time.Second

func tether(mark, path string, argv []string) (code int) {
	const ordersDescriptor, notStarted = 3, 127
	unix.CloseOnExec(ordersDescriptor)
	s := &server{jail: newJail(Host, nil), exits: map[int]chan Reply{}}
	s.catchSignals()
	exit := make(chan Reply, 1)
	s.mu.Lock()
	pid, err := s.jail.fork(Request{Argv: append([]string{path}, argv...), Job: mark}, &syscall.ProcAttr{
		Env:   append(os.Environ(), JobVariable+"="+mark),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	s.exits[pid] = exit
	s.mu.Unlock()
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot start %s: %v\n", path, err)
		return notStarted
	}
	os.Stdin.Close() // so that Kerf sees when the program closes its own
	os.Stdout.Close()

	killed := make(chan struct{})
	go func() {
		defer close(killed)
		obey(os.NewFile(ordersDescriptor, "orders"), pid)
	}()
	select {
	case exited := <-exit:
		code = exited.Code
	case <-killed:
	}
	s.mu.Lock() // for good, as in serve
	s.jail.killAll()
	awaitChildren()
	return code
}

// obey returns when the program is to be killed.
func obey(orders *os.File, pid int) {
	for order := make([]byte, 1); ; {
		_, err := orders.Read(order)
		if err == nil && order[0] == Kill {
			return
		}
		signalSession(pid, unix.SIGTERM)
		if err != nil {
			time.Sleep(tetherGrace)
			return
		}
	}
}
