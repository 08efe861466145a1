package worktree

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxMerged is the size up to which a file is told by its content, and can be merged by lines.
const maxMerged = 4 << 20

// A state is what is at one path. The zero state is nothing.
type state struct {
	Mode   fs.FileMode `json:"mode"`
	Digest string      `json:"digest"` // of its content; a link's target; a large file's size and time

	content []byte // nil for a large file
}

func (s state) exists() bool { return s.Digest != "" }

func (s state) isText() bool {
	return s.Mode.IsRegular() && s.content != nil && bytes.IndexByte(s.content, 0) < 0
}

func (s state) same(other state) bool { return s.Digest == other.Digest && s.Mode == other.Mode }

// stateOf reads a file or a link. A folder, or anything else, counts as nothing.
func stateOf(path string) (state, fs.FileInfo, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return state{}, nil, nil
	case err != nil:
		return state{}, nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return state{Mode: fs.ModeSymlink, Digest: "-> " + target, content: []byte(target)}, info, err
	case !info.Mode().IsRegular():
		return state{}, info, nil
	case info.Size() > maxMerged:
		return state{Mode: info.Mode().Perm(), Digest: fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())}, info, nil
	}
	content, err := readFile(path, info.Size())
	return contentState(info.Mode().Perm(), content), info, err
}

func contentState(mode fs.FileMode, content []byte) state {
	sum := sha256.Sum256(content)
	return state{Mode: mode, Digest: base64.RawStdEncoding.EncodeToString(sum[:18]), content: content}
}

// readFile reads no more than size, and does not wait if a command has just put a FIFO at path.
func readFile(path string, size int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, size)
	n, err := io.ReadFull(file, content)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // it has just shrunk
		err = nil
	}
	return content[:n], err
}

// stateIn is stateOf for a path below top. What lies beyond a link is not there.
func stateIn(top, rel string) (state, error) {
	if blocker(top, rel) != "" {
		return state{}, nil
	}
	s, _, err := stateOf(filepath.Join(top, rel))
	return s, err
}

// blocker returns the file or link that stands where rel needs a folder, or "".
func blocker(top, rel string) string {
	names, dir := splitPath(rel), ""
	for _, name := range names[:len(names)-1] {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(filepath.Join(top, dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

func splitPath(rel string) []string { return strings.Split(rel, string(filepath.Separator)) }

// A based is a file as it was copied. Its text, if it has any to merge, is in the base file.
type based struct {
	Path []byte `json:"path"` // which need not be UTF-8
	state
	Ignored bool  `json:"ignored,omitempty"`
	Text    bool  `json:"text,omitempty"`
	Offset  int64 `json:"offset,omitempty"`
	Size    int   `json:"size,omitempty"`
}
