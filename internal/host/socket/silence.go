package socket

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/kerf/kerf/internal/store/journal"
)

const (
	// silenceTime is how long a process may take to greet a client. It does that whatever else it is doing.
	silenceTime = 10 * time.Second
	// probeInterval is the time between two looks at a process that is waited for.
	probeInterval = 2 * time.Second
)

func silent(folder string) error {
	return &SilentError{Folder: folder, Process: journal.Holder(folder)}
}

// A SilentError says that a session's process lives, but does not answer.
type SilentError struct {
	Folder  string // the session's
	Process int
}

func (e *SilentError) Error() string {
	return fmt.Sprintf("session %s does not answer, and may be suspended; `fg` in its terminal or `kill -CONT %d` lets it go on, and `kerf stop %[1]s` ends it",
		filepath.Base(e.Folder), e.Process)
}

// Watch ends r if its process stops answering before ctx ends. Err then says so.
// Do watches by itself, so this is for a client that waits for events.
func (r *Remote) Watch(ctx context.Context) {
	if r.folder == "" { // to end an owner's connection would end the session
		return
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(probeInterval):
			}
			probe, err := Dial(ctx, r.folder, r.version, Observer)
			if err == nil {
				probe.Close()
			}
			if _, ok := errors.AsType[*SilentError](err); ok {
				r.fail(err)
				return
			}
		}
	}()
}

func (r *Remote) fail(err error) {
	r.mu.Lock()
	r.failure = err
	r.mu.Unlock()
	r.Close()
}

// Err returns the *SilentError for which r has ended, or nil.
func (r *Remote) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}
