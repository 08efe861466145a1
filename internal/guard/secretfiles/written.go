package secretfiles

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/base/fsx"
)

// Written remembers which secret files a session wrote. It goes by their content, so that a copy in a worktree
// is the session's too, and a file that the user has since edited is not. It is safe for concurrent use.
type Written struct {
	path string

	mu     sync.Mutex
	loaded bool
	lines  string // each a digest, and whether the model has seen all the values
}

// NewWritten returns the record in the file at path, which need not exist.
func NewWritten(path string) *Written { return &Written{path: path} }

func lineFor(text string, allSeen bool) string {
	return fmt.Sprintf("%x %t\n", sha256.Sum256([]byte(text)), allSeen)
}

func (w *Written) load() {
	if !w.loaded {
		data, _ := os.ReadFile(w.path) // without it, the files are secret again
		w.lines = string(data)
		w.loaded = true
	}
}

func (w *Written) lookup(text string) (allSeen, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.load()
	allSeen = strings.Contains(w.lines, lineFor(text, true))
	return allSeen, allSeen || strings.Contains(w.lines, lineFor(text, false))
}

func (w *Written) add(text string, allSeen bool) { w.addLine(lineFor(text, allSeen)) }

// placeholderLine records that the model has written a placeholder in some call.
const placeholderLine = "placeholder\n"

func (w *Written) notePlaceholder() { w.addLine(placeholderLine) }

func (w *Written) hasPlaceholder() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.load()
	return strings.Contains(w.lines, placeholderLine)
}

func (w *Written) addLine(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.load()
	if strings.Contains(w.lines, line) {
		return
	}
	w.lines += line
	err := os.MkdirAll(filepath.Dir(w.path), 0o700)
	if err == nil {
		err = fsx.WriteScratchFile(w.path, []byte(w.lines), 0o600)
	}
	if err != nil {
		slog.Warn("cannot record that the session wrote a secret file", "error", err)
	}
}
