package snapshot

import (
	"io"
	"math/rand/v2"
	"os"
)

// The reserve is a file that holds room on the disk for ending a change and undoing it: for two trees, and some lines of a journal.
const (
	reserveFile = "reserve"
	minReserve  = 256 << 10
)

// reserve sets room aside for changes that begin with snapshot id, and reports whether there was any.
func (s *Store) reserve(id ID) bool {
	path, want := s.path(reserveFile), int64(minReserve)
	if tree, err := os.Stat(s.path("trees", string(id))); err == nil {
		want += 2 * tree.Size() / minReserve * minReserve
	}
	if info, err := os.Stat(path); err == nil && info.Size() >= want {
		return true
	}
	err := s.withRoom(func() error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), want) // zeros take no room on some file systems
		return err
	})
	if err != nil {
		_ = os.Remove(path) // what little room there is, the journal needs
	}
	return err == nil
}

// withRoom runs write, and once more after Reclaim if the disk is full.
func (s *Store) withRoom(write func() error) error {
	err := write()
	if isFull(err) && s.Reclaim != nil {
		s.Reclaim()
		err = write()
	}
	return err
}

// Insist runs a small write that undo depends on. If the disk is full, it makes room and runs it again.
func (s *Store) Insist(write func() error) error {
	err := s.withRoom(write)
	if isFull(err) && os.Remove(s.path(reserveFile)) == nil {
		err = write()
	}
	return err
}
