package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/picture"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/notebook"
	"github.com/kerf/kerf/internal/tool/pdf"
)

const readDescription = "Read a text file or notebook as numbered lines, a PDF by pages, or an image. " +
	"Paths in all tools are relative to the workspace, or absolute."

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"First line, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"Number of lines"`
}

const (
	defaultLines = 2000
	defaultPages = 20
	maxLineShown = 2000 // bytes, unless the call asks for that line alone
	cutMark      = "[…]"
)

func (f files) readTool() tool.Tool {
	return tool.New("read_file", readDescription, tool.ReadOnly, f.read, func(args readArgs) effect.Effect {
		e := reading(effect.Read, "📄", "Read file", args.Path, args.Path)
		e.Line = args.Offset
		return e
	})
}

func (f files) read(ctx context.Context, args readArgs) (kerf.Output, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return kerf.Output{}, errors.New("offset and limit cannot be negative; the first line is 1")
	}
	t, err := f.locate(args.Path)
	if err != nil {
		return kerf.Output{}, err
	}
	if err := t.checkFile(); err != nil {
		return kerf.Output{}, err
	}
	var note string
	if notebook.Named(t.path) {
		out, err := f.readAsCells(t, args)
		if _, broken := errors.AsType[notANotebook](err); !broken || args.Offset == 0 {
			return out, err
		}
		note = "[This is the file's own text, since it cannot be read as a notebook.]\n"
	}
	file, err := os.Open(t.path)
	if err != nil {
		return kerf.Output{}, err
	}
	defer file.Close()

	var content io.Reader = file
	if unsaved := f.unsaved(t); unsaved != nil {
		content = bytes.NewReader(unsaved)
		note += "[This has the user's unsaved changes, which commands and grep do not see.]\n"
	}
	hash := sha256.New()
	raw := bufio.NewReaderSize(io.TeeReader(interruptible{ctx, content}, hash), 64<<10)
	head, _ := raw.Peek(sniffLength) // a read that fails here fails again below
	if picture.Is(head) {
		return readImage(t, args.Offset)
	}
	if pdf.Is(head) {
		text, err := pdf.Read(ctx, file, pdf.Range{First: max(args.Offset, 1), Count: cmp.Or(args.Limit, defaultPages), Room: f.room()})
		if err != nil {
			return kerf.Output{}, fmt.Errorf("%s: %w", t.name, err)
		}
		return kerf.Output{Text: text, Path: t.name}, nil
	}
	enc, isText := sniff(head)
	if !isText {
		return kerf.Output{}, fmt.Errorf("%s is a binary file of %d bytes; inspect it with a command", t.name, t.info.Size())
	}
	_, _ = raw.Discard(len(enc.mark))
	lines := raw
	if enc.utf16 != nil {
		lines = bufio.NewReader(enc.utf16.NewDecoder().Reader(raw))
	}
	whole := t.info.Size() <= maxFileSize
	page, shown, err := readPage(lines, max(args.Offset, 1), cmp.Or(args.Limit, defaultLines), f.room(), whole)
	if err != nil {
		return kerf.Output{}, fmt.Errorf("%s: %w", t.name, err)
	}
	out := kerf.Output{Text: page + note, Summary: shown.String(), Path: t.name, Digest: shown.of(stampDigest(t.info))}
	if whole {
		out.Digest = shown.of(hashDigest(hash.Sum(nil)))
	}
	return out, nil
}

// String says which lines were read.
func (e excerpt) String() string {
	switch {
	case e.first == 1 && e.last == e.total:
		return display.Count(e.total, "line")
	case e.total == 0:
		return fmt.Sprintf("lines %d–%d", e.first, e.last)
	}
	return fmt.Sprintf("lines %d–%d of %d", e.first, e.last, e.total)
}

func readImage(t target, row int) (kerf.Output, error) {
	img, err := picture.LoadFrom(t.path, row)
	if err != nil {
		return kerf.Output{}, err
	}
	return kerf.Output{Text: strings.TrimSpace("The image " + t.name + "\n" + img.Note), Images: []kerf.Image{img}, Path: t.name}, nil
}

// readPage numbers up to limit lines from first on. With whole, it reads to the end to count them all.
func readPage(r *bufio.Reader, first, limit, room int, whole bool) (string, excerpt, error) {
	longest := min(maxLineShown, room-50)
	if limit == 1 {
		longest = room - 50
	}
	var (
		page        strings.Builder
		line        []byte
		total, last int
		full, cut   bool
	)
	for !full || whole {
		var dropped bool
		var err error
		line, dropped, err = readLine(r, line[:0], longest+utf8.UTFMax)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", excerpt{}, err
		}
		total++
		if total < first || full {
			continue
		}
		shown := strings.ToValidUTF8(string(line), "\uFFFD")
		dropped = dropped || len(shown) > longest
		if dropped {
			shown = truncate.Head(shown, longest) + cutMark
		}
		shown = fmt.Sprintf("%d\t%s\n", total, shown)
		full = total-first >= limit || page.Len()+len(shown) > room
		if !full {
			page.WriteString(shown)
			last = total
			cut = cut || dropped
		}
	}
	switch {
	case total == 0:
		return "[The file is empty.]", excerpt{first: 1}, nil
	case last == 0:
		return "", excerpt{}, fmt.Errorf("offset %d is past the end; the file has %s", first, display.Count(total, "line"))
	case full && whole:
		fmt.Fprintf(&page, "[Lines %d-%d of %d. Continue with offset %d.]\n", first, last, total, last+1)
	case full:
		fmt.Fprintf(&page, "[Lines %d-%d of a very large file. Continue with offset %d, or use grep.]\n", first, last, last+1)
		total = 0
	}
	if cut {
		page.WriteString("[Long lines are cut at " + cutMark + ". See more of one with limit 1, or use grep or a command.]\n")
	}
	return page.String(), excerpt{first, last, total}, nil
}

// readLine appends the next line to line, without its ending, and drops what is over limit bytes.
func readLine(r *bufio.Reader, line []byte, limit int) (_ []byte, dropped bool, _ error) {
	for {
		part, err := r.ReadSlice('\n')
		kept := min(len(part), limit-len(line))
		line = append(line, part[:kept]...)
		dropped = dropped || kept < len(part)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil:
			return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), dropped, nil
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, dropped, nil
		default:
			return nil, false, err
		}
	}
}

// interruptible is a reader that fails once its context ends.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
