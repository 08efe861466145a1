package workspace

import (
	"bufio"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
)

// An index is the sorted paths that git tracks, and the state of the file that they were read from.
type index struct {
	info  fs.FileInfo
	paths []string
}

// tracker returns a rules.tracks for the work tree at top. It reads the index only when first asked.
func (w *Workspace) tracker(top, indexFile string, sha256 bool) func(path string) bool {
	load := sync.OnceValue(func() []string { return w.trackedPaths(indexFile, sha256) })
	return func(path string) bool {
		paths, name := load(), below(top, path)
		_, found := slices.BinarySearch(paths, name)
		i, _ := slices.BinarySearch(paths, name+"/")
		return found || i < len(paths) && strings.HasPrefix(paths[i], name+"/")
	}
}

func (w *Workspace) trackedPaths(indexFile string, sha256 bool) []string {
	info, err := os.Stat(indexFile)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	w.indexing.Lock()
	defer w.indexing.Unlock()
	if old := w.indexes[indexFile]; unchanged(old.info, info) {
		return old.paths
	}
	file, err := os.Open(indexFile)
	if err != nil {
		return nil
	}
	defer file.Close()
	paths := readIndex(file, sha256)
	w.indexes[indexFile] = index{info, paths}
	return paths
}

// readIndex returns the paths in an index of version 2 to 4, as far as it is sound. See gitformat-index(5).
func readIndex(file io.Reader, sha256 bool) (paths []string) {
	const statSize, flagsSize, hasMoreFlags = 40, 2, 0x40
	r := bufio.NewReaderSize(file, maxPathLength)
	var header struct {
		Magic          [4]byte
		Version, Count uint32
	}
	if binary.Read(r, binary.BigEndian, &header) != nil || string(header.Magic[:]) != "DIRC" || header.Version > 4 {
		return nil
	}
	flagsAt := statSize + 20
	if sha256 {
		flagsAt = statSize + 32
	}
	previous := ""
	for range header.Count {
		size := flagsAt + flagsSize
		fixed, err := r.Peek(size)
		if err != nil {
			break
		}
		if fixed[flagsAt]&hasMoreFlags != 0 {
			size += flagsSize
		}
		_, _ = r.Discard(size) // a read that fails here fails again below
		shared := 0
		if header.Version == 4 {
			shared = len(previous) - readOffset(r)
		}
		rest, err := r.ReadSlice(0)
		if err != nil || shared < 0 || shared+len(rest) > maxPathLength {
			break
		}
		previous = previous[:shared] + string(rest[:len(rest)-1])
		paths = append(paths, previous)
		if header.Version < 4 {
			_, _ = r.Discard(-(size + len(rest)) & 7) // padding
		}
	}
	return paths
}

// readOffset reads a number in git's variable-length form, and gives up on one that no path's length can be.
func readOffset(r io.ByteReader) int {
	for n := 0; ; n = (n + 1) << 7 {
		c, _ := r.ReadByte()
		if n |= int(c & 0x7f); c < 0x80 || n > maxPathLength {
			return n
		}
	}
}

// admitTracked corrects Ignored, because to git a tracked file is never ignored.
func (d *Dir) admitTracked() *Dir {
	for i := range d.Entries {
		entry := &d.Entries[i]
		if entry.Ignored || d.rules.onlyTracked {
			entry.onlyTracked = d.rules.tracks != nil && d.rules.tracks(entry.Path)
			entry.Ignored = !entry.onlyTracked
			entry.Enter = entry.Type.IsDir() && entry.Visible()
		}
	}
	return d
}
