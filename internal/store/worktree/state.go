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
	"regexp"
	"strings"
	"syscall"

	"github.com/kerf/kerf/internal/store/writer"
)

// maxMerged is the size up to which a file is told by its content, and can be merged by lines.
const maxMerged = 4 << 20

// A state is the file or link at one path. The zero state is nothing.
type state struct {
	Mode   fs.FileMode `json:"mode"`
	Digest string      `json:"digest"` // of its content; a link's target; a large file's size and time

	content []byte // nil for a large file, and once it is no longer needed
}

// unknown is the base of a file that may have differed from what the original has now. It is the same as no state on disk.
var unknown = state{Mode: fs.ModeIrregular, Digest: "unknown"}

func (s state) exists() bool { return s.Digest != "" }

func (s state) isLink() bool { return s.Mode&fs.ModeSymlink != 0 }

func (s state) isFile() bool { return s.exists() && s.Mode.IsRegular() }

func (s state) isText() bool {
	return s.isFile() && s.content != nil && bytes.IndexByte(s.content, 0) < 0
}

func (s state) same(other state) bool { return s.Digest == other.Digest && s.Mode == other.Mode }

func (s state) withoutContent() state { return state{Mode: s.Mode, Digest: s.Digest} }

func fileState(mode fs.FileMode, content []byte) state {
	sum := sha256.Sum256(content)
	if content == nil {
		content = []byte{}
	}
	return state{Mode: mode, Digest: base64.RawStdEncoding.EncodeToString(sum[:18]), content: content}
}

func linkState(target string) state {
	return state{Mode: fs.ModeSymlink, Digest: "-> " + target, content: []byte(target)}
}

// stateOf reads a file or a link. A folder, or anything else, has the zero state.
// The stamp is taken first, so that it shows any change that the state may have missed.
func stateOf(path string) (state, writer.Stamp, error) {
	stamp, err := writer.Look(path)
	switch {
	case err != nil || !stamp.Exists:
		return state{}, stamp, err
	case stamp.Mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return linkState(target), stamp, err
	case !stamp.Mode.IsRegular():
		return state{}, stamp, nil
	case stamp.Size > maxMerged:
		return state{Mode: stamp.Mode.Perm(), Digest: fmt.Sprintf("%d@%d", stamp.Size, stamp.ModTime)}, stamp, nil
	}
	content, err := readFile(path, stamp.Size)
	return fileState(stamp.Mode.Perm(), content), stamp, err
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
func stateIn(top, rel string) (state, writer.Stamp, error) {
	if blocker(top, rel) != "" {
		return state{}, writer.Stamp{}, nil
	}
	return stateOf(filepath.Join(top, rel))
}

// blocker returns the file or link that stands where rel needs a folder, or "".
func blocker(top, rel string) string {
	names := splitPath(rel)
	dir := ""
	for _, name := range names[:len(names)-1] {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(filepath.Join(top, dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

func splitPath(rel string) []string { return strings.Split(rel, string(filepath.Separator)) }

// relocated returns a link, or the text of an editable install or a build's cache, with one folder's path replaced by another's.
func (s state) relocated(from, to string) state {
	if !bytes.Contains(s.content, []byte(from)) || (!s.isLink() && !s.isText()) {
		return s
	}
	whole := regexp.MustCompile(`(^|[^\w.-]|-[IL])` + regexp.QuoteMeta(from) + `([^\w.-]|$)`) // not part of a longer path
	content := whole.ReplaceAll(s.content, []byte("${1}"+strings.ReplaceAll(to, "$", "$$")+"${2}"))
	if s.isLink() {
		return linkState(string(content))
	}
	return fileState(s.Mode, content)
}

// A base is a file, link or folder as it was copied. Its text, if it has any to merge, is in the base file.
type base struct {
	Path []byte `json:"path"` // which need not be UTF-8
	state
	Folder  bool  `json:"folder,omitempty"`
	Ignored bool  `json:"ignored,omitempty"`
	Text    bool  `json:"text,omitempty"`
	Offset  int64 `json:"offset,omitempty"`
	Size    int   `json:"size,omitempty"`

	// Marked is set once the copy's file has been given conflict markers. The base is
	// then the original's file as it was at that time, and Content is its text.
	Marked  bool   `json:"marked,omitempty"`
	Content []byte `json:"content,omitempty"`
}

// withText returns the state of a base with its content, if that was stored.
func (r *replica) withText(b base) (state, error) {
	if b.Marked && b.exists() {
		return fileState(b.Mode, b.Content), nil
	}
	if !b.Text {
		return b.state, nil
	}
	file, err := os.Open(filepath.Join(r.dir, baseFile))
	if err != nil {
		return state{}, err
	}
	defer file.Close()
	b.content = make([]byte, b.Size)
	_, err = file.ReadAt(b.content, b.Offset)
	return b.state, err
}
