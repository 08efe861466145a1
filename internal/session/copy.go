package session

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/transcript"
)

// resumable returns the journal to go on with. A file from elsewhere is copied into the store, and left as it is.
func (st *Store) resumable(name string, notify func(string)) (string, error) {
	info, err := os.Stat(name)
	if name == Latest || err != nil || !info.Mode().IsRegular() {
		return st.find(name)
	}
	for _, j := range st.journals(true) {
		if own, err := os.Stat(j.path); err == nil && os.SameFile(info, own) {
			return j.path, nil
		}
	}
	contents, err := journal.Read(name)
	if errors.Is(err, journal.ErrNotJournal) {
		contents.Entries, contents.Warnings, err = transcript.Import(name)
	}
	if err != nil {
		return "", &config.UsageError{Err: err}
	}
	for _, warning := range contents.Warnings {
		notify(warning)
	}
	// Notes could widen the sandbox and the approvals, so a file from elsewhere brings only its ending.
	path, err := st.create(slices.DeleteFunc(contents.Entries, func(e kerf.Entry) bool {
		return e.Note != nil && journal.EndingOf(e) == ""
	}))
	if err != nil {
		return "", fmt.Errorf("cannot import %s: %w", name, err)
	}
	notify(fmt.Sprintf("Imported %s as session %s.", name, idOf(path)))
	return path, nil
}

// Fork copies the conversation so far into a new session, and returns its id.
func (s *Session) Fork() (id string, err error) {
	err = s.exclusive(func() error {
		s.mu.Lock()
		inherited := s.kept
		s.mu.Unlock()
		inherited.Container, inherited.Parents = "", append(slices.Clip(inherited.Parents), s.folder)
		history := s.History()
		if len(history.Turn()) == 0 {
			return errors.New("there is nothing to fork yet")
		}
		last := noteEntry(inherited)
		last.Seq, last.Time = history.LastSeq()+1, history[len(history)-1].Time
		path, err := s.store.create(append(slices.Clip(history), last))
		id = idOf(path)
		return err
	})
	return id, err
}
