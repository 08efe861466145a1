//go:build unix

package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

//nolint:gochecknoinits // a program that embeds Kerf, or a test, cannot be asked to call this from its main
func init() {
	if len(os.Args) == 2 && os.Args[0] == Name {
		serve(Mode(os.Args[1]))
		syscall.Exit(0) // os.Exit would run the hooks of the race detector and of coverage
	}
	if len(os.Args) >= 3 && os.Args[0] == TetherName {
		syscall.Exit(tether(os.Args[1], os.Args[2], os.Args[3:]))
	}
}

type server struct {
	jail *jail
	kerf *questions

	mu    sync.Mutex // held from a fork until its exit is awaited, and while reaping
	exits map[int]chan Reply
}

// serve runs commands until Kerf's end of stdin closes, and then kills what is left of them.
func serve(mode Mode) {
	if mode == Lender {
		lend()
		return
	}
	keeps := mode == Keeper
	if keeps {
		mode = Host
	}
	unix.CloseOnExec(lifelineDescriptor)
	kerf := new(questions)
	s := &server{jail: newJail(mode, kerf), kerf: kerf, exits: map[int]chan Reply{}}
	s.catchSignals()
	var commands sync.WaitGroup
	for {
		files, err := s.receive()
		if err != nil {
			break
		}
		commands.Go(func() {
			s.run(files[0], files[1], files[2])
			if keeps {
				discard(files[3])
			}
		})
	}
	if keeps {
		signal.Reset(unix.SIGTERM)
		commands.Wait()
		return
	}
	s.mu.Lock() // for good: nothing more may start
	s.jail.killAll()
	awaitChildren()
}

// catchSignals has s reap its children, and survive what is meant for them or for Kerf.
func (s *server) catchSignals() {
	// Caught and not ignored, because commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			s.reap()
		}
	}()
}

// discard reads a command's output to its end.
func discard(output *os.File) {
	defer output.Close()
	_, _ = io.Copy(io.Discard, output)
}

// lifelineDescriptor is a pipe that the supervisor only holds open. Its end says that every command is dead.
const lifelineDescriptor = 3

// awaitChildren returns once all that was killed has died, or soon if something will not, as under sudo.
func awaitChildren() {
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid <= 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

// receive returns the descriptors of one command: its socket, its input and output and, for a Keeper, one more.
func (s *server) receive() (files []*os.File, err error) {
	const least, most = 3, 4
	rights := make([]byte, unix.CmsgSpace(most*4))
	var size int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, size, _, _, err = unix.Recvmsg(0, make([]byte, 1), rights, receiveFlags)
	}
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) != 1 {
		return nil, io.EOF
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) < least {
		return nil, io.EOF
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
		files = append(files, os.NewFile(uintptr(fd), "descriptor"))
	}
	return files, nil
}

// run sees one command through.
func (s *server) run(control, input, output *os.File) {
	defer control.Close()
	replies := json.NewEncoder(control)
	var request Request
	var pid int
	exit := make(chan Reply, 1)
	err := json.NewDecoder(control).Decode(&request)
	if err == nil && (request.Socket != 0 || request.Questions) {
		input.Close()
		output.Close()
		if request.Questions {
			s.kerf.serve(control)
		} else {
			lendSocket(control, request.Socket)
		}
		return
	}
	if err == nil && request.Terminal {
		var terminal *os.File
		terminal, err = relayTerminal(input, output)
		if err == nil {
			input = terminal
			output = terminal
		}
	}
	if err == nil {
		pid, err = s.start(request, input, output, exit)
	}
	input.Close()
	output.Close()
	if err != nil {
		_ = replies.Encode(Reply{Error: err.Error()})
		return
	}
	_ = replies.Encode(Reply{})
	var killing sync.Mutex // a killed command is reported only once its children are dead too
	go func() {
		exited := <-exit
		killing.Lock()
		defer killing.Unlock()
		_ = replies.Encode(exited)
	}()
	for order := make([]byte, 1); ; {
		if _, err := control.Read(order); err != nil {
			return
		}
		switch order[0] {
		case Kill:
			killing.Lock()
			killJob(pid, request.Job)
			killing.Unlock()
		case Interrupt:
			interruptJob(pid, request.Job)
		}
	}
}

func (s *server) start(request Request, input, output *os.File, exit chan Reply) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, err := s.jail.fork(request, &syscall.ProcAttr{
		Dir:   request.Dir,
		Env:   request.Env,
		Files: []uintptr{input.Fd(), output.Fd(), output.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: request.Terminal}, // and so never the user's terminal
	})
	if err != nil {
		return 0, fmt.Errorf("cannot start %s in %s: %w", request.Argv[0], request.Dir, err)
	}
	s.exits[pid] = exit
	return pid, nil
}

// reap collects commands that have ended, and the orphans that they left.
func (s *server) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	codes := map[chan Reply]int{}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			for exit, code := range codes {
				exit <- Reply{Code: code, Alone: errors.Is(err, unix.ECHILD)}
			}
			return
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if exit, ok := s.exits[pid]; ok {
			codes[exit] = code
			delete(s.exits, pid)
		}
	}
}
