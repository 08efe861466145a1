package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool/linesearch"
)

const (
	searchChunk    = 128 << 10
	maxSearchChunk = 64 << 20 // and so the longest line
	maxMatchShown  = 400      // bytes of a line
)

// fileResult is what grep shows of one file.
type fileResult struct {
	lines   []string
	matches int
	size    int
	binary  bool
	err     error
}

// A searcher searches one file after another, a chunk at a time, in the same memory.
type searcher struct {
	*linesearch.Finder
	around, room int
	namesOnly    bool
	buf          []byte

	fileResult
	name        string
	shown       int // the number of the last line shown
	contextLeft int // lines still to show after the last match
}

func (s *searcher) searchFile(ctx context.Context, path, name string) (result fileResult) {
	defer errlog.Recover("the search", &result.err)
	s.fileResult = fileResult{}
	s.name = name
	s.shown = 0
	s.contextLeft = 0
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a FIFO
	if err != nil {
		return fileResult{err: err}
	}
	defer file.Close()
	s.err = s.search(interruptible{ctx, file})
	return s.fileResult
}

func (s *searcher) search(r io.Reader) error {
	if s.buf == nil {
		s.buf = make([]byte, searchChunk)
	}
	end, last, err := fill(r, s.buf[:searchChunk])
	enc, isText := sniff(s.buf[:end])
	s.binary = !isText
	if s.binary {
		return nil
	}
	if enc.utf16 != nil && err == nil {
		r = enc.utf16.NewDecoder().Reader(io.MultiReader(bytes.NewReader(bytes.Clone(s.buf[len(enc.mark):end])), r))
		end, last, err = fill(r, s.buf)
	} else if enc.mark != "" {
		end = copy(s.buf, s.buf[len(enc.mark):end])
	}
	if s.SpansLines() && err == nil {
		return s.searchWhole(io.MultiReader(bytes.NewReader(s.buf[:end]), r))
	}
	// s.buf[:from] is earlier lines, kept as context. The line at from has this number.
	for from, number := 0, 1; err == nil; {
		if last {
			s.searchLines(s.buf[:end], from, number)
			return nil
		}
		whole := bytes.LastIndexByte(s.buf[:end], '\n') + 1
		s.searchLines(s.buf[:whole], from, number)
		if s.hasEnough() {
			return nil
		}
		number += bytes.Count(s.buf[from:whole], []byte("\n"))
		keep, _ := linesBefore(s.buf, whole, s.around)
		from = whole - keep
		end = copy(s.buf, s.buf[keep:end])
		if end > len(s.buf)/2 {
			if len(s.buf) >= maxSearchChunk {
				return fmt.Errorf("%s has lines of over %d MiB", s.name, maxSearchChunk>>21)
			}
			s.buf = append(s.buf, make([]byte, len(s.buf))...)
		}
		var n int
		n, last, err = fill(r, s.buf[end:])
		end += n
	}
	return err
}

func (s *searcher) searchWhole(r io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(text) > maxFileSize {
		return fmt.Errorf("%s is over %d MiB, too large for a pattern that spans lines", s.name, maxFileSize>>20)
	}
	s.searchLines(text, 0, 1)
	return err
}

func fill(r io.Reader, buf []byte) (n int, last bool, err error) {
	n, err = io.ReadFull(r, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, true, nil
	}
	return n, false, err
}

func (s *searcher) hasEnough() bool { return s.size > s.room || (s.namesOnly && s.size > 0) }

// searchLines shows the matches in chunk[at:], whose first line has the given number.
func (s *searcher) searchLines(chunk []byte, at, number int) {
	chunk = s.Load(chunk)
	for at < len(chunk) && !s.hasEnough() {
		start, column := s.Next(at)
		for s.contextLeft > 0 && at < start {
			at = s.show(chunk, at, number, '-', 0)
			s.contextLeft--
			number++
		}
		if start == len(chunk) {
			return
		}
		number += bytes.Count(chunk[at:start], []byte("\n"))
		before, n := linesBefore(chunk, start, min(s.around, number-1-s.shown))
		for ; n > 0; n-- {
			before = s.show(chunk, before, number-n, '-', 0)
		}
		at = s.show(chunk, start, number, ':', column)
		number++
		s.contextLeft = s.around
	}
}

// show adds the line at start to the result, cut to the part around column. It returns the next line's start.
func (s *searcher) show(chunk []byte, start, number int, mark byte, column int) int {
	line, next := linesearch.Line(chunk, start)
	shown := string(line)
	if skip := column - maxMatchShown/4; len(shown) > maxMatchShown && skip > 0 {
		shown = "[…]" + truncate.Tail(shown, len(shown)-skip)
	}
	if len(shown) > maxMatchShown {
		shown = truncate.Head(shown, maxMatchShown) + "[…]"
	}
	if s.around > 0 && s.shown > 0 && number > s.shown+1 {
		s.lines = append(s.lines, "--")
	}
	shown = fmt.Sprintf("%s%c%d%c%s", oneLine(s.name), mark, number, mark, shown)
	if s.namesOnly {
		shown = oneLine(s.name)
	}
	if mark == ':' {
		s.matches++
	}
	s.lines = append(s.lines, shown)
	s.size += len(shown) + 1
	s.shown = number
	return next
}

// linesBefore goes back up to limit lines from a line's start, and returns where it is and how far it went.
func linesBefore(chunk []byte, start, limit int) (_, n int) {
	for ; n < limit && start > 0; n++ {
		start = bytes.LastIndexByte(chunk[:start-1], '\n') + 1
	}
	return start, n
}
