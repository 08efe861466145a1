//go:build !unix

package snapshot

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const readFlags, writeFlags = os.O_RDONLY, os.O_WRONLY

// A prober examines names in one folder.
type prober struct{ dir string }

func newProber(dir string) prober { return prober{dir} }

func (prober) close() {}

// stat has no change time or inode to go by.
func (p prober) stat(name string) (status, error) {
	info, err := os.Lstat(filepath.Join(p.dir, name))
	if err != nil {
		return status{}, err
	}
	modified := info.ModTime().UnixNano()
	return status{mode: info.Mode(), size: info.Size(), stamp: stamp{modified: modified, changed: modified}}, nil
}

func proberIn(_ *os.File, path string) prober { return prober{path} }

func (p prober) moveOut(name, path string) error { return os.Rename(filepath.Join(p.dir, name), path) }

// linkOut declines, since stat cannot tell that a file has other links.
func (prober) linkOut(string, string) error { return errors.ErrUnsupported }

func openFile(path string) (io.ReadCloser, error) { return os.Open(path) }

func ownSize(info fs.FileInfo) int64 { return info.Size() }

func ownedByUs(fs.FileInfo) bool { return true }

// adopt does nothing: there are no owners to set.
func adopt(*os.Root, string, fs.FileInfo) {}
