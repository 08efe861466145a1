package undo

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/flock"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// The runs at work in one workspace share a folder, in which each has a file that it keeps locked, and a file to which
// the others add the changes that they finish. Snapshots cannot tell who made a change, so runs take turns to hold the floor.
const (
	presenceExt = ".run"
	newsExt     = ".news"
	floorFile   = "floor"

	floorTime     = 2 * time.Second  // after which a call goes on without the floor, so that a long one holds no one up
	floorPatience = 10 * time.Second // with a run that is suspended
)

// A seat is one run's place among those of its workspace. If the folder fails, the run works as if it were alone.
type seat struct {
	dir, id  string
	presence *flock.Flock

	mu    sync.Mutex // the timer gives up the floor
	floor *flock.Flock
	timer *time.Timer
}

// news is a change that another run has finished.
type news struct {
	snapshot.Delta
	Began time.Time `json:"began"`
}

// takeSeat makes a run known to the others, and returns with the floor held.
func takeSeat(ctx context.Context, dir string) *seat {
	id := strings.ToLower(rand.Text())
	s := &seat{dir: dir, id: id, presence: flock.New(filepath.Join(dir, id+presenceExt)), floor: flock.New(filepath.Join(dir, floorFile))}
	_ = os.MkdirAll(dir, 0o700)
	s.takeFloor(ctx)
	_, _ = s.presence.TryLock()
	return s
}

// takeFloor waits until no other run is in a short call, or is recording one.
func (s *seat) takeFloor(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	if locked, err := s.floor.TryLock(); !locked && err == nil {
		ctx, cancel := context.WithTimeout(ctx, floorPatience)
		defer cancel()
		_, _ = s.floor.TryLockContext(ctx, 2*time.Millisecond)
	}
}

func (s *seat) yieldFloor() { _ = s.floor.Unlock() }

// yieldFloorSoon gives up the floor after floorTime, unless takeFloor comes first.
func (s *seat) yieldFloorSoon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(floorTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.timer == timer {
			s.yieldFloor()
		}
	})
	s.timer = timer
}

// look returns the other runs that are alive, and whether there is news. The floor is held.
func (s *seat) look() (others []string, hasNews bool) {
	files, _ := os.ReadDir(s.dir)
	for _, file := range files {
		hasNews = hasNews || file.Name() == s.id+newsExt
		if id, ok := strings.CutSuffix(file.Name(), presenceExt); ok && id != s.id {
			presence := flock.New(filepath.Join(s.dir, file.Name()))
			if dead, _ := presence.TryLock(); dead {
				vacate(presence)
			} else {
				others = append(others, id)
			}
		}
	}
	return others, hasNews
}

func vacate(presence *flock.Flock) {
	_ = presence.Unlock()
	_ = os.Remove(presence.Path())
}

// announce tells the other runs of a change. The floor is held.
func (s *seat) announce(n news) {
	if n.Before == n.After {
		return
	}
	line, _ := json.Marshal(n) // strings and a time always encode
	others, _ := s.look()
	for _, id := range others {
		if file, err := os.OpenFile(filepath.Join(s.dir, id+newsExt), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
			_, _ = file.Write(append(line, '\n'))
			_ = file.Close()
		}
	}
}

func (s *seat) leave() {
	vacate(s.presence)
	s.yieldFloor()
}

// readNews returns what others have finished since run id's span began. The file outlives a run that is killed.
func readNews(dir, id string, began time.Time) (others []snapshot.Foreign) {
	lines, _ := os.ReadFile(filepath.Join(dir, filepath.Base(id)+newsExt))
	for line := range bytes.Lines(lines) {
		if n := (news{}); json.Unmarshal(line, &n) == nil {
			others = append(others, snapshot.Foreign{Delta: n.Delta, Earlier: n.Began.Before(began)})
		}
	}
	return others
}

func dropNews(dir, id string) { _ = os.Remove(filepath.Join(dir, filepath.Base(id)+newsExt)) }
