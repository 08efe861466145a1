// Package sessions finds, opens, imports, forks and removes the sessions on disk.
//
// Each workspace has a folder, named by a hash of its path. In it, a session is a journal, ID.jsonl,
// and a folder, ID, for its other files.
package sessions

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

const (
	// Latest names the workspace's most recent session.
	Latest = "latest"

	journalExt = ".jsonl"
	guestExt   = ".guest" // an empty file that lists, in this workspace too, a session that began in another

	idLength   = 10
	idAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
)

// A NameError says that what the user named is not one session.
type NameError struct{ Err error }

func (e *NameError) Error() string { return e.Err.Error() }
func (e *NameError) Unwrap() error { return e.Err }

// A Store is the stored sessions, seen from one workspace. It is safe for concurrent use.
type Store struct {
	dir       string
	workspace string
}

// NewStore returns the sessions in dir, seen from the workspace with that real path. It touches no file.
func NewStore(dir, workspace string) *Store { return &Store{dir: dir, workspace: workspace} }

// Dir returns the folder that holds the sessions of every workspace.
func (st *Store) Dir() string { return st.dir }

// Key returns the name under which files about the workspace are stored.
func (st *Store) Key() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(st.workspace))) }

func (st *Store) path(id string) string { return filepath.Join(st.dir, st.Key(), id+journalExt) }

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

func isID(id string) bool { return len(id) == idLength && strings.Trim(id, idAlphabet) == "" }

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), journalExt) }

// glob returns the paths in the store that match a well-formed pattern.
func (st *Store) glob(pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(st.dir), pattern) // only a malformed pattern fails
	for i, name := range paths {
		paths[i] = filepath.Join(st.dir, name)
	}
	return paths
}

type journalFile struct {
	path    string
	updated time.Time
	size    int64
}

// everyJournal returns the journals of all workspaces, the most recently written first.
func (st *Store) everyJournal() []journalFile { return newestFirst(st.glob("*/*" + journalExt)) }

// ownJournals returns the journals of this workspace, the most recently written first.
func (st *Store) ownJournals() []journalFile {
	paths := st.glob(st.Key() + "/*" + journalExt)
	for _, guest := range st.glob(st.Key() + "/*" + guestExt) {
		id := strings.TrimSuffix(filepath.Base(guest), guestExt)
		paths = append(paths, st.glob("*/"+id+journalExt)...)
	}
	return newestFirst(paths)
}

func newestFirst(paths []string) []journalFile {
	var files []journalFile
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.Size() > 0 {
			files = append(files, journalFile{path, info.ModTime(), info.Size()})
		}
	}
	slices.SortStableFunc(files, func(a, b journalFile) int { return b.updated.Compare(a.updated) })
	return files
}

// Named returns the workspace's latest session that the user has given this name.
func (st *Store) Named(name string) (Summary, bool) {
	for _, summary := range st.List(false) {
		if summary.Name != "" && strings.EqualFold(summary.Name, name) {
			return summary, true
		}
	}
	return Summary{}, false
}

// find returns the journal that Latest, an id, the start of one or a session's name means.
func (st *Store) find(name string) (string, error) {
	if name == Latest {
		own := st.ownJournals()
		if len(own) == 0 {
			return "", &NameError{fmt.Errorf("there is no session in %s yet; "+
				"`kerf sessions --all` lists those of other folders, and `kerf -r FILE` imports one", st.workspace)}
		}
		return own[0].path, nil
	}
	var matches []string
	for _, file := range st.everyJournal() {
		if name != "" && strings.HasPrefix(idOf(file.path), strings.ToLower(name)) {
			matches = append(matches, file.path)
		}
	}
	if len(matches) != 1 {
		if named, ok := st.Named(name); ok {
			return named.Path, nil
		}
	}
	switch len(matches) {
	case 0:
		return "", &NameError{fmt.Errorf("there is no session or file %q; `kerf sessions --all` lists the sessions", name)}
	case 1:
		return matches[0], nil
	}
	return "", &NameError{fmt.Errorf("%d sessions start with %q; give more of the id", len(matches), name)}
}

// Has reports whether id is the whole id of a stored session.
func (st *Store) Has(id string) bool {
	return slices.ContainsFunc(st.everyJournal(), func(file journalFile) bool { return idOf(file.path) == id })
}

// Load reads the session that Latest, an id or the start of one names, without locking it.
func (st *Store) Load(name string) (journal.Contents, error) {
	path, err := st.find(name)
	if err != nil {
		return journal.Contents{}, err
	}
	contents, err := journal.Read(path)
	contents.Header.ID = idOf(path)
	return contents, err
}

// Remove deletes a session with its files. It returns what it was, and the settings that it had kept.
func (st *Store) Remove(name string) (removed Summary, kept Kept, err error) {
	path, err := st.find(name)
	if err != nil {
		return Summary{}, Kept{}, err
	}
	contents, err := journal.Read(path)
	if err != nil {
		slog.Warn("removing a session that cannot be read", "error", err)
	}
	if err := journal.Remove(path); err != nil {
		return Summary{}, Kept{}, err
	}
	kept, _ = journal.LastNote[Kept](contents.Entries)
	return Summary{ID: idOf(path), Path: path, Workspace: contents.Header.Workspace, Mounts: kept.Mounts}, kept, nil
}

// create stores entries as a new session.
func (st *Store) create(id string, entries kerf.History) error {
	file, err := journal.OpenOrNew(st.path(id), id, st.workspace)
	if err != nil {
		return err
	}
	err = file.Append(entries...)
	err = errors.Join(err, file.Close())
	if err != nil {
		return err
	}
	if !file.Stored() {
		return errors.New("it holds no message from the user")
	}
	return nil
}

// Newest returns the workspace's session for which when gives the latest time. If there is none, path is "".
func (st *Store) Newest(when func(kerf.History) time.Time) (path string, history kerf.History, err error) {
	const fileTimeError = 2 * time.Second
	var latest time.Time
	for _, file := range st.ownJournals() {
		if file.updated.Add(fileTimeError).Before(latest) {
			break
		}
		contents, err := journal.Read(file.path)
		if err != nil {
			mayBeNewest := !errors.Is(err, journal.ErrNotJournal) && file.updated.After(latest)
			if mayBeNewest {
				return "", nil, err
			}
			continue
		}
		if at := when(contents.Entries); at.After(latest) {
			latest = at
			path = file.path
			history = contents.Entries
		}
	}
	return path, history, nil
}
