package host

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/host/socket"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
)

const (
	// ServeArgument is the only argument of a session's own process. The program must answer it by calling Serve.
	ServeArgument = "--serve-session"

	// ownerDescriptor is where a session's process finds the connection to its owner.
	ownerDescriptor = 3

	idleVariable    = "KERF_IDLE_EXIT"
	defaultIdleTime = 10 * time.Minute
)

// Serve is all that a session's own process does. Its options come on stdin, so that no key is in a command line or a file.
func Serve(ctx context.Context, env config.Env, errorLog *errlog.File) error {
	var options session.Options
	if err := json.NewDecoder(os.Stdin).Decode(&options); err != nil {
		return fmt.Errorf("%s is for Kerf's own use: %w", ServeArgument, err)
	}
	// Linux has named the process after /proc/self/exe. Other systems lack this file, and have the right name.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	options.Env = env
	options.ErrorLog = errorLog
	idle, err := idleTime(env)
	if err != nil {
		return err
	}
	inherited := os.NewFile(ownerDescriptor, "owner")
	conn, err := net.FileConn(inherited)
	inherited.Close() // no command may inherit it in turn
	if err != nil {
		return err
	}
	owner, ok := conn.(*net.UnixConn)
	if !ok {
		return fmt.Errorf("%s is for Kerf's own use", ServeArgument)
	}
	server := socket.NewServer(options)
	go shrinkWhenQuiet(server.Subscribe(protocol.OnlyNew))
	server.Run(ctx, owner, idle)
	return nil
}

// shrinkWhenQuiet gives unused memory back each time that a session's events pause, and until they go on keeps
// what little it allocates from piling up. Many sessions spend most of their time so: in a command, waiting or idle.
func shrinkWhenQuiet(events protocol.Subscription) {
	const pause = 300 * time.Millisecond
	const quietGCPercent = 10
	var mu sync.Mutex
	restore := func() {}
	shrink := time.AfterFunc(pause, func() {
		mu.Lock()
		restore() // in case it is quiet already
		usual := debug.SetGCPercent(quietGCPercent)
		restore = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
		mu.Unlock()
		debug.FreeOSMemory()
	})
	for _, ok := events.Next(); ok; _, ok = events.Next() {
		mu.Lock()
		restore()
		mu.Unlock()
		shrink.Reset(pause)
	}
}

// idleTime returns how long a detached session stays without work or a user.
func idleTime(env config.Env) (time.Duration, error) {
	value := env.Get(idleVariable)
	if value == "" {
		return defaultIdleTime, nil
	}
	idle, err := time.ParseDuration(value)
	if err != nil || idle < time.Millisecond {
		return 0, &config.UsageError{Err: fmt.Errorf("%s: %q is no length of time; write one such as 90s or 2h", idleVariable, value)}
	}
	return idle, nil
}

// spawn returns a session in a new process, which waits for protocol.OpStart. It does not wait for that process to come up.
func spawn(options session.Options) (*socket.Remote, error) {
	if _, err := idleTime(options.Env); err != nil {
		return nil, protocol.NewError(protocol.KindUsage, err)
	}
	encoded, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	conn, err := startProcess(options.Env, encoded)
	if err != nil {
		return nil, fmt.Errorf("cannot start the session's process: %w", err)
	}
	return socket.Own(conn, options.Version), nil
}
