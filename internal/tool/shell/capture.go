package shell

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool/terminal"
)

const (
	maxFileSize = 16 << 20
	maxLive     = 4 << 10 // bytes in one piece of live output
	minShown    = 200     // bytes of output in a result, however long its notes
)

// A capture takes any amount of output in a fixed amount of memory. It keeps the two ends
// of what has not been read, and the bytes of the whole in a capped file once that is over limit.
type capture struct {
	dir     string
	limit   int
	written chan struct{} // signals that there is live output

	mu      sync.Mutex
	raw     headAndTail     // what has not been read, as it was written
	plain   *terminal.Plain // writes to unread
	unread  headAndTail
	live    []byte
	skipped bool   // some live output was dropped
	early   []byte // all output, until there is a file
	file    *os.File
	digest  hash.Hash // of what is in file
	name    string    // of file, once the model has been told it
	size    int
	fileErr error
	closed  bool
	awaited *awaited // may be nil
}

func newCapture(dir string, limit int) *capture {
	c := &capture{dir: dir, limit: max(limit, minShown), written: make(chan struct{}, 1)}
	c.raw.limit = c.limit
	c.unread.limit = c.limit
	c.plain = terminal.NewPlain(&c.unread)
	return c
}

// headAndTail is the start and the end of some output. They may overlap.
type headAndTail struct {
	limit      int // of each
	head, tail []byte
	size       int64
	altered    bool // it is not as it was written
	redrawn    bool // some of it was overwritten, and is not here
}

func (e *headAndTail) Write(p []byte) (int, error) {
	e.head = append(e.head, p[:min(len(p), e.limit-len(e.head))]...)
	e.tail = appendTail(e.tail, p, e.limit)
	e.size += int64(len(p))
	return len(p), nil
}

func (e *headAndTail) String() string {
	if int64(len(e.head)) == e.size {
		return string(e.head)
	}
	return string(e.head) + "\n" + string(e.tail)
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.raw.Write(p) // neither fails
	_, _ = c.plain.Write(p)
	if c.awaited != nil {
		c.awaited.search(p)
	}
	c.skipped = c.skipped || len(c.live)+len(p) > maxLive
	c.live = appendTail(c.live, p, maxLive)
	if c.file == nil && c.fileErr == nil && len(c.early)+len(p) <= c.limit {
		c.early = append(c.early, p...)
	} else {
		c.writeToFile(p)
	}
	select {
	case c.written <- struct{}{}:
	default:
	}
	return len(p), nil
}

// searchFor starts a search in all that is written from now on, or returns the one for pattern that has begun. Nil stops it.
func (c *capture) searchFor(pattern *regexp.Regexp) *awaited {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case pattern == nil:
		c.awaited = nil
	case c.awaited == nil || c.awaited.pattern != pattern:
		c.awaited = &awaited{pattern: pattern}
	}
	return c.awaited
}

// appendTail returns the last n bytes of tail and p together, reusing tail.
func appendTail(tail, p []byte, n int) []byte {
	p = p[max(0, len(p)-n):]
	if extra := len(tail) + len(p) - n; extra > 0 {
		tail = tail[:copy(tail, tail[extra:])]
	}
	return append(tail, p...)
}

// writeToFile writes p to the file, which it starts if there is none.
func (c *capture) writeToFile(p []byte) {
	if c.file == nil && c.fileErr == nil {
		c.fileErr = os.MkdirAll(c.dir, 0o700)
		if c.fileErr == nil {
			c.digest = sha256.New()
			name := "output-" + strings.ToLower(rand.Text()[:10]) + ".txt"
			c.file, c.fileErr = os.OpenFile(filepath.Join(c.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		}
		p = append(c.early, p...)
		c.early = nil
	}
	if c.fileErr != nil || c.size > maxFileSize || len(p) == 0 {
		return
	}
	_, c.fileErr = io.MultiWriter(c.file, c.digest).Write(p[:min(len(p), maxFileSize-c.size)])
	c.size += len(p)
	if c.size > maxFileSize && c.fileErr == nil {
		_, c.fileErr = fmt.Fprintf(c.file, "\n[this file is capped at %d MiB; later output was not saved]\n", maxFileSize>>20)
	}
	if c.fileErr != nil { // as on a full disk, whose room the journal and undo need more
		_ = c.file.Truncate(0)
		_ = os.Remove(c.file.Name())
	}
	if c.closed {
		c.file.Close()
	}
}

func (c *capture) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.file != nil {
		c.fileErr = errors.Join(c.fileErr, c.file.Close())
	}
}

// take returns the output since the last take, as plain text.
func (c *capture) take() headAndTail {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unread.redrawn = c.plain.Flush()
	c.unread.altered = c.unread.size != c.raw.size
	taken := c.unread
	c.raw = headAndTail{limit: c.limit}
	c.unread = headAndTail{limit: c.limit}
	if whole := wholeCharacters(taken.tail); !c.closed && whole < len(taken.tail) {
		_, _ = c.unread.Write(taken.tail[whole:])
		taken.size -= c.unread.size
		taken.head = taken.head[:min(int64(len(taken.head)), taken.size)]
		taken.tail = taken.tail[:whole]
	}
	return taken
}

// render returns e as text of about room bytes at most.
func (c *capture) render(e headAndTail, room int) string {
	room = min(max(room, minShown), c.limit)
	var note string
	if e.redrawn {
		note = "\n[redrawn lines are as they ended; " + c.where() + "]"
	}
	if e.size+int64(len(note)) <= int64(room) {
		text := toValidUTF8(string(e.head))
		if note != "" {
			text = strings.TrimPrefix(strings.TrimSuffix(text, "\n")+note, "\n")
		}
		return text
	}
	const wording = 48 // of the line below, with its number
	where := c.where()
	half := max(room-len(where)-wording, minShown/2) / 2
	head := truncate.Head(string(e.head), half)
	tail := truncate.Tail(string(e.tail), half)
	return fmt.Sprintf("%s\n[… %d bytes cut; %s …]\n%s", toValidUTF8(head), e.size-int64(len(head)+len(tail)), where, toValidUTF8(tail))
}

// where says where the output that was cut can be read.
func (c *capture) where() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeToFile(nil)
	if c.name == "" && c.fileErr == nil {
		// Finished output is named by its content, so that a command with the same output has the same result.
		c.name = filepath.Join(c.dir, fmt.Sprintf("output-%.8x.txt", c.digest.Sum(nil)))
		if !c.closed || os.Rename(c.file.Name(), c.name) != nil {
			c.name = c.file.Name()
		}
	}
	switch {
	case c.fileErr != nil:
		return "the output could not be saved: " + c.fileErr.Error()
	case c.size > maxFileSize:
		return fmt.Sprintf("the output, capped at %d MiB, is in %s", maxFileSize>>20, c.name)
	}
	return "the whole output is in " + c.name
}

// takeLive returns the output since the last takeLive, or the end of it.
func (c *capture) takeLive() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	whole := wholeCharacters(c.live)
	live := string(c.live[:whole])
	if c.skipped {
		live = "\n[…]\n" + truncate.Tail(live, len(live)-1)
	}
	c.live = c.live[:copy(c.live, c.live[whole:])]
	c.skipped = false
	return toValidUTF8(live)
}

// wholeCharacters returns the length of p without a last character that has only begun.
func wholeCharacters(p []byte) int {
	for i := len(p) - 1; i >= max(0, len(p)-utf8.UTFMax); i-- {
		if utf8.RuneStart(p[i]) && !utf8.FullRune(p[i:]) {
			return i
		}
	}
	return len(p)
}

// toValidUTF8 replaces what is not UTF-8 without making s longer.
func toValidUTF8(s string) string { return strings.ToValidUTF8(s, "?") }
