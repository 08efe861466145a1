package saved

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

// Fork copies the conversation so far into a new session that keeps kept, and returns its id.
func (o *Opened) Fork(kept Kept) (string, error) {
	history := o.Journal.Entries()
	if len(history.Turn()) == 0 {
		return "", errors.New("there is nothing to fork yet")
	}
	kept.Container, kept.FilesID, kept.Parents = "", "", append(slices.Clip(kept.Parents), o.Folder)
	last := journal.EntryOf(kept)
	last.Seq, last.Time = history.LastSeq()+1, history[len(history)-1].Time
	path, err := o.Store.create(append(slices.Clip(history), last))
	return idOf(path), err
}
