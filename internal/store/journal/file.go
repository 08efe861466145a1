package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/fsx"
)

// File is a kerf.Journal on disk, with one writer at a time.
type File struct {
	path string

	mu       sync.Mutex
	contents Contents
	file     diskFile // nil until the first Task
	unlock   func()
	size     int64  // of all that was acknowledged
	pending  []byte // goes in front of the next write
}

// A diskFile is an *os.File, or a test's wrapper around one.
type diskFile interface {
	io.ReaderAt
	io.WriterAt
	io.Seeker
	io.Closer
	Sync() error
	Truncate(size int64) error
}

// New returns an empty journal. Nothing is written until it is given
// a Task, so a session in which the user says nothing leaves nothing behind.
func New(path, id, workspace string) *File {
	header := Header{Format: formatName, Version: version, ID: id, Workspace: workspace, Created: time.Now()}
	line, _ := json.Marshal(header) // strings and a time always encode
	return &File{path: path, contents: Contents{Header: header}, pending: append(line, '\n')}
}

// Open locks and loads an existing journal.
func Open(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(0); err != nil {
		return nil, err
	}
	var err error
	f.contents, err = Read(path)
	if err == nil {
		err = f.endTornLine()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// OpenOrNew is Open if there is a journal at path, and otherwise New.
func OpenOrNew(path, id, workspace string) (*File, error) {
	const maxHeader = 64 << 10
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return New(path, id, workspace), nil
	}
	if err == nil && info.Size() < maxHeader {
		data, err := os.ReadFile(path)
		start := []byte(`{"format":"` + formatName)
		startsAsHeader := bytes.HasPrefix(data, start) || bytes.HasPrefix(start, data)
		if err == nil && startsAsHeader && !bytes.Contains(data, []byte("\n")) {
			return New(path, id, workspace), os.Remove(path) // its writer was killed inside the first line
		}
	}
	return Open(path)
}

func (f *File) open(flags int) error {
	unlock, err := lock(f.path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_RDWR|flags, 0o600)
	if err != nil {
		unlock()
		return err
	}
	f.file = file
	f.unlock = unlock
	return nil
}

// endTornLine keeps the next record off the line of a torn one.
func (f *File) endTornLine() (err error) {
	if f.size, err = f.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	var last [1]byte
	_, err = f.file.ReadAt(last[:], f.size-1)
	if last[0] != '\n' {
		f.pending = []byte("\n")
	}
	return err
}

// Contents returns the header and the entries, with the warnings from loading them.
func (f *File) Contents() Contents {
	f.mu.Lock()
	defer f.mu.Unlock()
	contents := f.contents
	contents.Entries = slices.Clip(contents.Entries)
	return contents
}

// Entries implements kerf.Journal.
func (f *File) Entries() kerf.History { return f.Contents().Entries }

// Append implements kerf.Journal, with one write and one fsync.
func (f *File) Append(entries ...kerf.Entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	lines := bytes.NewBuffer(slices.Clip(f.pending))
	encoder := json.NewEncoder(lines)
	for _, entry := range entries {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	if f.file == nil && len(kerf.History(entries).Turn()) == 0 {
		f.pending = lines.Bytes()
	} else if err := f.write(lines.Bytes()); err != nil {
		return err
	}
	f.contents.Entries = append(f.contents.Entries, entries...)
	return nil
}

func (f *File) write(lines []byte) error {
	if f.file == nil {
		if err := f.open(os.O_CREATE | os.O_EXCL); err != nil {
			return err
		}
	}
	_, err := f.file.WriteAt(lines, f.size)
	if err == nil {
		err = f.file.Sync()
	}
	if err != nil {
		// Nothing acted on these bytes. Without them, a full disk can be cleared and the session go on.
		truncating := f.file.Truncate(f.size)
		return errors.Join(err, truncating)
	}
	if f.size == 0 {
		fsx.SyncDir(filepath.Dir(f.path)) // so that the new file's name survives too
	}
	f.size += int64(len(lines))
	f.pending = nil
	return nil
}

// StoreEarly writes a journal that has no Task yet, or takes it back into memory. One with a Task stays as it is.
func (f *File) StoreEarly(on bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	isStored := f.size > 0
	if on == isStored || len(f.contents.Entries.Turn()) > 0 {
		return nil
	}
	if on {
		return f.write(f.pending)
	}
	lines := make([]byte, f.size)
	if _, err := f.file.ReadAt(lines, 0); err != nil {
		return err
	}
	defer f.unlock()
	closing := f.file.Close() // Windows deletes no open file
	f.file = nil
	f.size = 0
	f.pending = lines
	removing := os.Remove(f.path)
	return errors.Join(closing, removing)
}

// Stored reports whether the journal is on disk.
func (f *File) Stored() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size > 0
}

// Close releases the journal. Later appends fail.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	defer f.unlock()
	return f.file.Close()
}
