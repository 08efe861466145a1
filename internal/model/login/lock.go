package login

import (
	"context"
	"os"
	"time"

	"github.com/kerf/kerf/internal/base/flock"
)

// Lock keeps other processes from refreshing a credential at the same time, since a refresh token may work only once.
func (s Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	held := flock.New(s.path(name) + ".lock")
	if _, err := held.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = held.Unlock() }, nil
}
