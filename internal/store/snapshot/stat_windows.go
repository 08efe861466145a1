package snapshot

import (
	"io/fs"
	"os"
	"path/filepath"
)

const readFlags = os.O_RDONLY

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

// adopt does nothing: a new file takes its access rights from its folder.
func adopt(*os.Root, string, fs.FileInfo) {}
