package saved

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
)

// Opened is where one open session is stored.
type Opened struct {
	ID      string
	Folder  string // for its files other than the journal
	Journal kerf.Journal
	Store   *Store // of the folder that it works in, which a resumed session may change

	file    *journal.File // nil if a program keeps the journal itself
	resumed bool
}

// New starts a session. Nothing is stored until it has a task.
func (st *Store) New() *Opened { return st.NewAs(newID()) }

// NewAs is New with an id that no session has.
func (st *Store) NewAs(id string) *Opened {
	file := journal.New(st.path(id), id, st.Root())
	return &Opened{ID: id, Folder: journal.Folder(st.path(id)), Journal: file, Store: st, file: file}
}

// Adopt gives a journal that a program keeps itself a folder for the session's other files: the one that it had before, if any.
func (st *Store) Adopt(own kerf.Journal) *Opened {
	kept, _ := journal.LastNote[Kept](own.Entries())
	id := kept.FilesID
	if !isID(id) {
		id = newID()
	}
	return &Opened{ID: id, Folder: journal.Folder(st.path(id)), Journal: own, Store: st}
}

// Resume opens the session that name means: Latest, an id or its start, or a file to import.
// If follow is set, a session that is named works in its own folder, not this one.
func (st *Store) Resume(name string, follow bool, notify func(string)) (*Opened, error) {
	path, err := st.resumable(name, notify)
	if err != nil {
		return nil, err
	}
	file, err := journal.Open(path)
	if err != nil {
		return nil, err
	}
	o := &Opened{ID: idOf(path), Folder: journal.Folder(path), Journal: file, Store: st, file: file, resumed: true}
	contents := file.Contents()
	for _, warning := range contents.Warnings {
		notify(warning)
	}
	if own := st.At(contents.Header.Workspace); own != st && follow && name != Latest {
		notify("This session works in " + own.Root() + ".")
		o.Store = own
	}
	if path != o.Store.path(o.ID) {
		if err := o.Store.host(o.ID); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return o, nil
}

// Stored reports whether the session is in the store, where Resume finds it.
func (o *Opened) Stored() bool { return o.file != nil && o.file.Stored() }

// MakeLatest dates the session by the clock, as files written a moment apart may have the same time.
func (o *Opened) MakeLatest() error { return os.Chtimes(o.Folder+journalExt, time.Time{}, time.Now()) }

// Close releases the journal, and removes what nothing could go on with. container is the session's, or "".
func (o *Opened) Close(container string) error {
	var err error
	if o.file != nil {
		if err = o.file.Close(); o.resumed || o.Stored() {
			return err
		}
	}
	err = errors.Join(err, removeContainer(o.Store.env, container))
	if o.file == nil && record.HoldsWork(o.Folder) {
		return err // the program's journal names these files
	}
	err = errors.Join(err, os.RemoveAll(o.Folder))
	_ = os.Remove(filepath.Dir(o.Folder)) // only if it is empty
	return err
}
