// Package journal stores a session of a [kerf.Agent] in a file, in the format of the kerf
// program's own sessions. Whenever the process dies, the same Agent on the same file goes on.
package journal

import (
	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

// A File is a [kerf.Journal] that has each entry on disk before Append returns.
type File struct{ file *journal.File }

// Open loads the journal at path, or starts one, which is written from its first task on. A line that a crash
// tore is skipped. Only one File may have a path open: its lock is in a folder beside it, named after it.
func Open(path string) (*File, error) {
	file, err := journal.OpenOrNew(path, "", "")
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

// Entries implements [kerf.Journal].
func (f *File) Entries() kerf.History { return f.file.Entries() }

// Append implements [kerf.Journal].
func (f *File) Append(entries ...kerf.Entry) error { return f.file.Append(entries...) }

// Close releases the file. Later appends fail.
func (f *File) Close() error { return f.file.Close() }
