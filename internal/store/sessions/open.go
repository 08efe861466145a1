package sessions

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

// Opened is where one open session is stored. No other process can open it until Close.
type Opened struct {
	ID        string
	Dir       string // for its files other than the journal
	Workspace string // where it began
	Journal   kerf.Journal

	file    *journal.File // nil if a program keeps the journal itself
	resumed bool
}

// New starts a session. Nothing is stored until it has a task.
func (st *Store) New() *Opened { return st.NewAs(newID()) }

// NewAs is New with an id that no session has.
func (st *Store) NewAs(id string) *Opened {
	file := journal.New(st.path(id), id, st.workspace)
	return &Opened{ID: id, Dir: journal.Folder(st.path(id)), Workspace: st.workspace, Journal: file, file: file}
}

// Adopt gives a journal that a program keeps itself a folder for the session's other files:
// the one that it had before, if any.
func (st *Store) Adopt(own kerf.Journal) *Opened {
	kept, _ := journal.LastNote[Kept](own.Entries())
	id := kept.FilesID
	if !isID(id) {
		id = newID()
	}
	return &Opened{ID: id, Dir: journal.Folder(st.path(id)), Workspace: st.workspace, Journal: own}
}

// Resume opens the session that name means: Latest, an id or its start, or a file to import.
func (st *Store) Resume(name string, notify func(string)) (*Opened, error) {
	path, err := st.findOrImport(name, notify)
	if err != nil {
		return nil, err
	}
	file, err := journal.Open(path)
	if err != nil {
		return nil, err
	}
	contents := file.Contents()
	for _, warning := range contents.Warnings {
		notify(warning)
	}
	return &Opened{
		ID: idOf(path), Dir: journal.Folder(path), Workspace: contents.Header.Workspace, Journal: file, file: file, resumed: true,
	}, nil
}

// Include makes a session one of this workspace's, if it is stored under another.
func (st *Store) Include(o *Opened) error {
	own := journal.Folder(st.path(o.ID))
	if o.Dir == own {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(own), 0o700); err != nil {
		return err
	}
	return os.WriteFile(own+guestExt, nil, 0o600)
}

// Fork copies the conversation of parent into a new session that keeps kept, and returns its id.
func (st *Store) Fork(parent *Opened, kept Kept) (string, error) {
	history := parent.Journal.Entries()
	if len(history.Turn()) == 0 {
		return "", errors.New("there is nothing to fork yet")
	}
	kept.Container = ""
	kept.FilesID = ""
	kept.Parents = append(slices.Clip(kept.Parents), parent.Dir)
	note := journal.EntryOf(kept)
	note.Seq = history.LastSeq() + 1
	note.Time = history[len(history)-1].Time

	id := newID()
	if err := st.create(id, append(slices.Clip(history), note)); err != nil {
		return "", err
	}
	return id, nil
}

// Stored reports whether the session has a journal on disk.
func (o *Opened) Stored() bool { return o.file != nil && o.file.Stored() }

// StoreEarly puts on disk a new session that has recorded no task, or takes it off again. Any other stays as it is.
func (o *Opened) StoreEarly(on bool) error {
	if o.file == nil || o.resumed {
		return nil
	}
	return o.file.StoreEarly(on)
}

// Resumable reports whether Resume will find the session after Close.
func (o *Opened) Resumable() bool { return o.resumed || o.Stored() }

// MakeLatest dates the session by the clock, as files written a moment apart may have the same time.
func (o *Opened) MakeLatest() error { return os.Chtimes(o.Dir+journalExt, time.Time{}, time.Now()) }

// Close releases the journal, and removes the files of a session that nothing could go on with.
func (o *Opened) Close() error {
	var err error
	if o.file != nil {
		err = o.file.Close()
	}
	programNeedsFiles := o.file == nil && HoldsWork(o.Dir)
	if o.Resumable() || programNeedsFiles {
		return err
	}
	removing := os.RemoveAll(o.Dir)
	_ = os.Remove(filepath.Dir(o.Dir)) // it fails unless the folder is empty
	return errors.Join(err, removing)
}
